"""An imaginary camera's RAW files."""

import io
from dataclasses import dataclass

import cv2
import numpy as np
import tifffile
from numpy.typing import NDArray

from phenolens_services.io.photos.rendering import XYZ_OF_LINEAR_SRGB
from phenolens_services.io.resizing import size_of

BLACK, WHITE = 512, 15_500

_BAYER = (0, 1, 1, 2)
_READ_NOISE = 3.0  # codes
_ELECTRONS_A_CODE = 2.0
_DENOMINATOR = 10_000


@dataclass(frozen=True, kw_only=True)
class Exposure:
    """How a photo is taken."""

    gains: tuple[float, float, float]
    """What a perfect white gives in red, green and blue, as shares of the sensor's range."""
    shift_px: tuple[float, float] = (0, 0)
    zoom: float = 1
    """About the centre: a lens focuses UV elsewhere than visible light."""
    flare: float = 0.004
    """Stray light, as a reflectance."""
    seed: int = 0
    orientation: int = 1


def photograph(
    scene: NDArray[np.float32],
    exposure: Exposure,
    channels_of_srgb: NDArray[np.float64] | None = None,
) -> bytes:
    """Make a DNG, with shot and read noise, of reflectance in the camera's three channels."""
    size = size_of(scene)
    warp = cv2.getRotationMatrix2D(np.subtract(size, 1) / 2, 0, exposure.zoom)
    warp[:, 2] += exposure.shift_px
    scene = cv2.warpAffine(scene, warp, size, borderMode=cv2.BORDER_REPLICATE)
    signal = np.empty(scene.shape[:2], np.float32)
    for (row, column), channel in zip(np.ndindex(2, 2), _BAYER, strict=True):
        gain = exposure.gains[channel] * (WHITE - BLACK)
        signal[row::2, column::2] = (scene[row::2, column::2, channel] + exposure.flare) * gain
    noise = np.random.default_rng(exposure.seed).standard_normal(signal.shape, np.float32)
    signal += noise * np.sqrt(signal.clip(0) / _ELECTRONS_A_CODE + _READ_NOISE**2)
    mosaic = np.rint(signal + BLACK).clip(0, WHITE).astype(np.uint16)

    neutral = np.divide(exposure.gains, max(exposure.gains))
    mixing = np.eye(3) if channels_of_srgb is None else channels_of_srgb
    channels_of_xyz = neutral[:, None] * mixing @ np.linalg.inv(XYZ_OF_LINEAR_SRGB)
    tags = [
        ("Orientation", "H", 1, exposure.orientation),
        ("CFARepeatPatternDim", "H", 2, (2, 2)),
        ("CFAPattern", "B", 4, _BAYER),
        ("DNGVersion", "B", 4, (1, 4, 0, 0)),
        ("UniqueCameraModel", "s", 0, "Phenolens sample"),
        ("BlackLevel", "H", 1, BLACK),
        ("WhiteLevel", "H", 1, WHITE),
        ("ColorMatrix1", "2i", 9, _fractions(channels_of_xyz)),
        ("AsShotNeutral", "2I", 3, _fractions(neutral)),
        ("CalibrationIlluminant1", "H", 1, 21),  # D65
    ]
    file = io.BytesIO()
    tifffile.imwrite(file, mosaic, photometric="cfa", extratags=tags, metadata=None)
    return file.getvalue()


def _fractions(values: NDArray[np.float64]) -> list[int]:
    return [part for value in values.flat for part in (round(value * _DENOMINATOR), _DENOMINATOR)]
