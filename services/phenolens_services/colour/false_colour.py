"""A picture of what people cannot see: green, blue and UV, shown as red, green and blue."""

import cv2
import numpy as np
from numpy.typing import NDArray

from phenolens_services.io.photos import Pixels
from phenolens_services.io.photos.rendering import encode_srgb
from phenolens_services.io.photos.response import Response
from phenolens_services.io.resizing import resize, scaled, size_of

_LONG_SIDE = 640


def false_colour(visible: Response, uv: Response) -> Pixels:
    """Show an aligned pair, with the brightest things in the scene as white. It is for the eye."""
    full = size_of(visible.codes)
    size = scaled(full, 1 / max(round(max(full) / _LONG_SIDE), 1))
    return cv2.merge(
        [_shown(visible, "G", size), _shown(visible, "B", size), _shown(uv, "R", size)]
    )


def _shown(response: Response, channel: str, size: tuple[int, int]) -> NDArray[np.uint8]:
    index = max(response.channels.find(channel), 0)
    plane = resize(cv2.extractChannel(response.codes, index), size)
    black, white = response.levels.black[index], np.quantile(plane[::4, ::4], 0.995)
    levels = cv2.convertScaleAbs(
        cv2.subtract(plane, black), alpha=255 / max(float(white) - black, 1)
    )
    if not response.raw:
        return levels
    return cv2.LUT(levels, np.rint(encode_srgb(np.linspace(0, 1, 256)) * 255).astype(np.uint8))
