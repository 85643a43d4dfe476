"""Granularity: how a region's contrast is shared among octaves of size. The filters are ours."""

import math

import cv2
import numpy as np
from numpy.typing import NDArray

from phenolens_services.vision import acuity

_FINEST_PERIOD_PX = 2
_ROUNDING = 1e-6  # of the region's greatest value


def band_wavelengths_px(bands: int) -> list[float]:
    """Give the wavelength that each band passes best."""
    # A blur keeps exp(-3.56 (period / wavelength)²), and a band is the difference of two.
    peak = math.sqrt(3 * 3.56 / math.log(4))
    return [round(peak * _FINEST_PERIOD_PX * 2**band, 1) for band in range(bands)]


def band_energies(image: NDArray[np.float32], region: NDArray[np.bool_], bands: int) -> list[float]:
    """Give the standard deviation of each band within a region, from the finest.

    Only the region's own pixels are blurred, so its outline adds nothing to its pattern.
    """
    left, top, width, height = cv2.boundingRect(region.view(np.uint8))
    area = np.s_[top : top + height, left : left + width]
    inside = region[area]
    values = image[area][inside]
    alone = np.where(inside, image[area] - values.mean(), np.float32(np.nan))[..., None]

    def blurred(octave: int) -> NDArray[np.float32]:
        cycles = 1 / (_FINEST_PERIOD_PX * 2**octave)
        return acuity.blur(alone, degrees_per_px=1, cycles_per_degree=cycles)[..., 0][inside]

    energies, finer = [], blurred(0)
    for octave in range(1, bands + 1):
        coarser = blurred(octave)
        energy = float((finer - coarser).std(dtype=float))
        energies.append(energy if energy > _ROUNDING * values.max() else 0.0)
        finer = coarser
    return energies
