"""From a trained network's logits to a mask."""

import cv2
import numpy as np
from numpy.typing import NDArray

from phenolens_services.io.letterbox import Letterbox
from phenolens_services.io.resizing import size_of
from phenolens_services.segmentation.masks import Field, Found, bounds_of, main_parts, overlap
from phenolens_services.segmentation.window import Window

_SURE = 2.0  # logits


def decode_logits(logits: Field, box: Letterbox) -> Found:
    """Give the full-size mask of classes x rows x columns of logits, background first."""
    classes = np.stack([box.crop(plane) for plane in logits[1:]])
    odds = np.logaddexp.reduce(classes, axis=0) - box.crop(logits[0])
    specimen = main_parts(odds > 0, share=0.01)
    if not specimen.any():
        return Found(np.zeros(box.photo_size[::-1], np.uint8))
    odds = np.where(specimen, odds, -np.abs(odds))

    window = Window.around(bounds_of(specimen), size_of(odds), margin=0)
    mask = window.paste(window.turn(window.part_of(odds)), box.photo_size)
    if len(classes) > 1:
        _divide(mask, classes, window, box.photo_size)
    return Found(mask, overlap(odds > _SURE, odds > -_SURE))


def _divide(mask: NDArray[np.uint8], classes: Field, window: Window, size: tuple[int, int]) -> None:
    """Give each pixel of the specimen its class, with borders as smooth as the outline."""
    area = window.scaled_to(size)
    region = mask[area]
    levels = np.clip((classes - classes.max(axis=0)) * 16 + 255, 0, 255).astype(np.uint8)
    best, labels = np.zeros_like(region), np.ones_like(region)
    for label, plane in enumerate(levels, 1):
        level = cv2.resize(window.part_of(plane), size_of(region))
        labels = cv2.max(labels, (level > best).view(np.uint8) * np.uint8(label))
        best = cv2.max(best, level)
    region *= labels
