"""Reading grey standards, and checking each on its own."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from phenolens_services.io.photos.response import Response
from phenolens_services.io.resizing import size_of

CLIPPED = "clipped"

_MOST_CLIPPED = 0.02
# Opposite halves may differ by these shares of the standard's own value, and of the brightest's.
_UNEVEN, _UNEVEN_FLOOR = 0.1, 0.01


class Readings(NamedTuple):
    """The standards of one photo."""

    means: NDArray[np.float64]
    """Standards x channels, as shares of the file's range."""
    faults: list[str | None]


def read_standards(
    response: Response, channels: Sequence[int], discs: NDArray[np.float64]
) -> Readings:
    """Read some channels in discs, N x (x, y, radius) in the response's pixels, which they fit."""
    means, spreads, clipped = map(
        np.array, zip(*(_read_disc(response, channels, *disc) for disc in discs), strict=True)
    )
    uneven = (spreads > _UNEVEN * means + _UNEVEN_FLOOR * means.max(axis=0)).any(axis=1)
    faults = [
        CLIPPED if share > _MOST_CLIPPED else "unevenly lit, or partly covered" if bad else None
        for share, bad in zip(clipped.max(axis=1), uneven, strict=True)
    ]
    return Readings(means, faults)


def _read_disc(
    response: Response, channels: Sequence[int], x: float, y: float, radius: float
) -> tuple[NDArray[np.float64], ...]:
    """Give each channel's mean, the greatest difference between its halves, and its clipping."""
    radius = max(radius, 1.5)
    width, height = size_of(response.codes)
    area = np.s_[
        max(int(y - radius), 0) : min(int(y + radius) + 2, height),
        max(int(x - radius), 0) : min(int(x + radius) + 2, width),
    ]
    rows, columns = np.mgrid[area]
    inside = np.hypot(columns - x, rows - y) <= radius
    across, down = columns[inside] - x, rows[inside] - y
    values = response.levels.shares(response.codes[area][inside])[:, channels].astype(float)
    sides = np.sign([across, down, across + down, across - down])
    first, second = (
        half @ values / half.sum(axis=1, keepdims=True).clip(1) for half in (sides > 0, sides < 0)
    )
    clipped = response.clipped[area][inside][:, channels].mean(axis=0) / 255
    return values.mean(axis=0), np.abs(first - second).max(axis=0), clipped
