"""From a sensor's channels to sRGB, with no adjustment that depends on the scene."""

from dataclasses import dataclass
from functools import cache
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from phenolens_services.io.photos.response import Levels

XYZ_OF_LINEAR_SRGB = np.array(  # IEC 61966-2-1
    [[0.4124, 0.3576, 0.1805], [0.2126, 0.7152, 0.0722], [0.0193, 0.1192, 0.9505]], np.float32
)
_WHITE = 65535


@dataclass(frozen=True, kw_only=True)
class Sensor:
    """What a RAW file says of its channels."""

    channels: str
    levels: Levels
    balance: NDArray[np.float64]
    """Each channel's gain; the least is 1."""
    srgb_of_channels: NDArray[np.float64]
    """3 x channels, to linear sRGB."""

    def render(self, codes: NDArray[np.uint16]) -> NDArray[np.uint16]:
        """Give 16-bit sRGB. Each step saturates, so that clipped highlights stay white."""
        black = np.array(self.levels.black)
        gains = self.balance * _WHITE / (self.levels.white - black)
        balanced = cv2.transform(codes, np.column_stack([np.diag(gains), -black * gains]))
        return _srgb_codes().take(cv2.transform(balanced, self.srgb_of_channels))


def encode_srgb(linear: NDArray[Any]) -> NDArray[Any]:
    """Apply sRGB's curve to light from 0 to 1."""
    linear = linear.clip(0, 1)
    return np.where(linear <= 0.0031308, 12.92 * linear, 1.055 * linear ** (1 / 2.4) - 0.055)


def decode_srgb(encoded: NDArray[Any]) -> NDArray[Any]:
    """Undo `encode_srgb`."""
    return np.where(encoded <= 0.04045, encoded / 12.92, ((encoded + 0.055) / 1.055) ** 2.4)


@cache
def _srgb_codes() -> NDArray[np.uint16]:
    return np.rint(encode_srgb(np.linspace(0, 1, _WHITE + 1)) * _WHITE).astype(np.uint16)
