"""A cone mapping from files."""

import logging

from phenolens.contract import Upload
from phenolens.vision import Illuminant, LightUnits, ReflectanceUnits, VisualModel
from phenolens_services.colour.mapping import ConeMapping
from phenolens_services.colour.mapping_fit import fit_to_camera
from phenolens_services.io.spectra import Spectra, read_curves, read_reflectance

_log = logging.getLogger(__name__)


def camera_mapping(
    camera: Upload,
    model: VisualModel,
    *,
    illuminant: Illuminant | None = None,
    library: Upload | None = None,
    units: ReflectanceUnits | None = None,
    camera_units: LightUnits = "energy",
) -> ConeMapping:
    """Fit a mapping as `fit_to_camera` does, from a file of curves and perhaps one of spectra."""
    return fit_to_camera(
        read_curves(camera),
        model,
        illuminant=illuminant,
        library=known_spectra(library, units) if library else None,
        camera_units=camera_units,
    )


def known_spectra(upload: Upload, units: ReflectanceUnits | None) -> Spectra:
    """Read a library's or a chart's reflectance, and log any doubt about it."""
    reading = read_reflectance(upload, units)
    for flag in reading.flags:
        _log.warning("Note: %s", flag)
    return reading.spectra
