"""Cutting a large scene into tiles whose results join exactly."""

import itertools
import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from phenolens_services.runtime.store import FREE_SIDES

TILE_PIXELS = 1_300_000
"""The trunk needs about 1 kB for each pixel that it is given."""

_POOLING = 16  # a tile starts on a cell of the deepest layer
_REACH = 88  # VGG-19's conv5_1 sees 70 pixels past a cell, and a patch may end inside one


class Span(NamedTuple):
    """One side of a tile."""

    pixels: slice
    patches: slice
    """Those of the grid's rows or columns that the tile answers for."""


def plan_tiles(
    shape: tuple[int, int], starts: tuple[NDArray[np.intp], NDArray[np.intp]], patch: int
) -> list[tuple[Span, Span]]:
    """Cover a scene with the least area of tiles, all of one size so that engines compile once.

    Args:
        shape: The scene's rows and columns.
        starts: The patches' tops and lefts.
        patch: Their side.
    """
    ways = (_ways_to_split(*axis, patch) for axis in zip(shape, starts, strict=True))
    rows, columns = min(
        (way for way in itertools.product(*ways) if math.prod(map(_length, way)) <= TILE_PIXELS),
        key=lambda way: math.prod(len(spans) * _length(spans) for spans in way),
    )
    return list(itertools.product(rows, columns))


def _length(spans: list[Span]) -> int:
    return spans[0].pixels.stop - spans[0].pixels.start


def _ways_to_split(size: int, starts: NDArray[np.intp], patch: int) -> list[list[Span]]:
    margin = max(_REACH, patch // 2)
    ways = []
    for count in range(1, min(len(starts), size // margin + 1) + 1):
        groups = [(g[0], g[-1]) for g in np.array_split(np.arange(len(starts)), count)]
        firsts = [max(starts[first] - margin, 0) // _POOLING * _POOLING for first, _ in groups]
        ends = [min(starts[last] + patch + margin, size) for _, last in groups]
        length = int(np.subtract(ends, firsts).max())
        length += (size - length) % _POOLING  # so that a tile can end at the scene's edge
        if length in FREE_SIDES:
            origins = np.minimum(firsts, size - length).tolist()
            ways.append(
                [
                    Span(slice(origin, origin + length), slice(first, last + 1))
                    for origin, (first, last) in zip(origins, groups, strict=True)
                ]
            )
    return ways
