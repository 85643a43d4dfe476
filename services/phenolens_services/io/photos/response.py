"""What a camera recorded, before any white balance or colour management."""

from dataclasses import dataclass
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

_BANDS = 256
_SURELY_CLIPPED = 0.98  # of the range
_LOWEST_PLATEAU = {"raw": 0.85, "rendered": 0.93}  # the same light
_FEWEST_IN_BAND = 16  # more than a sensor's hot pixels


@dataclass(frozen=True, kw_only=True)
class Levels:
    """The codes that stand for no light and for the most, in each channel."""

    black: tuple[float, ...]
    white: float

    def shares(self, codes: NDArray[Any]) -> NDArray[np.float32]:
        """Scale codes to run from 0 to 1. Noise below black stays negative, or means would rise."""
        black = np.array(self.black, np.float32)
        return (codes - black) / (np.float32(self.white) - black)


@dataclass(frozen=True, kw_only=True)
class Response:
    """An upright photo's own samples, averaged to the size of its `pixels`."""

    codes: NDArray[Any]
    """uint8 or uint16, rows x columns x channels."""
    levels: Levels
    clipped: NDArray[np.uint8]
    """The same shape: how much of each was clipped before averaging, from 0 to 255."""
    channels: str
    """A letter for each, such as `RGB`; `Y` is a grey photo's."""
    raw: bool
    """Whether the codes are a sensor's, and so proportional to light."""


def find_clipped(codes: NDArray[Any], levels: Levels, *, raw: bool) -> NDArray[np.uint8]:
    """Mark with 255 the samples at the top of the range, or on a plateau just under it."""
    some_rows = np.ascontiguousarray(codes[::7])
    lowest = _LOWEST_PLATEAU["raw" if raw else "rendered"]
    ceilings = [_ceiling(some_rows, index, levels, lowest) for index in range(codes.shape[2])]
    # NumPy broadcasts along whole rows many times faster than along three channels.
    row = np.tile(np.ceil(ceilings).astype(codes.dtype), codes.shape[1])
    marks = (codes.reshape(len(codes), -1) >= row).view(np.uint8)
    return np.multiply(marks, 255, out=marks).reshape(codes.shape)


def _ceiling(codes: NDArray[Any], channel: int, levels: Levels, lowest: float) -> float:
    """Give the lowest clipped code. Many cameras and converters stop short of the stated white."""
    black, span = levels.black[channel], levels.white + 1 - levels.black[channel]
    counts = cv2.calcHist([codes], [channel], None, [_BANDS], [black, black + span]).ravel()
    share = _SURELY_CLIPPED
    top = np.flatnonzero(counts >= _FEWEST_IN_BAND).max(initial=0)
    if top >= lowest * _BANDS:
        # Noise thins out towards the brightest value, and clipping piles up against it.
        peak = top - 1 + counts[top - 1 : top + 1].argmax()
        if counts[peak] > 3 * counts[peak - 2]:
            share = min((peak - 1) / _BANDS, share)
    return black + share * span
