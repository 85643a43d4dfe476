"""The mean values of a chart's patches, from a cube or from a table of them."""

from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import replace

import cv2
import numpy as np

from phenolens.errors import InputError
from phenolens.hsi import Chart, RecalibrationOptions
from phenolens_services.equipment.chart import find_chart
from phenolens_services.equipment.patches import Patch
from phenolens_services.hsi.preview import primaries, render
from phenolens_services.hsi.reflectance import less_dark, unmixed
from phenolens_services.hsi.spectra import mean_spectra, project
from phenolens_services.io.cubes import Cube, File
from phenolens_services.io.cubes.files import name_of, suffix_of, whole
from phenolens_services.io.cubes.reading import open_with_references
from phenolens_services.io.spectra import Spectra, read_curves
from phenolens_services.vision.curves import Floats

_TABLES = (".csv", ".tsv", ".txt")
_CORE = 0.25  # radius read, in pitches
_MIN_USABLE = 0.9
_SURVEY_SIDE = 1600


def read_patches(
    files: Sequence[File],
    chart: Chart,
    dark: Sequence[File],
    known: Spectra,
    options: RecalibrationOptions,
    stack: ExitStack,
) -> Spectra:
    """Give a chart's patches in the order of their known spectra. A clipped one is NaN."""
    if suffix_of(files[0]) in _TABLES:
        if dark or chart.corners:
            raise InputError(
                f"{name_of(files[0])}: a table of patches takes no dark reference or corners. "
                "Leave them out."
            )
        return _from_table(files[0], known, options)
    cube, (unlit,) = open_with_references(files, [dark], options, stack)
    cube = less_dark(cube, unlit)
    patches = _placed(chart, known, options.columns) if chart.corners else _found(cube, options)
    if len(patches) != len(known.names):
        raise InputError(
            f"{cube.name}: no chart with the {len(known.names)} patches of {known.source} was "
            "found. Give the centres of its corner patches as `corners`."
        )
    values = np.array([_mean(cube, patch) for patch in patches])
    return Spectra(cube.name, known.names, cube.wavelengths_nm, values)


def _from_table(file: File, known: Spectra, options: RecalibrationOptions) -> Spectra:
    table = read_curves(whole(file))
    if len(table.names) != len(known.names):
        raise InputError(
            f"{table.source}: it has {len(table.names)} patches, and {known.source} has "
            f"{len(known.names)}. Give the same patches, in the same order."
        )
    stated = np.array(options.wavelengths_nm or table.wavelengths_nm)
    if len(stated) != len(table.wavelengths_nm) or np.diff(stated).min() <= 0:
        raise InputError(
            f"{table.source}: it has {len(table.wavelengths_nm)} bands. Give a wavelength for "
            "each, in rising order."
        )
    return replace(table, wavelengths_nm=stated)


def _placed(chart: Chart, known: Spectra, columns: int) -> list[Patch]:
    rows, spare = divmod(len(known.names), columns)
    if spare:
        raise InputError(
            f"{known.source}: its {len(known.names)} patches do not fill rows of {columns}. "
            "Correct `columns`."
        )
    corners = np.array(chart.corners, np.float32)
    across, down = (grid.ravel() for grid in np.meshgrid(*map(_spaced, (columns, rows))))
    if min(rows, columns) == 1:
        centres = corners[0] + (across + down)[:, None] * (corners[2] - corners[0])
    elif cv2.isContourConvex(corners):
        square = np.array([(0, 0), (1, 0), (1, 1), (0, 1)], np.float32)
        places = np.column_stack([across, down])[None]
        centres = cv2.perspectiveTransform(places, cv2.getPerspectiveTransform(square, corners))[0]
    else:
        raise InputError(f"The corners {chart.corners} cross. List them in order around the chart.")
    gaps = np.linalg.norm(centres[:, None] - centres, axis=-1) + np.diag([np.inf] * len(centres))
    return [Patch(x, y, _CORE * gap) for (x, y), gap in zip(centres, gaps.min(1), strict=True)]


def _spaced(count: int) -> Floats:
    return np.linspace(0, 1, count)


def _found(cube: Cube, options: RecalibrationOptions) -> list[Patch]:
    small = unmixed(cube, options.vendor).thinned(-(-max(cube.frame) // _SURVEY_SIDE))
    (linear,) = project(small, [primaries(cube.wavelengths_nm).weights])
    return [
        Patch(patch.x * small.step, patch.y * small.step, patch.radius * small.step)
        for patch in find_chart(render(linear, calibrated=False))
    ]


def _mean(cube: Cube, patch: Patch) -> Floats:
    rows, columns = cube.frame
    if not (0 <= patch.x < columns and 0 <= patch.y < rows):
        raise InputError(
            f"{cube.name}: a patch at {patch.x:.0f}, {patch.y:.0f} is outside its {columns} x "
            f"{rows} pixels. Correct the corners."
        )
    disc = np.zeros(cube.frame, np.uint8)
    cv2.circle(disc, (int(patch.x), int(patch.y)), int(min(patch.radius, rows + columns)), 1, -1)
    mean, _, counts = mean_spectra(cube, [disc.view(bool)])[0]
    return np.where(counts >= _MIN_USABLE * np.count_nonzero(disc), mean, np.nan)
