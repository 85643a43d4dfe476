"""A cube as an sRGB picture, to look at and to draw masks on."""

from typing import NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from phenolens_services.hsi.eyes import covered
from phenolens_services.io.cubes import Values
from phenolens_services.io.photos.rendering import XYZ_OF_LINEAR_SRGB, encode_srgb
from phenolens_services.vision.curves import GRID_NM, Floats

# The CIE 1931 observer as Wyman, Sloan and Shirley (2013) fit it. Each lobe is a height, a peak,
# and a width on either side of that.
_LOBES = (
    ((1.056, 599.8, 37.9, 31.0), (0.362, 442.0, 16.0, 26.7), (-0.065, 501.1, 20.4, 26.2)),
    ((0.821, 568.8, 46.9, 40.5), (0.286, 530.9, 16.3, 31.1)),
    ((1.217, 437.0, 11.8, 36.0), (0.681, 459.0, 26.0, 13.8)),
)
_LEAST_COVERAGE = 0.3
_WHITE_QUANTILE = 0.995
_LEVELS = 2**13  # of light: enough for every 8-bit code


class Primaries(NamedTuple):
    """Bands x red, green and blue, by which a flat spectrum is grey."""

    weights: Floats
    false_colour: bool


def primaries(wavelengths_nm: Floats) -> Primaries:
    """Give a person's view of rising bands or, if they miss it, their three thirds as colours."""
    xyz = np.array([sum(_lobe(*lobe) for lobe in lobes) for lobes in _LOBES])
    if covered(xyz, wavelengths_nm).min() < _LEAST_COVERAGE:
        count = len(wavelengths_nm)
        thirds = np.array([5, 3, 1]) / 6 * count
        near = np.abs(np.arange(count)[:, None] + 0.5 - thirds) <= max(count / 6, 0.5)
        return Primaries(near / near.sum(0), false_colour=True)
    # The end bands stand for what lies beyond them.
    lines = np.array([np.interp(GRID_NM, wavelengths_nm, b) for b in np.eye(len(wavelengths_nm))])
    weights = lines @ np.linalg.solve(XYZ_OF_LINEAR_SRGB, xyz).T
    return Primaries(weights / weights.sum(0), false_colour=False)


def render(linear: Values, *, calibrated: bool) -> NDArray[np.uint8]:
    """Encode 3 x rows x columns. An uncalibrated cube is balanced to grey and exposed to fit."""
    linear = np.fmax(linear, 0)
    if not calibrated:
        means = linear.mean((1, 2), keepdims=True)
        linear /= np.where(means > 0, means, 1)
        linear /= max(np.quantile(linear[1], _WHITE_QUANTILE), 1)
    codes = np.rint(encode_srgb(np.linspace(0, 1, _LEVELS + 1)) * 255).astype(np.uint8)
    levels = (cv2.multiply(plane, _LEVELS, dtype=cv2.CV_16U) for plane in linear)
    return cv2.merge([codes.take(level, mode="clip") for level in levels])


def _lobe(height: float, peak_nm: float, below_nm: float, above_nm: float) -> Floats:
    widths = np.where(peak_nm > GRID_NM, below_nm, above_nm)
    return height * np.exp(-0.5 * ((GRID_NM - peak_nm) / widths) ** 2)
