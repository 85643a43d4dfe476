"""Fitting a photo of any shape into a trained network's input, and getting back out."""

from dataclasses import dataclass
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from phenolens_services.io.resizing import border_of, resize, scaled


@dataclass(frozen=True)
class Letterbox:
    """A photo, scaled with its proportions kept and centred on its own edge colour."""

    photo_size: tuple[int, int]
    input_size: tuple[int, int]

    @property
    def inner(self) -> tuple[int, int]:
        """The photo's size inside the input."""
        return scaled(self.photo_size, np.divide(self.input_size, self.photo_size).min())

    @property
    def corner(self) -> NDArray[np.intp]:
        return np.subtract(self.input_size, self.inner) // 2

    def fit(self, picture: NDArray[np.uint8]) -> NDArray[np.uint8]:
        """Give the input for the photo, or for any reduced copy of it."""
        small = resize(picture, self.inner)
        return self._pad(small, edge_colour(small))

    def fit_mask(self, mask: NDArray[np.uint8]) -> NDArray[np.uint8]:
        return self._pad(cv2.resize(mask, self.inner, interpolation=cv2.INTER_NEAREST_EXACT), 0)

    def crop(self, grid: NDArray[Any]) -> NDArray[Any]:
        """Give the photo's part of an output that covers the input, at the input's scale."""
        (left, top), (width, height) = self.corner, self.inner
        return resize(grid, self.input_size)[top : top + height, left : left + width]

    def points_in(self, points: NDArray[np.float64]) -> NDArray[np.float64]:
        """Convert the photo's pixels to the input's. Whole numbers are centres in both."""
        return (points + 0.5) * self.inner / self.photo_size + self.corner - 0.5

    def points_out(self, points: NDArray[np.float64]) -> NDArray[np.float64]:
        return (points + 0.5 - self.corner) / self.inner * self.photo_size - 0.5

    def _pad(self, small: NDArray[np.uint8], fill: int | list[int]) -> NDArray[np.uint8]:
        (left, top), (width, height) = self.corner, self.inner
        padded = np.full((*self.input_size[::-1], *small.shape[2:]), fill, np.uint8)
        padded[top : top + height, left : left + width] = small
        return padded


def edge_colour(picture: NDArray[np.uint8]) -> list[int]:
    """Give the median colour of a picture's edge."""
    edge = border_of(picture)
    return np.median(edge[::4], axis=0).astype(int).tolist()
