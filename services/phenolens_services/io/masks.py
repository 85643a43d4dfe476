"""Masks of classes, as PNG."""

import cv2
import numpy as np
from numpy.typing import NDArray

_RUNS_OF_EQUAL_PIXELS = (
    *(cv2.IMWRITE_PNG_STRATEGY, cv2.IMWRITE_PNG_STRATEGY_RLE),
    *(cv2.IMWRITE_PNG_FILTER, cv2.IMWRITE_PNG_FILTER_NONE),
)


def encode_mask(mask: NDArray[np.uint8]) -> bytes:
    """Give an 8-bit grey PNG."""
    return cv2.imencode(".png", mask, _RUNS_OF_EQUAL_PIXELS)[1].tobytes()


def decode_mask(content: bytes) -> NDArray[np.uint8]:
    """Read what `encode_mask` wrote."""
    return cv2.imdecode(np.frombuffer(content, np.uint8), cv2.IMREAD_GRAYSCALE)
