"""The part of a photo that a network looks at, and the way back to the photo's own pixels."""

from dataclasses import dataclass
from typing import Any, Self

import cv2
import numpy as np
from numpy.typing import NDArray

from phenolens_services.io.photos import Pixels
from phenolens_services.io.resizing import resize, size_of
from phenolens_services.segmentation.masks import Field, Places

_DARK = 0.25
_STRONGEST_LIFT = 0.6


@dataclass(frozen=True)
class Window:
    """A rectangle of a picture. A tall one is turned on its side, since the networks are wide."""

    frame: tuple[int, int]
    """Width and height of the whole picture."""
    left: int
    top: int
    right: int
    bottom: int

    @classmethod
    def whole(cls, frame: tuple[int, int]) -> Self:
        return cls(frame, 0, 0, *frame)

    @classmethod
    def around(cls, corners: Places, frame: tuple[int, int], *, margin: float) -> Self:
        """Enclose a box, with `margin` times its size and a little more on each side."""
        first, last = corners * frame
        room = margin * (last - first) + max(frame) / 72 + 2
        left, top = np.maximum(first - room, 0).astype(int).tolist()
        right, bottom = np.minimum(np.ceil(last + room), frame).astype(int).tolist()
        return cls(frame, left, top, right, bottom)

    @property
    def size(self) -> tuple[int, int]:
        return self.right - self.left, self.bottom - self.top

    @property
    def turned(self) -> bool:
        return self.size[1] > self.size[0]

    def cut(self, picture: Pixels, size: tuple[int, int]) -> Pixels:
        """Give the window's content at a network's input size, brightened if it is dark."""
        content = self.part_of(picture)
        return _lift_shadows(self.turn(resize(content, size[::-1] if self.turned else size)))

    def cut_field(self, field: NDArray[Any], size: tuple[int, int]) -> Field:
        """Give the window's part of a coarse field that covers the whole picture."""
        cell = np.divide(size_of(field), self.frame)
        step = cell * self.size / (size[::-1] if self.turned else size)
        start = cell * (self.left, self.top) + step / 2 - 0.5
        return self.turn(_sample(field, start, step, size[::-1] if self.turned else size))

    def turn(self, array: NDArray[Any]) -> NDArray[Any]:
        """Go between the picture's orientation and the network's, in either direction."""
        return np.ascontiguousarray(array.swapaxes(0, 1)) if self.turned else array

    def places_within(self, places: Places) -> Places:
        """Convert places in the whole picture to places in the window."""
        within = (places * self.frame - (self.left, self.top)) / self.size
        return within[:, ::-1] if self.turned else within

    def part_of(self, array: NDArray[Any]) -> NDArray[Any]:
        """Give the window's part of an array that is the size of its frame."""
        return array[self.top : self.bottom, self.left : self.right]

    def scaled_to(self, size: tuple[int, int]) -> tuple[slice, slice]:
        """Give the window's rows and columns in the same picture at another size."""
        corners = np.array([(self.left, self.top), (self.right, self.bottom)]) * size / self.frame
        (left, top), (right, bottom) = np.rint(corners).astype(int)
        return np.s_[top:bottom, left:right]

    def paste(self, logits: Field, size: tuple[int, int]) -> NDArray[np.uint8]:
        """Draw where the window's logits are positive, in a mask of the photo's full `size`."""
        levels = np.clip(self.turn(logits) * 16 + 128, 0, 255).astype(np.uint8)  # for speed
        mask = np.zeros(size[::-1], np.uint8)
        if (region := mask[self.scaled_to(size)]).size:
            region[:] = resize(levels, size_of(region)) >= 128
        return mask


def _sample(field: NDArray[Any], start: Places, step: Places, size: tuple[int, int]) -> Field:
    return cv2.warpAffine(
        field.astype(np.float32),
        np.column_stack([np.diag(step), start]),
        size,
        flags=cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP,
        borderMode=cv2.BORDER_REPLICATE,
    )


def _lift_shadows(picture: Pixels) -> Pixels:
    """Help networks to see a dark specimen on black cloth. Measurements never use the result."""
    median = max(float(np.median(picture[::8, ::8].max(axis=2))) / 255, 0.01)
    if median >= _DARK:
        return picture
    gamma = max(np.log(_DARK) / np.log(median), _STRONGEST_LIFT)
    return cv2.LUT(picture, np.rint(np.linspace(0, 1, 256) ** gamma * 255).astype(np.uint8))
