"""A photo in memory, before and after it is made upright and converted to sRGB."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Literal

import cv2
import numpy as np
from numpy.typing import NDArray

from phenolens.errors import LimitError
from phenolens.options import Orientation
from phenolens_services.io.photos.rendering import Sensor
from phenolens_services.io.photos.response import Response

Pixels = NDArray[np.uint8]
"""8-bit sRGB, height x width x 3."""

ColourMode = Literal["gray", "rgb", "cmyk"]

_DETAIL_SIDE = 2000


@dataclass(frozen=True, kw_only=True)
class ReadOptions:
    """How much of a photo is needed, and how much is allowed."""

    long_side: int | None = None
    """Halve the photo for as long as its long side stays at least this; None keeps its size."""
    orientation: Orientation | int = "exif"
    """A number is an EXIF orientation to use in place of the file's."""
    max_megapixels: int = 250
    detail: bool = False
    response: bool = False
    """Whether to fill these fields of the `Photo`."""

    def reduction(self, width: int, height: int) -> int:
        """Give the power of two by which to shrink a photo, or refuse it as too large."""
        if width * height > self.max_megapixels * 1e6:
            raise LimitError(
                f"{width} x {height} pixels is over the limit of {self.max_megapixels} "
                "megapixels. Reduce the photo, or raise PHENOLENS_MAX_MEGAPIXELS."
            )
        spare = max(width, height) // self.long_side if self.long_side else 1
        return 1 << max(spare.bit_length() - 1, 0)

    def finest_reduction(self, width: int, height: int) -> int:
        """Give the most that a decoder may shrink a photo: ticks and clipping need more pixels."""
        if self.long_side and (self.detail or self.response):
            return replace(self, long_side=max(self.long_side, _DETAIL_SIDE)).reduction(
                width, height
            )
        return self.reduction(width, height)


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
    sensor: Sensor | None = None
    """What the samples mean, if they are a RAW file's."""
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
    orientation: int = 1
    """The EXIF orientation that made it upright."""
    detail: NDArray[np.uint8] | None = None
    """In grey, and at least as large as `pixels`: for reading a ruler."""
    response: Response | None = None
    """For calibrated colour."""
    uv: "Photo | None" = None
    """The same scene in ultraviolet."""
    flags: tuple[str, ...] = ()

    @property
    def stored_size(self) -> tuple[int, int]:
        """Width and height before it was made upright."""
        return self.size[::-1] if self.orientation in range(5, 9) else self.size

    @cached_property
    def view(self) -> Pixels:
        """The photo as a viewer shows it: 8 bits, with white behind transparent pixels."""
        view = self.pixels
        if view.dtype != np.uint8:
            view = cv2.convertScaleAbs(view, alpha=1 / 257)
        return view if self.opaque is None else np.where(self.opaque[..., None], view, 255)
