"""Cutting a specimen out of its photo, so that its place and its backdrop do not count."""

import cv2
import numpy as np
from numpy.typing import NDArray

from phenolens_services.io.letterbox import edge_colour
from phenolens_services.io.photos import Pixels
from phenolens_services.io.resizing import border_of, resize, scaled, size_of

BACKDROP = 128
"""The grey that replaces everything but the specimen."""

_MASK_SIDE = 192
_CROP_SIDE = 512
_CONTRAST = 22  # in CIELAB units: more than a soft shadow or uneven light gives
_PLAIN_EDGE = 0.85  # of the photo's edge; a tight frame touches the specimen
_ALONE = 0.97  # of all that stands out
_SMALLEST = 0.05  # of the photo
_SOLID = 0.6  # of the specimen's convex hull
_RIM = 0.015  # of the specimen's length: keeps a pale fringe that the mask missed


def plain_mask(picture: Pixels) -> NDArray[np.uint8] | None:
    """Give a small mask of the one solid object on a plain backdrop; None for any other scene."""
    size = size_of(picture)
    small = resize(picture, scaled(size, min(_MASK_SIDE / max(size), 1)))
    backdrop = _lab(np.array([[edge_colour(small)]], np.uint8))
    stands_out = (np.linalg.norm(_lab(small) - backdrop, axis=2) > _CONTRAST).view(np.uint8)
    edge = border_of(stands_out)
    outlines, _ = cv2.findContours(stands_out, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
    if 1 - edge.mean() < _PLAIN_EDGE or not outlines:
        return None
    mask = cv2.drawContours(
        np.zeros_like(stands_out), [max(outlines, key=cv2.contourArea)], 0, 1, cv2.FILLED
    )
    alone = (mask & stands_out).sum() >= _ALONE * stands_out.sum()
    mask = cv2.morphologyEx(mask, cv2.MORPH_OPEN, np.ones((3, 3), np.uint8))  # antennae, pins
    if not alone or mask.mean() < _SMALLEST:
        return None
    return mask if mask.sum() >= _SOLID * cv2.contourArea(_hull(mask)) else None


def crop_to_mask(picture: Pixels, mask: NDArray[np.uint8]) -> Pixels:
    """Give the box around a mask, on `BACKDROP`. The mask covers the picture, at any size."""
    zoom = np.divide(size_of(picture), size_of(mask))
    left, top, width, height = cv2.boundingRect(mask)
    rim = max(round(_RIM * max(width, height)), 1)
    first = np.maximum((left - rim, top - rim), 0)
    last = np.minimum((left + width + rim, top + height + rim), size_of(mask))
    content = _between(picture, np.floor(first * zoom), np.ceil(last * zoom))
    scale = min(_CROP_SIDE / max(size_of(content)), 1)
    content = resize(content, size := scaled(size_of(content), scale))

    outside = resize(_between(mask, first, last) > 0, size) == 0
    distance = cv2.distanceTransform(outside.view(np.uint8), cv2.DIST_L2, 5)
    kept = np.clip(1 + _RIM * max(size) - distance, 0, 1)[..., None]
    return np.rint(kept * content + (1 - kept) * BACKDROP).astype(np.uint8)


def _lab(picture: Pixels) -> NDArray[np.float32]:
    return cv2.cvtColor(picture / np.float32(255), cv2.COLOR_RGB2Lab)


def _hull(mask: NDArray[np.uint8]) -> NDArray[np.int32]:
    return cv2.convexHull(cv2.findNonZero(mask))


def _between(
    array: NDArray[np.uint8], first: NDArray[np.number], last: NDArray[np.number]
) -> NDArray[np.uint8]:
    return array[int(first[1]) : int(last[1]), int(first[0]) : int(last[0])]
