"""Where patches lie in a scene."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from phenolens.errors import InputError
from phenolens.options import Point

Corner = tuple[int, int]
"""The column and row of a patch's first pixel."""


@dataclass(frozen=True)
class Grid:
    """Every place, a whole number of strides from the top left, where a patch fits a scene."""

    size: tuple[int, int]
    """The scene's width and height."""
    patch: int
    stride: int

    def __post_init__(self) -> None:
        if min(self.size) < self.patch:
            raise InputError(
                f"{self.size[0]} x {self.size[1]} pixels cannot hold a patch of {self.patch}. "
                "Use a larger photo or a smaller patch."
            )

    @property
    def lefts(self) -> NDArray[np.intp]:
        return np.arange(0, self.size[0] - self.patch + 1, self.stride)

    @property
    def tops(self) -> NDArray[np.intp]:
        return np.arange(0, self.size[1] - self.patch + 1, self.stride)

    @property
    def shape(self) -> tuple[int, int]:
        """Rows and columns of a map."""
        return len(self.tops), len(self.lefts)

    def corners(self) -> NDArray[np.intp]:
        """Give rows x columns x (left, top)."""
        return np.dstack(np.meshgrid(self.lefts, self.tops))

    def centre(self, corner: Corner) -> Point:
        """Give the middle of the patch at a corner."""
        return corner[0] + (self.patch - 1) / 2, corner[1] + (self.patch - 1) / 2

    def corner(self, centre: Point) -> Corner | None:
        """Give the patch whose middle is nearest a point, or None if the scene does not hold it."""
        left, top = (math.floor(along - self.patch / 2 + 1) for along in centre)
        fits = 0 <= left <= self.size[0] - self.patch and 0 <= top <= self.size[1] - self.patch
        return (left, top) if fits else None

    def cut(self, scene: NDArray[Any], corner: Corner) -> NDArray[Any]:
        """Give the patch at a corner, which need not be on the grid."""
        left, top = corner
        return scene[top : top + self.patch, left : left + self.patch]
