"""What is left of a scene's detail at an animal's acuity: AcuityView (Caves and Johnsen 2018).

Contrast at f cycles per degree is multiplied by exp(-3.56 (f / acuity)²), which is a Gaussian
blur. Unlike AcuityView, this takes any size of image, mirrors it at its edges where AcuityView
wraps it round, and never rescales the result.
"""

import math

import cv2
import numpy as np
import scipy
from numpy.typing import NDArray

from phenolens.errors import InputError

Image = NDArray[np.float32]

_SIGMA_IN_CYCLES = math.sqrt(3.56 / 2) / math.pi
# A narrower kernel is too coarsely sampled to be Gaussian; a wider one is slower than a transform.
_KERNEL_SIGMAS_PX = (1, 10)


def degrees_per_px(*, mm_per_px: float, distance_mm: float) -> float:
    """Give the angle that a pixel subtends for a viewer who faces it from a distance."""
    _require_positive(mm_per_px=mm_per_px, distance_mm=distance_mm)
    return math.degrees(2 * math.atan(mm_per_px / (2 * distance_mm)))


def blur(image: Image, *, degrees_per_px: float, cycles_per_degree: float) -> Image:
    """Blur a linear image, height x width x channels, for an eye of this acuity.

    A NaN stays NaN, and adds nothing to its neighbours.
    """
    _require_positive(degrees_per_px=degrees_per_px, cycles_per_degree=cycles_per_degree)
    sigma_px = _SIGMA_IN_CYCLES / (cycles_per_degree * degrees_per_px)
    missing = np.isnan(image)
    if not missing.any():
        return _gaussian(image, sigma_px)
    sums = _gaussian(np.where(missing, np.float32(0), image), sigma_px)
    weights = _gaussian((~missing).astype(np.float32), sigma_px)
    return np.divide(sums, weights, out=np.full_like(sums, np.nan), where=~missing)


def _gaussian(image: Image, sigma_px: float) -> Image:
    if _KERNEL_SIGMAS_PX[0] <= sigma_px <= _KERNEL_SIGMAS_PX[1]:
        blurred = cv2.GaussianBlur(image, (0, 0), sigma_px, borderType=cv2.BORDER_REFLECT)
        return blurred.reshape(image.shape)
    rows, columns = (
        np.exp(-0.5 * (np.pi * sigma_px * np.arange(size) / size) ** 2) for size in image.shape[:2]
    )
    transfer = np.outer(rows, columns)
    transfer[transfer < 1e-12] = 0  # subnormal numbers are slow
    cosines = scipy.fft.dctn(image, axes=(0, 1))
    cosines *= transfer.astype(np.float32)[..., None]
    return scipy.fft.idctn(cosines, axes=(0, 1), overwrite_x=True)


def _require_positive(**values: float) -> None:
    for name, value in values.items():
        if not 0 < value < math.inf:
            raise InputError(f"{name} is {value}. Give a number above zero.")
