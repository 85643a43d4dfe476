"""Labelled areas, as outlines or runs of pixels."""

from collections.abc import Hashable
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from phenolens.errors import LimitError
from phenolens_services.io.labels.model import Points, Size
from phenolens_services.io.photos import ReadOptions

UNNAMED = "specimen"
"""The class of a region that has no label."""
BOX = "box"
MAX_OUTLINE_PX = 10_000_000
_ELLIPSE_VERTICES = 360


@dataclass(frozen=True, eq=False)
class Outline:
    """A closed polygon."""

    label: str
    vertices: Points
    on_corners: bool = field(default=False, kw_only=True)
    """Whether whole numbers are pixel corners. If they are centres, the line's pixels count too."""
    group: Hashable = field(default=None, kw_only=True)
    """An outline inside another of the same label and group is a hole, unless the group is BOX."""

    def __post_init__(self) -> None:
        if not np.isfinite(self.vertices).all():
            raise ValueError("an outline has a coordinate that is not a number")
        if np.abs(self.vertices).max(initial=0) > MAX_OUTLINE_PX or (
            np.abs(np.diff(self.vertices, axis=0)).sum() > MAX_OUTLINE_PX
        ):
            raise LimitError(f"an outline runs past {MAX_OUTLINE_PX:,} pixels. Check its units.")


@dataclass(frozen=True, eq=False)
class Runs:
    """A rectangle of pixels as the lengths of alternate runs, the first being outside."""

    label: str
    lengths: NDArray[np.int64]
    size: Size
    origin: tuple[int, int] = (0, 0)
    by_column: bool = False

    def __post_init__(self) -> None:
        width, height = self.size
        ReadOptions().reduction(width, height)
        total = sum(self.lengths.tolist())
        if min(width, height, self.lengths.min(initial=0)) < 0 or total != width * height:
            raise ValueError(f"a mask's runs do not fill its {width} x {height} pixels")

    def pixels(self) -> NDArray[np.bool_]:
        flat = np.repeat(np.arange(len(self.lengths)) % 2 == 1, self.lengths)
        return flat.reshape(self.size).T if self.by_column else flat.reshape(self.size[::-1])


Region = Outline | Runs


def run_lengths(inside: NDArray[Any]) -> NDArray[np.int64]:
    """Encode pixels row by row, as `Runs` holds them."""
    changes = np.flatnonzero(np.diff(inside.ravel(), prepend=False))
    return np.diff(changes, prepend=0, append=inside.size)


def vertices_of(coordinates: ArrayLike) -> Points:
    """Give N x 2 vertices from pairs, or from x1, y1, x2, y2 and so on."""
    numbers = np.asarray(coordinates, dtype=np.float64)
    if numbers.size % 2 or (numbers.ndim > 1 and numbers.shape[-1] != 2):
        raise ValueError("an outline's coordinates are not pairs of x and y")
    return numbers.reshape(-1, 2)


def rectangle(corner: ArrayLike, opposite: ArrayLike, radians: float = 0) -> Points:
    """Give the vertices of a rectangle, turned clockwise about its centre."""
    first, second = vertices_of(corner), vertices_of(opposite)
    square = np.array([[-1.0, -1], [1, -1], [1, 1], [-1, 1]])
    return _place(square * (second - first) / 2, (first + second) / 2, radians)


def ellipse(centre: ArrayLike, radii: ArrayLike, radians: float = 0) -> Points:
    """Give the vertices of an ellipse, turned clockwise about its centre."""
    angles = np.linspace(0, 2 * np.pi, _ELLIPSE_VERTICES, endpoint=False)
    circle = np.column_stack([np.cos(angles), np.sin(angles)])
    return _place(circle * vertices_of(radii), vertices_of(centre), radians)


def _place(offsets: Points, centre: Points, radians: float) -> Points:
    cos, sin = np.cos(radians), np.sin(radians)
    return centre + offsets @ np.array([[cos, sin], [-sin, cos]])
