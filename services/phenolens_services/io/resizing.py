"""The sizes and edges of pictures and fields."""

from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray


def size_of(array: NDArray[Any]) -> tuple[int, int]:
    """Give width and height."""
    return array.shape[1], array.shape[0]


def scaled(size: tuple[int, int], scale: float) -> tuple[int, int]:
    """Scale a size, to whole pixels and at least one."""
    return max(round(size[0] * scale), 1), max(round(size[1] * scale), 1)


def resize(array: NDArray[Any], size: tuple[int, int]) -> NDArray[Any]:
    """Stretch a picture or field to `size`, without aliasing. A binary mask becomes shares."""
    if array.dtype in (np.bool_, np.float64):
        array = array.astype(np.float32)
    width, height = size_of(array)
    if array.ndim == 3 and array.shape[2] > 4:  # more channels than OpenCV always takes
        return np.dstack([resize(channel, size) for channel in np.moveaxis(array, 2, 0)])
    if width >= 2 * size[0] and height >= 2 * size[1] and width * height > 1e6:
        # OpenCV averages by whole factors many times faster than by fractional ones.
        halved = cv2.resize(array, (width // 2, height // 2), interpolation=cv2.INTER_LINEAR)
        return resize(halved, size)
    shrinking = width >= 1.5 * size[0] or height >= 1.5 * size[1]
    if shrinking and (width < size[0] or height < size[1]):
        return resize(resize(array, (min(width, size[0]), min(height, size[1]))), size)
    return cv2.resize(array, size, interpolation=cv2.INTER_AREA if shrinking else cv2.INTER_LINEAR)


def border_of(array: NDArray[Any]) -> NDArray[Any]:
    """Give the pixels along all four edges."""
    return np.concatenate([array[0], array[-1], array[:, 0], array[:, -1]])
