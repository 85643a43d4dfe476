"""A heat map over a picture."""

from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from phenolens_services.io.overlay import Overlay
from phenolens_services.io.photos import Pixels
from phenolens_services.io.resizing import resize, size_of

Extent = tuple[float, float, float, float]
"""Left, top, right and bottom, where (0, 0) is the picture's top left corner."""

_OPACITY = 0.65


def draw_heat(
    picture: Pixels,
    field: NDArray[Any],
    *,
    target: NDArray[np.bool_] | None = None,
    limits: tuple[float, float] | None = None,
    extent: Extent | None = None,
) -> Pixels:
    """Lay a field over a small grey copy of a picture: black is low, and pale yellow is high.

    Args:
        picture: What the field describes.
        field: Rows x columns, of any size. The picture shows through where it is NaN.
        target: A mask of the whole picture, to outline.
        limits: The values at the two ends of the colours. By default, the field's own.
        extent: The part of the picture that the field's cells cover. By default, all of it.
    """
    size = size_of(picture)
    overlay = Overlay(picture, size)
    zoom = np.tile(np.divide(size_of(overlay.pixels), size), 2)
    left, top, right, bottom = np.rint(zoom * (extent or (0, 0, *size))).astype(int).tolist()
    part = overlay.pixels[top : max(bottom, top + 1), left : max(right, left + 1)]

    known = np.isfinite(field)
    if known.any() and part.size:
        low, high = limits or (field[known].min(), field[known].max())
        shares = np.where(known, (field - low) / (high - low or 1), 0).clip(0, 1)
        cover = resize(known, size_of(part))
        levels = cv2.convertScaleAbs(
            resize(shares, size_of(part)) / np.maximum(cover, 1e-6), alpha=255
        )
        colours = cv2.applyColorMap(levels, cv2.COLORMAP_INFERNO)[..., ::-1]
        grey = cv2.cvtColor(part, cv2.COLOR_RGB2GRAY)[..., None]
        tinted = _OPACITY * colours + (1 - _OPACITY) * grey
        part[:] = np.where(cover[..., None] > 0.5, tinted.round(), part)
    return overlay.pixels if target is None else overlay.outline(target.view(np.uint8)).pixels
