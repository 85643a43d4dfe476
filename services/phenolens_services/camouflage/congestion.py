"""Feature congestion (Rosenholtz, Li and Nakano 2007), with the constants of the authors' code."""

from collections.abc import Callable, Sequence
from functools import cache
from itertools import combinations_with_replacement
from typing import Any, NamedTuple

import cv2
import numpy as np
import scipy
from numpy.typing import NDArray

from phenolens_services.camouflage.lab import Plane

Floats = NDArray[Any]

_LEVELS = 3
_PYRAMID_TAPS = np.array([0.05, 0.25, 0.4, 0.25, 0.05])
_COLOUR_NOISE = (0.0007**2, 0.1**2, 0.05**2)
_ORIENTATION_NOISE = 0.001
_POOLING_SIGMA, _ORIENTATION_POOLING_SIGMA = 3, 14
_CONTRAST_SIGMAS = (0.71, 1.14)
_BAR_SIGMA, _ENERGY_SIGMA = 2, 1.75


class Congestion(NamedTuple):
    """Maps of how much each feature varies around each pixel."""

    colour: Plane
    luminance: Plane
    orientation: Plane

    @property
    def overall(self) -> Plane:
        return self.colour / 0.2088 + self.luminance / 0.0660 + self.orientation / 0.0269


def congestion_maps(lab: Plane) -> Congestion:
    """Measure at three scales of a `clutter_lab` image, and keep each pixel's greatest."""
    levels = [list(lab)]
    while len(levels) < _LEVELS:
        levels.append([_filter(plane, _PYRAMID_TAPS)[::2, ::2].copy() for plane in levels[-1]])
    features: tuple[Callable[[list[Plane]], Plane], ...] = (_colour, _luminance, _orientation)
    return Congestion(*(_collapse([feature(level) for level in levels]) for feature in features))


def _colour(lab: list[Plane]) -> Plane:
    """Give the mean radius of the local covariance ellipsoid of L, a and b."""
    # The floor under L's variance is smaller than float32's rounding of its square.
    planes = [plane.astype(float) for plane in lab]
    ll, la, lb, aa, ab, bb = _covariances(planes, _POOLING_SIGMA, _COLOUR_NOISE)
    volume = ll * (aa * bb - ab * ab) - la * (la * bb - ab * lb) + lb * (la * ab - aa * lb)
    return np.cbrt(np.sqrt(volume.astype(np.float32)))


def _luminance(lab: list[Plane]) -> Plane:
    inner, outer = (_filter(lab[0], _gaussian(sigma, 3)) for sigma in _CONTRAST_SIGMAS)
    (variance,) = _covariances([np.abs(inner - outer)], _POOLING_SIGMA, [0])
    return np.sqrt(np.abs(variance))


def _orientation(lab: list[Plane]) -> Plane:
    level, upright, rising, falling = (
        _pool(cv2.filter2D(lab[0], -1, bar) ** 2, _energy_taps()) for bar in _bars()
    )
    total = level + upright + rising + falling + 1
    opponents = [(level - upright) / total, (rising - falling) / total]
    xx, xy, yy = _covariances(opponents, _ORIENTATION_POOLING_SIGMA, [_ORIENTATION_NOISE] * 2)
    return np.sqrt(np.sqrt(xx * yy - xy * xy))


def _covariances(planes: Sequence[Floats], sigma: int, noise: Sequence[float]) -> list[Floats]:
    """Give the upper triangle of the planes' local covariance, with `noise` on its diagonal."""
    taps = _gaussian(sigma, 2 * sigma)
    means = [_pool(plane, taps) for plane in planes]
    entries = []
    for i, j in combinations_with_replacement(range(len(planes)), 2):
        entry = _pool(planes[i] * planes[j], taps)
        entry -= means[i] * means[j]
        if i == j:
            entry += noise[i]
        entries.append(entry)
    return entries


def _collapse(levels: list[Plane]) -> Plane:
    """Take the maximum over levels. As in the original, each enlargement quarters the values."""
    highest = levels[0]
    for steps, level in enumerate(levels[1:], 1):
        for _ in range(steps):
            spaced = np.zeros((2 * level.shape[0], 2 * level.shape[1]), np.float32)
            spaced[::2, ::2] = level
            level = _filter(spaced, _PYRAMID_TAPS)
        highest = np.maximum(highest, level[: highest.shape[0], : highest.shape[1]])
    return highest


def _filter(plane: Floats, taps: Floats) -> Floats:
    return cv2.sepFilter2D(plane, -1, taps, taps, borderType=cv2.BORDER_REFLECT_101)


def _pool(plane: Floats, taps: Floats) -> Floats:
    """Average under the part of a kernel that is inside the plane."""
    sums = cv2.sepFilter2D(plane, -1, taps, taps, borderType=cv2.BORDER_CONSTANT)
    reach = len(taps) // 2
    for side in (sums, sums.T):
        inside = scipy.ndimage.correlate1d(np.ones(len(side)), taps, mode="constant") / taps.sum()
        for end in (np.s_[:reach], np.s_[max(len(side) - reach, reach) :]):
            side[end] /= inside[end, None].astype(sums.dtype)
    return sums


def _gaussian(sigma: float, reach: int, centre: float = 0) -> Floats:
    taps = np.exp(-0.5 * ((np.arange(-reach, reach + 1) - centre) / sigma) ** 2)
    return taps / taps.sum()


@cache
def _energy_taps() -> Floats:
    """Give the one filter that equals doubling a plane's size and halving it again."""
    taps = _gaussian(_ENERGY_SIGMA, 4)
    return 2 * np.convolve(taps, taps)[1::2]


@cache
def _bars() -> list[Plane]:
    """Give second-derivative filters for level, upright and the two diagonal bars."""
    reach = 3 * _BAR_SIGMA
    along = _gaussian(_BAR_SIGMA, reach)
    parts = [np.outer(_gaussian(_BAR_SIGMA, reach, n * _BAR_SIGMA), along) for n in (-1, 0, 1)]
    bars = []
    for degrees in (0, 90, 45, -45):
        turn = cv2.getRotationMatrix2D((reach, reach), degrees, 1)
        turned = [cv2.warpAffine(part, turn, part.shape, flags=cv2.INTER_CUBIC) for part in parts]
        before, middle, after = (part / part.sum() for part in turned)
        bars.append((2 * middle - before - after).astype(np.float32))
    return bars
