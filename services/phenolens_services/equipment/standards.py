"""Round grey standards: flat discs of one size and one tint."""

import math

import numpy as np

from phenolens_services.equipment.faces import EDGE_WIDTH, Face, Survey, disc
from phenolens_services.equipment.patches import Floats, Mask, Patch
from phenolens_services.equipment.rims import find_rims
from phenolens_services.io.photos import Pixels

_LEAST_AREA = 60  # pixels of the survey
_LEAST_RADII = 14  # summed over the set, since one or two small discs come by chance
_PUPIL = 0.2  # of the picture's white
_MOST_ELONGATION = 1.35
_MOST_WOBBLE = 0.03  # of the radius, about an ellipse; a square's is 0.1
_PIXEL_WOBBLE = 0.25  # pixels, from the staircase of an outline
_SIZE_RATIO = 1.3
_MOST_TINT = 0.6  # in log brightness between channels; a clipped standard loses the light's tint
_REACH = 7  # radii from a clear disc, which is room for two faint ones
_MOST_UNEVENNESS = 0.2  # in log brightness, over a faint disc
_FAINT_SIZE = 0.9  # of the clear discs: a holder seen from one side is not centred on its face
_CORE = 0.7  # of the radius: the rest is left to the rim and its shadow


def find_round_standards(picture: Pixels, count: int, specimen: Mask | None = None) -> list[Patch]:
    """Find `count` round standards, in order along their row or column; or none, if unsure.

    Args:
        picture: 8-bit sRGB, at any exposure and white balance.
        count: How many there are. Finding more is as doubtful as finding fewer.
        specimen: Pixels that are not equipment.
    """
    survey = Survey(picture, specimen)
    discs = _clear_discs(survey)
    if not len(discs):
        return []
    discs = _largest_set(discs, survey)
    discs = _largest_set(np.r_[discs, _faint_discs(discs, survey)], survey)
    if len(discs) != count or _could_be_markings(discs, survey):
        return []
    radius = float(np.median(discs[:, 2]))
    return [survey.patch(each[:2], _CORE * min(each[2], radius)) for each in _in_order(discs)]


def _clear_discs(survey: Survey) -> Floats:
    """Give x, y and least radius of each round face that is not the holder of a smaller one."""
    rounds = [
        (radius, *face.centre)
        for face in survey.faces(_LEAST_AREA)
        if (radius := _radius_if_round(face))
    ]
    discs: list[tuple[float, float, float]] = []
    for radius, x, y in sorted(rounds):
        if all(math.dist((x, y), known[:2]) > radius for known in discs):
            discs.append((x, y, radius))
    found = np.reshape(discs, (-1, 3))
    return found[~survey.hidden(disc(found[:, :2], found[:, 2])).any(axis=1)]


def _faint_discs(clear: Floats, survey: Survey) -> Floats:
    """Look beside the clear discs for more of their size, as dark or light as their holders."""
    known, radius = clear[:, :2], float(np.median(clear[:, 2]))
    reach = _REACH * radius
    low, high = known.min(axis=0) - reach, known.max(axis=0) + reach
    centres = find_rims(survey, radius + EDGE_WIDTH, low, high)
    if not len(centres):
        return np.empty((0, 3))
    apart = np.linalg.norm(centres[:, None] - known, axis=2).min(axis=1) > 2 * radius
    cores = disc(centres, _CORE * radius)
    darkest, lightest = np.percentile(survey.tones_at(cores).mean(axis=2), (5, 95), axis=1)
    even = lightest - darkest < _MOST_UNEVENNESS
    kept = centres[apart & even & ~survey.hidden(cores).any(axis=1)]
    return np.c_[kept, np.full(len(kept), _FAINT_SIZE * radius)]


def _radius_if_round(face: Face) -> float | None:
    variances, axes = np.linalg.eigh(face.spread)
    short, long = radii = 2 * np.sqrt(variances)
    if long > _MOST_ELONGATION * short:
        return None
    wobble = np.hypot(*((face.outline - face.centre) @ axes / radii).T).std()
    return float(short) if wobble < _MOST_WOBBLE + _PIXEL_WOBBLE / short else None


def _largest_set(discs: Floats, survey: Survey) -> Floats:
    """Keep the discs of one size and tint that cover the most."""
    tones, radii = _tones(discs, survey), discs[:, 2]
    alike = abs(np.log(radii[:, None] / radii)) < np.log(_SIZE_RATIO)
    alike &= np.ptp(tones[:, None] - tones, axis=2) < _MOST_TINT
    return discs[alike[np.argmax(alike @ radii**2)]]


def _could_be_markings(discs: Floats, survey: Survey) -> bool:
    """Say whether discs are as few and small as spots, or all as dark as pupils."""
    lightest = _tones(discs, survey).max()
    return bool(discs[:, 2].sum() < _LEAST_RADII or lightest < survey.tone_of(_PUPIL))


def _tones(discs: Floats, survey: Survey) -> Floats:
    return np.median(survey.tones_at(disc(discs[:, :2], _CORE * discs[:, 2])), axis=1)


def _in_order(discs: Floats) -> Floats:
    """Sort from left to right, or from the top down if they stand more in a column."""
    offsets = discs[:, :2] - discs[:, :2].mean(axis=0)
    along = np.linalg.eigh(offsets.T @ offsets)[1][:, 1]
    return discs[np.argsort(offsets @ along * np.sign(along[np.argmax(abs(along))]))]
