"""A 24-patch ColorChecker: a lattice of flat squares, with the right colours in the right order."""

from collections.abc import Iterator
from itertools import product
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from phenolens_services.equipment.faces import Face, Survey, disc
from phenolens_services.equipment.patches import Floats, Mask, Patch
from phenolens_services.io.photos import Pixels

# What the names of the coloured patches imply, from -2 to 2: enough to tell which way up a chart
# is, in any edition and any light. Pairs are red against green, then yellow against blue.
_HUES = np.array([
    [(1, 1), (1, 0), (-1, -1), (-1, 1), (0, -1), (-1, 0)],  # dark skin to bluish green
    [(1, 2), (-1, -2), (2, 0), (1, -1), (0, 2), (1, 2)],  # orange to orange yellow
    [(-1, -2), (-2, 1), (2, 1), (0, 2), (2, -1), (-2, -2)],  # blue to cyan
    [(0, 0)] * 6,  # white to black
]).reshape(-1, 2)  # fmt: skip
_OPPONENTS = np.array([(1, -1, 0), (0.5, 0.5, -1)]).T
_CELLS = np.array([(column, row) for row in range(4) for column in range(6)])
_LEAST_AGREEMENT = 0.7  # correlation with `_HUES`, and of the greys with their order
_LEAST_SEEN = 10  # squares; the lattice places those that are as dark as the frame

_LEAST_AREA = 10  # pixels of the survey
_LEAST_SQUARENESS = 0.75  # share of its parallelogram that a face fills, with corners blurred away
_MOST_ELONGATION = 2.0
_AREA_RATIO = 2.5
_WIDEST_PITCH = 2.6  # sides of a face, which edges have eaten into
_SLACK = 0.2  # of the pitch
_CORE = 0.25  # radius read, in pitches; a patch reaches about 0.4
_BOLD_EDGE = 0.4  # in log brightness
_MOST_CROSSED = 0.15  # share of a patch on bold edges, beyond which something lies over it


def find_chart(picture: Pixels, specimen: Mask | None = None) -> list[Patch]:
    """Find a ColorChecker's 24 patches, from dark skin to black; or none, if any is out of sight.

    Args:
        picture: 8-bit sRGB, at any exposure and white balance.
        specimen: Pixels that are not equipment.
    """
    survey = Survey(picture, specimen)
    for cells, centres in _lattices(*_squares(survey)):
        if patches := _read_lattice(survey, cells, centres):
            return patches
    return []


def _squares(survey: Survey) -> tuple[Floats, Floats]:
    """Give the centres of the square faces, N x 2, and their two sides as rows, N x 2 x 2."""
    centres, sides = [], []
    taken = np.zeros(survey.size[::-1], np.float32)  # the area of the square found at each place
    for face in survey.faces(_LEAST_AREA):
        x, y = face.centre.astype(int)
        repeated = 1 / _AREA_RATIO < taken[y, x] / face.area < _AREA_RATIO
        if not repeated and (found := _sides_if_square(face)) is not None:
            cv2.fillConvexPoly(taken, face.outline, face.area)
            centres.append(face.centre)
            sides.append(found)
    return np.reshape(centres, (-1, 2)), np.reshape(sides, (-1, 2, 2))


def _sides_if_square(face: Face) -> Floats | None:
    """Undo a face's foreshortening, which leaves a square if it was one."""
    variances, axes = np.linalg.eigh(face.spread)
    if variances[1] > _MOST_ELONGATION**2 * variances[0]:
        return None
    stretch = axes * np.sqrt(variances)
    rim = (face.outline - face.centre) @ (axes / np.sqrt(variances)) @ (1, 1j)
    # Corners reach furthest, and their fourth powers all point one way.
    turn = np.angle(-np.sum(rim**4)) / 4
    ways = np.exp(1j * (turn + np.array([0, np.pi / 2])))
    spans = ways * np.ptp((rim[:, None] / ways).real, axis=0)
    sides = spans.view(float).reshape(2, 2) @ stretch.T
    return sides if face.area > _LEAST_SQUARENESS * abs(np.linalg.det(sides)) else None


def _lattices(centres: Floats, sides: Floats) -> Iterator[tuple[NDArray[np.int_], Floats]]:
    """Give each group of squares that lie on a lattice: their cells in it, and their centres."""
    areas = abs(np.linalg.det(sides))
    used = np.zeros(len(centres), bool)
    for seed in range(len(centres)):
        alike = np.flatnonzero(abs(np.log(areas / areas[seed])) < np.log(_AREA_RATIO))
        if used[seed] or len(alike) < _LEAST_SEEN:
            continue
        offsets = centres[alike] - centres[seed]
        steps = _steps_to_neighbours(offsets, sides[seed])
        if steps is None:
            continue
        cells, members = _grow(offsets @ np.linalg.inv(steps))
        if members.sum() >= _LEAST_SEEN:
            used[alike[members]] = True
            yield cells[members], centres[alike[members]]


def _steps_to_neighbours(offsets: Floats, sides: Floats) -> Floats | None:
    """Give the offset of the next square along each of a square's sides, if both have one."""
    reach = abs(offsets @ np.linalg.inv(sides))
    steps = []
    for along, across in (reach.T, reach.T[::-1]):
        beside = np.flatnonzero((along > 1) & (along < _WIDEST_PITCH) & (across < _SLACK * along))
        if not len(beside):
            return None
        steps.append(offsets[beside[np.argmin(along[beside])]])
    return np.array(steps)


def _grow(places: Floats) -> tuple[NDArray[np.int_], Mask]:
    """Number squares outwards from the one at the origin, correcting the lattice at each ring."""
    for ring in range(1, 6):
        cells = np.rint(places).astype(int)
        members = (abs(places - cells).max(axis=1) < _SLACK) & (abs(cells).max(axis=1) <= ring)
        if members.sum() >= _LEAST_SEEN:
            correction = cv2.findHomography(places[members], cells[members].astype(float))[0]
            places = places if correction is None else _project(places, correction)
        else:
            terms = np.c_[places, np.ones(len(places))]
            places = terms @ np.linalg.lstsq(terms[members], cells[members])[0]
    return cells, members


def _read_lattice(survey: Survey, cells: NDArray[np.int_], centres: Floats) -> list[Patch]:
    """Lay the chart on a lattice in every way that it fits, and keep the one its colours favour."""
    view = cv2.findHomography(cells.astype(float), centres)[0]
    layouts = _layouts(cells)
    if view is None or not len(layouts):
        return []
    agreement = _agreement(survey.tones_at(_project(layouts, view)))
    if agreement.max() < _LEAST_AGREEMENT:
        return []
    layout = layouts[agreement.argmax()]
    middles = _project(layout, view)
    rims = _project(disc(layout, _CORE)[:, -16:], view)
    radii = np.linalg.norm(rims - middles[:, None], axis=2).min(axis=1)
    places = disc(middles, radii)
    crossed = (survey.edges_at(places) > _BOLD_EDGE).mean(axis=1)
    if survey.hidden(places).any() or crossed.max() > _MOST_CROSSED:
        return []
    return [survey.patch(middle, radius) for middle, radius in zip(middles, radii, strict=True)]


def _layouts(cells: NDArray[np.int_]) -> Floats:
    """Give the chart's cells, N x 24 x 2, in each turn, mirroring and shift that fits."""
    layouts = []
    for grid in (_CELLS, _CELLS[:, ::-1]):
        span = grid.max(axis=0)
        ranges = map(range, cells.min(axis=0) - 1, cells.max(axis=0) - span + 2)
        for corner in np.array(list(product(*ranges))):
            if ((cells >= corner) & (cells <= corner + span)).all(axis=1).sum() >= _LEAST_SEEN:
                flips = product((False, True), repeat=2)
                layouts += [corner + np.where(flip, span - grid, grid) for flip in flips]
    return np.array(layouts, float)


def _agreement(tones: Floats) -> Floats:
    """Score N x 24 x 3 log colours by the worst of three correlations, which no tint can change."""
    red, yellow = np.moveaxis(tones @ _OPPONENTS, 2, 0)
    greys = tones[:, -6:].mean(axis=2)
    pairs = (red, _HUES[:, 0]), (yellow, _HUES[:, 1]), (greys, -np.arange(6))
    return np.min([_standardised(seen).dot(_standardised(known)) for seen, known in pairs], axis=0)


def _standardised(values: NDArray[Any]) -> Floats:
    centred = values - values.mean(axis=-1, keepdims=True)
    return centred / (np.linalg.norm(centred, axis=-1, keepdims=True) + 1e-3)


def _project(places: Floats, homography: Floats) -> Floats:
    return cv2.perspectiveTransform(places.reshape(1, -1, 2), homography).reshape(places.shape)
