"""A cone mapping from a photo of a chart whose spectra are known."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from phenolens.errors import InputError
from phenolens.formats.tables import read_table
from phenolens.options import Standards
from phenolens.vision import VisualModel
from phenolens_services.colour.mapping import ConeMapping
from phenolens_services.colour.mapping_fit import fit_to_chart
from phenolens_services.colour.standards import read_standards
from phenolens_services.equipment.chart import find_chart
from phenolens_services.io.photos import Photo
from phenolens_services.io.resizing import size_of
from phenolens_services.io.spectra import Spectra
from phenolens_services.operations.calibrate import calibrate, discs_at
from phenolens_services.vision.curves import GRID_NM, resample

Floats = NDArray[np.float64]

_VISIBLE_BANDS_NM = ((590, 650), (510, 570), (430, 490))
_UV_BAND_NM = (340, 390)
_FLAT = 0.2  # how far a grey's bands may differ, as a share of their mean
_MOST_GREYS = 12


def chart_mapping(
    photo: Photo,
    chart: Spectra,
    model: VisualModel,
    *,
    centres: Floats | None = None,
    standards: Standards | None = None,
) -> ConeMapping:
    """Fit a mapping to one photo or pair.

    Args:
        photo: Read with its `response`.
        chart: The patches' reflectance.
        model: The eye, and the light that it sees by.
        centres: N x (x, y) of the patches, in the spectra's order. By default a ColorChecker is
            found, and its spectra may run along its rows or columns from any corner.
        standards: Those in the photo. By default, the chart's own greys.
    """
    if centres is None:
        discs = _find_patches(photo, chart)
    elif len(centres) == len(chart.names) and ((centres >= 0) & (centres < photo.size)).all():
        discs = discs_at(photo, centres, standards.radius_px if standards else None)
    else:
        raise InputError(
            f"{photo.name}: give a place in the photo for each of {len(chart.names)} spectra."
        )
    no_specimen = np.zeros(photo.pixels.shape[:2], bool)
    calibration = calibrate(photo, standards or _greys(photo, chart, discs), no_specimen)
    if not calibration.photo:
        raise InputError(f"{photo.name}: {calibration.doubts[0]}.")

    columns = []
    for band in calibration.photo.bands:
        means, faults = read_standards(band.response, list(band.channels.values()), discs)
        columns.append(np.where([[bool(fault)] for fault in faults], np.nan, band.curves(means)))
    mapping = fit_to_chart(np.hstack(columns), calibration.photo.channels, chart, model)
    return mapping.model_copy(
        update={
            "linearised": calibration.photo.encoding == "linearised",
            "fitted_on": mapping.fitted_on | {"photo": f"{photo.name} ({photo.sha256[:16]})"},
        }
    )


def read_centres(path: Path) -> Floats:
    """Read a table with the `x` and `y` of each patch."""
    table = read_table(path)
    columns = table.require("x"), table.require("y")
    return np.reshape([[table.number(row, c) for c in columns] for row in table.rows], (-1, 2))


def _find_patches(photo: Photo, chart: Spectra) -> Floats:
    """Give a ColorChecker's discs, in the order in which their colours best follow the spectra."""
    patches = find_chart(photo.view)
    if len(patches) != len(chart.names):
        raise InputError(
            f"{photo.name}: no ColorChecker with the {len(chart.names)} patches of {chart.source} "
            "was found. Give their places with --patches."
        )
    discs = np.array([(patch.x, patch.y, patch.radius) for patch in patches])
    seen = photo.view[tuple(discs[:, 1::-1].round().astype(int).T)]
    expected = np.sqrt(_band_means(chart, _VISIBLE_BANDS_NM).clip(0))
    grid = np.arange(len(patches)).reshape(4, 6)
    orders = [
        rows[::down, ::across].ravel()
        for rows in (grid, grid.T)
        for down in (1, -1)
        for across in (1, -1)
    ]
    return discs[max(orders, key=lambda order: np.corrcoef(seen[order].flat, expected.flat)[0, 1])]


def _greys(photo: Photo, chart: Spectra, discs: Floats) -> Standards:
    bands = _band_means(chart, _VISIBLE_BANDS_NM)
    greys = np.flatnonzero(np.ptp(bands, axis=1) < _FLAT * bands.mean(axis=1))[:_MOST_GREYS]
    if not len(greys):
        raise InputError(f"{chart.source}: no patch is grey. Give `standards` with --config.")
    chosen = replace(chart, values=chart.values[greys])
    stretch = np.divide(photo.size, size_of(photo.pixels))
    return Standards(
        reflectance_percent=_percents(bands[greys].mean(axis=1)),
        uv_reflectance_percent=_percents(_band_means(chosen, [_UV_BAND_NM])) if photo.uv else None,
        at=((discs[greys, :2] + 0.5) * stretch - 0.5).tolist(),
        radius_px=discs[greys, 2].min() * stretch.mean(),
    )


def _band_means(spectra: Spectra, bands_nm: Sequence[tuple[int, int]]) -> Floats:
    values = resample(spectra.values, spectra.wavelengths_nm)
    means = np.column_stack(
        [values[:, (low <= GRID_NM) & (high >= GRID_NM)].mean(axis=1) for low, high in bands_nm]
    )
    if np.isnan(means).any():
        low, high = np.min(bands_nm), np.max(bands_nm)
        raise InputError(f"{spectra.source}: the spectra must cover {low} to {high} nm.")
    return means


def _percents(fractions: Floats) -> tuple[float, ...]:
    return tuple((100 * fractions.ravel()).clip(0, 110).tolist())
