"""The parts of a visual model that people keep in files: lights, backgrounds and eyes."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from phenolens.contract import Upload
from phenolens.errors import InputError, LimitError
from phenolens.formats.tables import read_bytes
from phenolens.uploads import printable
from phenolens.vision import Curve, Eye, Illuminant, LightUnits
from phenolens_services.io.documents import parse_yaml
from phenolens_services.io.faults import translating
from phenolens_services.io.spectra.model import Spectra
from phenolens_services.io.spectra.reading import file_name, read_curves, stem

_MAX_YAML_BYTES = 1024**2
_LUMINANCE_NAMES = {"d", "dbl", "dc", "double", "lum"}


def upload_of(path: Path) -> Upload:
    """Read a file, which messages will call by the path as it was given."""
    return Upload(printable(path.as_posix()), read_bytes(path))


def read_illuminant(upload: Upload, units: LightUnits) -> Illuminant:
    """Read a file that holds one light's spectrum."""
    return Illuminant(**dict(only_curve(read_curves(upload))), units=units)


def only_curve(spectra: Spectra) -> Curve:
    """Give the curve of a file that must hold just one."""
    if len(spectra.names) > 1:
        raise InputError(
            f"{spectra.source}: it holds {len(spectra.names)} curves, and one is wanted. "
            "Remove the others."
        )
    return _curve(spectra, 0)


def read_eye(upload: Upload, *, includes: Sequence[str] = ()) -> Eye:
    """Read an eye's parameters from YAML or JSON, or its sensitivity curves from a table.

    Curves may come in any order, and `includes` names the filters that they hold. One called `d`,
    `dbl`, `dc`, `double` or `lum` is the luminance channel.
    """
    with translating(upload.name):
        if upload.name.lower().endswith((".yaml", ".yml", ".json")):
            if includes:
                raise InputError(f"{upload.name}: give `includes` in the file, for each receptor.")
            return Eye.model_validate({"name": stem(upload.name)} | _fields(upload))
        curves = read_curves(upload)
        positive = curves.values.clip(0)
        centres = positive @ curves.wavelengths_nm / positive.sum(1).clip(min=1e-300)
        receptors = [
            {"name": curves.names[i], "curve": _curve(curves, i), "includes": includes}
            for i in np.argsort(centres).tolist()
        ]
        luminance = next((r for r in receptors if str(r["name"]).lower() in _LUMINANCE_NAMES), None)
        colour = [receptor for receptor in receptors if receptor is not luminance]
        return Eye.model_validate(
            {"name": stem(upload.name), "receptors": colour, "luminance": luminance}
        )


def _curve(spectra: Spectra, index: int) -> Curve:
    with translating(spectra.source):
        return Curve(
            name=file_name(spectra.source),
            wavelengths_nm=spectra.wavelengths_nm.tolist(),
            values=spectra.values[index].tolist(),
        )


def _fields(upload: Upload) -> dict[str, object]:
    if len(upload.content) > _MAX_YAML_BYTES:
        raise LimitError(f"{upload.name}: an eye's file has at most 1 MiB. Give curves as a table.")
    fields = parse_yaml(upload.content, upload.name)
    if not isinstance(fields, dict):
        raise InputError(f"{upload.name}: expected lines such as `receptors:`.")
    return fields
