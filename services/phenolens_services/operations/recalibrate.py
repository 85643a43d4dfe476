"""A camera's cross-talk matrix, fitted to pictures of a colour chart."""

from collections.abc import Sequence
from contextlib import ExitStack
from itertools import compress, islice

import numpy as np

from phenolens._version import __version__
from phenolens.errors import InputError, LimitError
from phenolens.hsi import (
    MAX_MATRIX_BANDS,
    Chart,
    ChartFit,
    CrossTalk,
    Recalibration,
    RecalibrationOptions,
)
from phenolens_services.hsi import crosstalk
from phenolens_services.hsi.reflectance import matrix_for
from phenolens_services.io.cubes import File
from phenolens_services.io.cubes.files import describe, whole
from phenolens_services.io.cubes.reading import same_bands
from phenolens_services.io.spectra import Spectra, read_reflectance
from phenolens_services.operations.common import ALGORITHM
from phenolens_services.operations.recalibrate_charts import read_patches
from phenolens_services.vision.curves import GRID_NM, Floats, light_on_grid, measured

MIN_PATCHES = 3
MAX_PATCHES = 256
_POOR = 0.1


def recalibrate(
    charts: Sequence[File],
    reference: Sequence[File],
    dark: Sequence[File],
    options: RecalibrationOptions,
) -> Recalibration:
    """Fit the matrix that takes a camera's values for a chart's patches to their known spectra.

    Args:
        charts: The files of each of `options.charts` in turn.
        reference: One table of the patches' reflectance, along the chart's rows.
        dark: A dark reference for every chart, or no files.
        options: Where the patches lie, and the matrix to start from.
    """
    known, flags = _reference(reference, options)
    layouts = options.charts or (Chart(files=max(len(charts), 1)),)
    readings = _read(charts, layouts, dark, known, options)
    wavelengths_nm, name = readings[0].wavelengths_nm, readings[0].source
    raw = np.array([reading.values for reading in readings])
    vendor = np.eye(len(wavelengths_nm))
    if options.vendor:
        vendor = matrix_for(options.vendor, wavelengths_nm, name)

    low, high = known.wavelengths_nm[[0, -1]]
    fitted = (low <= wavelengths_nm) & (wavelengths_nm <= high)
    if fitted.sum() < 2:
        raise InputError(f"{known.source}: it spans too few bands of {name}. Give wider spectra.")
    if not fitted.all():
        flags.append(
            f"{(~fitted).sum()} bands lie outside the reference, and keep their cross-talk"
        )
    bands = wavelengths_nm[fitted]
    reflectance = np.array([np.interp(bands, known.wavelengths_nm, v) for v in known.values])
    usable = ~np.isnan(raw).any((0, 2)) & (reflectance.mean(1) > 0)
    if usable.sum() < MIN_PATCHES:
        raise InputError(f"{name}: under {MIN_PATCHES} patches are usable. Lower the exposure.")
    if not usable.all():
        lost = ", ".join(compress(known.names, ~usable))
        flags.append(f"clipped or missing patches were left out: {lost}")
    raw = raw[:, usable]
    truth = np.array([reflectance[usable] * _light(chart, bands) for chart in layouts])
    _require_signal(raw @ vendor[fitted].T, truth, readings, bands)

    vendor_errors = crosstalk.held_out_errors(raw, truth, vendor[fitted], whole=False)
    if whole_matrix := crosstalk.coloured(reflectance[usable]).sum() >= crosstalk.MIN_COLOURS:
        fit = crosstalk.fit_matrix(raw, truth, vendor[fitted])
        errors = crosstalk.held_out_errors(raw, truth, vendor[fitted], whole=True)
    else:
        fit, errors = crosstalk.fit_gains(raw, truth, vendor[fitted]), vendor_errors
        flags.append("neutral patches cannot determine cross-talk, so only gains were fitted")
    if errors.mean() > _POOR:
        flags.append(f"patches left out are {errors.mean():.0%} off: check their order and light")

    # A band that the reference misses takes the scale of its nearest neighbour.
    scales = np.linalg.norm(fit.matrix, axis=1) / np.linalg.norm(vendor[fitted], axis=1)
    matrix = vendor * np.interp(wavelengths_nm, bands, scales)[:, None]
    matrix[fitted] = fit.matrix
    patches = list(compress(known.names, usable))
    return Recalibration(
        status="flagged" if flags else "ok",
        flags=flags,
        phenolens=__version__,
        algorithm=ALGORITHM,
        fitted="matrix" if whole_matrix else "gains",
        held_out_error=errors.mean(),
        vendor_error=vendor_errors.mean(),
        pull=fit.pull,
        cross_talk=CrossTalk(matrix=matrix.tolist(), wavelengths_nm=wavelengths_nm.tolist()),
        charts=[
            ChartFit(
                name=reading.source,
                gain=gain / fit.gains[0],
                held_out_errors=dict(zip(patches, own.tolist(), strict=True)),
            )
            for reading, gain, own in zip(readings, fit.gains, errors, strict=True)
        ],
        files=describe({"chart": charts, "reference": reference, "dark": dark}),
    )


def _reference(files: Sequence[File], options: RecalibrationOptions) -> tuple[Spectra, list[str]]:
    if len(files) != 1:
        raise InputError("Give the patches' reflectance spectra as one table.")
    known, _, flags = read_reflectance(whole(files[0]), options.units)
    if len(known.names) > MAX_PATCHES:
        raise LimitError(f"{known.source}: a chart has at most {MAX_PATCHES} patches. Give fewer.")
    return known, list(flags)


def _read(
    files: Sequence[File],
    layouts: Sequence[Chart],
    dark: Sequence[File],
    known: Spectra,
    options: RecalibrationOptions,
) -> list[Spectra]:
    if (wanted := sum(chart.files for chart in layouts)) != len(files):
        raise InputError(f"The charts have {wanted} files, and {len(files)} came. Give them all.")
    remaining = iter(files)
    readings: list[Spectra] = []
    for chart in layouts:
        with ExitStack() as stack:
            own = list(islice(remaining, chart.files))
            readings.append(read_patches(own, chart, dark, known, options, stack))
        first, last = readings[0], readings[-1]
        if len(last.wavelengths_nm) > MAX_MATRIX_BANDS:
            raise LimitError(f"{last.source}: a matrix has at most {MAX_MATRIX_BANDS} bands.")
        if not same_bands(last.wavelengths_nm, first.wavelengths_nm):
            raise InputError(
                f"{last.source}: its bands are not those of {first.source}. Use one camera's."
            )
    return readings


def _light(chart: Chart, bands_nm: Floats) -> Floats | float:
    if chart.illuminant is None:
        return 1.0
    inside = measured(chart.illuminant.wavelengths_nm)
    energy = np.where(inside, light_on_grid(chart.illuminant, units="energy"), np.nan)
    light = np.interp(bands_nm, GRID_NM, energy)
    if not (light > 0).all():
        raise InputError(
            f"{chart.illuminant.name}: it is dark or unmeasured at "
            f"{bands_nm[~(light > 0)][0]:g} nm. Give a light that spans the reference spectra."
        )
    return light / light.mean()


def _require_signal(
    found: Floats, truth: Floats, readings: Sequence[Spectra], bands_nm: Floats
) -> None:
    for chart, band in np.argwhere((found.sum(1) <= 0) | (truth.sum(1) <= 0)):
        raise InputError(
            f"{readings[chart].source}: its patches have no signal at {bands_nm[band]:g} nm. "
            "Check the corners, the dark reference and the starting matrix."
        )
