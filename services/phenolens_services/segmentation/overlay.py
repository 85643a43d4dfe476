"""Pictures for checking a mask by eye."""

import cv2
import numpy as np
from numpy.typing import NDArray

from phenolens_services.io.photos import Pixels
from phenolens_services.segmentation.masks import resize, size_of

_LONG_SIDE = 900
_COLOURS = ((0, 229, 255), (255, 64, 160), (255, 214, 0), (118, 255, 3), (255, 128, 32))


def draw_overlay(picture: Pixels, mask: NDArray[np.uint8]) -> Pixels:
    """Outline each class of a mask on a small copy of its picture."""
    scale = _LONG_SIDE / max(size_of(picture))
    size = (max(round(picture.shape[1] * scale), 1), max(round(picture.shape[0] * scale), 1))
    overlay = resize(picture, size)
    classes = cv2.resize(mask, size, interpolation=cv2.INTER_NEAREST_EXACT)
    for label in range(1, int(classes.max()) + 1):
        region = (classes == label).view(np.uint8)
        contours, _ = cv2.findContours(region, cv2.RETR_LIST, cv2.CHAIN_APPROX_SIMPLE)
        colour = _COLOURS[(label - 1) % len(_COLOURS)]
        cv2.drawContours(overlay, contours, -1, colour, 2, cv2.LINE_AA)
    return overlay
