"""Colour as the camera rendered it, with no calibration."""

import cv2
import numpy as np
from numpy.typing import NDArray

from phenolens.results import Colour
from phenolens_services.io.photos import Photo

_MOST_PIXELS = 250_000
_XYZ_OF_LINEAR_SRGB = np.array(  # IEC 61966-2-1
    [[0.4124, 0.3576, 0.1805], [0.2126, 0.7152, 0.0722], [0.0193, 0.1192, 0.9505]], np.float32
)
_LAB_OF_COMPRESSED_XYZ = np.array([[0, 116, 0], [500, -500, 0], [0, 200, -200]], np.float32)


def summarise_colour(photo: Photo, mask: NDArray[np.uint8]) -> Colour | None:
    """Summarise the pixels under a full-size mask, or give None if it covers none.

    A large region is sampled evenly. The file's full bit depth is used.
    """
    rows, columns = photo.pixels.shape[:2]
    inside = cv2.resize(mask, (columns, rows), interpolation=cv2.INTER_NEAREST_EXACT) > 0
    places = np.flatnonzero(inside if photo.opaque is None else inside & photo.opaque)
    if not places.size:
        return None
    if places.size > _MOST_PIXELS:
        places = places[np.linspace(0, places.size - 1, _MOST_PIXELS).astype(np.intp)]
    codes = np.ascontiguousarray(photo.pixels.reshape(-1, 3).take(places, axis=0).T)
    white = np.iinfo(codes.dtype).max
    lab = _lab_of(_linear_light(white).take(codes))
    return Colour(
        srgb_mean=tuple(codes.mean(axis=1) * 255 / white),
        lab_mean=tuple(lab.mean(axis=1, dtype=np.float64)),
        lab_sd=tuple(lab.std(axis=1, dtype=np.float64)),
    )


def _linear_light(white: int) -> NDArray[np.float32]:
    encoded = np.linspace(0, 1, white + 1, dtype=np.float32)
    return np.where(encoded <= 0.04045, encoded / 12.92, ((encoded + 0.055) / 1.055) ** 2.4)


def _lab_of(linear: NDArray[np.float32]) -> NDArray[np.float32]:
    """Convert 3 x N. OpenCV interpolates this from a coarse table, and scikit-image is slow."""
    xyz = (_XYZ_OF_LINEAR_SRGB / _XYZ_OF_LINEAR_SRGB.sum(axis=1, keepdims=True)) @ linear
    compressed = np.where(xyz > (6 / 29) ** 3, np.cbrt(xyz), xyz * (29 / 6) ** 2 / 3 + 4 / 29)
    return _LAB_OF_COMPRESSED_XYZ @ (compressed - 4 / 29)
