"""The operator N, which promotes maps with a few strong peaks over those with many alike.

Both forms take maps x rows x columns, and leave a constant map at zero.
"""

from functools import cache

import numpy as np
from numpy.typing import NDArray

from phenolens_services.saliency.resampling import Field

_TOP = 10
_TIE = 1e-4
_EXCITATION = 0.02, 0.5**2  # sigma as a share of the width, and gain
_INHIBITION = 0.25, 1.5**2
_CONSTANT_INHIBITION = 0.02
_KERNEL_CUT = 0.01


def by_local_maxima(maps: Field) -> Field:
    """Weigh each map by how far its peak is above its mean local maximum (Itti et al. 1998).

    In a symmetric scene the highest pixels tie, and rounding would choose among them. There, near
    ties count as ties, and a map whose maxima all tie keeps a weight of 1 and not a speck of one.
    """
    maps = stretch(maps) * _TOP
    inner = maps[..., 1:-1, 1:-1]
    highest = np.maximum(
        np.maximum(maps[..., :-2, 1:-1], maps[..., 2:, 1:-1]),
        np.maximum(maps[..., 1:-1, :-2], maps[..., 1:-1, 2:]),
    )
    highest -= np.float32(_TIE) * (_count(inner > _TOP - _TIE) > 1)
    peaks = (inner >= highest) & (inner >= 1)
    count = _count(peaks)
    mean = (inner * peaks).sum(axis=(-2, -1), keepdims=True) / np.maximum(count, 1)
    apart = (count > 1) & (mean < _TOP - _TIE)
    gain = np.where(apart, (_TOP - mean) ** 2, np.where(count == 1, _TOP**2, 1))
    return maps * gain.astype(np.float32)


def by_competition(maps: Field, iterations: int) -> Field:
    """Let places excite their neighbours and inhibit the rest (Itti and Koch 2001)."""
    maps = stretch(maps)
    for _ in range(iterations):
        change = _spread(maps, *_EXCITATION) - _spread(maps, *_INHIBITION) - _CONSTANT_INHIBITION
        maps = np.maximum(maps + change, 0)
    return maps


def stretch(maps: Field) -> Field:
    """Rescale each map to run from 0 to 1."""
    low, high = (extreme(maps, axis=(-2, -1), keepdims=True) for extreme in (np.min, np.max))
    return (maps - low) / np.where(high > low, high - low, 1)


def _count(marks: NDArray[np.bool_]) -> NDArray[np.intp]:
    counts = [np.count_nonzero(one) for one in marks]  # many times faster than along an axis
    return np.reshape(counts, (-1, 1, 1))


def _spread(maps: Field, share: float, gain: float) -> Field:
    rows, columns = maps.shape[-2:]
    sigma = share * max(rows, columns)
    reach = min(int(sigma * np.sqrt(-2 * np.log(_KERNEL_CUT))), (min(rows, columns) - 1) // 2)
    return np.multiply(_blur(rows, sigma, reach) @ maps @ _blur(columns, sigma, reach).T, gain)


@cache
def _blur(length: int, sigma: float, reach: int) -> Field:
    """Give the matrix that blurs one axis, by the part of the kernel that is inside the map."""
    offsets = np.subtract.outer(np.arange(length), np.arange(length))
    weights = np.exp(-0.5 * (offsets / sigma) ** 2) * (np.abs(offsets) <= reach)
    return (weights / weights.sum(axis=1, keepdims=True)).astype(np.float32)
