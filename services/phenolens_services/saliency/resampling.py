"""The pyramid, the resizing and the fading of borders, each as in Pike's code."""

from functools import lru_cache

import cv2
import numpy as np
from numpy.typing import NDArray

Field = NDArray[np.float32]
"""Rows x columns, or several of them."""

TOP_LEVEL = 8
_TAPS = np.array([1, 5, 10, 10, 5, 1], np.float32) / 32
_UNSHRINKABLE_SIDE = 10


def depth(shape: tuple[int, ...]) -> int:
    """Give the coarsest level that a pyramid reaches. Level 0 is the image."""
    sides = (min(shape) >> level for level in range(TOP_LEVEL))
    return sum(side > _UNSHRINKABLE_SIDE for side in sides)


def pyramid(plane: Field) -> list[Field]:
    """Give a plane's levels, up to its `depth`. Each has half the rows and columns of the last."""
    levels = [plane]
    for _ in range(depth(plane.shape)):
        rows, columns = levels[-1].shape
        sums = cv2.sepFilter2D(
            levels[-1], -1, _TAPS, _TAPS, anchor=(2, 2), borderType=cv2.BORDER_CONSTANT
        )
        level = sums[: rows - 1 : 2, : columns - 1 : 2] / _share_inside(columns)
        level /= _share_inside(rows)[:, None]
        levels.append(level)
    return levels


def resize_cubic(field: Field, shape: tuple[int, ...]) -> Field:
    """Resize by cubic convolution with mirrored borders, which may overshoot."""
    rows, columns = field.shape[-2:]
    return _cubic_weights(rows, shape[0]) @ (field @ _cubic_weights(columns, shape[1]).T)


def fade(field: Field, border: int) -> Field:
    """Scale the outer rows and columns down towards the edge."""
    border = min(border, min(field.shape[-2:]) // 2)
    rows, columns = field.shape[-2:]
    return field * _ramp(rows, border)[:, None] * _ramp(columns, border)


@lru_cache(maxsize=64)
def _ramp(length: int, border: int) -> Field:
    steps = np.arange(1, length + 1, dtype=np.float32)
    return np.minimum(steps, steps[::-1]).clip(max=border + 1) / np.float32(border + 1)


@lru_cache(maxsize=64)
def _share_inside(length: int) -> Field:
    """Give the weight of the taps that fall inside the image, at each sample that is kept."""
    return np.convolve(np.ones(length, np.float32), _TAPS)[3 : length + 2 : 2].astype(np.float32)


@lru_cache(maxsize=64)
def _cubic_weights(old: int, new: int) -> Field:
    """Give the matrix, new x old, that resizes one axis. Shrinking widens the kernel."""
    width = max(old / new, 1)
    centres = (np.arange(new)[:, None] + 0.5) * old / new - 0.5
    taps = np.floor(centres - 2 * width) + np.arange(np.ceil(4 * width) + 2)
    x = np.abs(taps - centres) / width
    near, far = (1.5 * x - 2.5) * x**2 + 1, ((2.5 - 0.5 * x) * x - 4) * x + 2
    kernel = np.select([x <= 1, x < 2], [near, far])
    wrapped = taps.astype(int) % (2 * old)
    mirrored = np.minimum(wrapped, 2 * old - 1 - wrapped)
    weights = np.zeros((new, old))
    np.add.at(weights, (np.arange(new)[:, None], mirrored), kernel / kernel.sum(1, keepdims=True))
    return weights.astype(np.float32)
