"""A photo in memory, before and after it is made upright and converted to sRGB."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal

import cv2
import numpy as np
from numpy.typing import NDArray

from phenolens.errors import LimitError
from phenolens.options import Orientation

Pixels = NDArray[np.uint8]
"""8-bit sRGB, height x width x 3."""

ColourMode = Literal["gray", "rgb", "cmyk"]


@dataclass(frozen=True, kw_only=True)
class ReadOptions:
    """How much of a photo is needed, and how much is allowed."""

    long_side: int | None = None
    """Halve the photo for as long as its long side stays at least this; None keeps its size."""
    orientation: Orientation = "exif"
    max_megapixels: int = 250

    def reduction(self, width: int, height: int) -> int:
        """Give the power of two by which to shrink a photo, or refuse it as too large."""
        if width * height > self.max_megapixels * 1e6:
            raise LimitError(
                f"{width} x {height} pixels is over the limit of {self.max_megapixels} "
                "megapixels. Reduce the photo, or raise PHENOLENS_MAX_MEGAPIXELS."
            )
        spare = max(width, height) // self.long_side if self.long_side else 1
        return 1 << max(spare.bit_length() - 1, 0)


@dataclass(frozen=True, kw_only=True)
class Stored:
    """What a decoder found in a file, in the file's own orientation and colour space."""

    samples: NDArray[Any]
    """uint8 or uint16, rows x columns x channels, perhaps already reduced."""
    size: tuple[int, int]
    """Width and height at full size."""
    mode: ColourMode = "rgb"
    alpha: NDArray[Any] | None = None
    orientation: int = 1
    icc_profile: bytes | None = None
    declared_space: str | None = None
    """The colour space that the file names apart from any profile."""
    flags: tuple[str, ...] = ()


@dataclass(frozen=True, kw_only=True)
class Photo:
    """An upright photo, encoded as sRGB. Its values are not reflectances."""

    name: str
    sha256: str
    """Of the file."""
    pixels: NDArray[Any]
    """uint8 or uint16, rows x columns x 3, perhaps smaller than `size`."""
    size: tuple[int, int]
    """Width and height at full size: the frame of all coordinates."""
    opaque: NDArray[np.bool_] | None = None
    """Which of `pixels` can be seen; None if all can."""
    colour_space: str
    flags: tuple[str, ...] = ()

    @cached_property
    def view(self) -> Pixels:
        """The photo as a viewer shows it: 8 bits, with white behind transparent pixels."""
        view = self.pixels
        if view.dtype != np.uint8:
            view = cv2.convertScaleAbs(view, alpha=1 / 257)
        return view if self.opaque is None else np.where(self.opaque[..., None], view, 255)
