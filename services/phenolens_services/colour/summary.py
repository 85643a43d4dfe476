"""Colour as the camera rendered it, with no calibration."""

import numpy as np
from numpy.typing import NDArray

from phenolens.results import Colour
from phenolens_services.io.photos import Photo
from phenolens_services.io.photos.rendering import XYZ_OF_LINEAR_SRGB, decode_srgb

_MOST_PIXELS = 250_000
_LAB_OF_COMPRESSED_XYZ = np.array([[0, 116, 0], [500, -500, 0], [0, 200, -200]], np.float32)


def summarise_colour(photo: Photo, mask: NDArray[np.uint8]) -> Colour | None:
    """Summarise the pixels under a mask of their own size, or give None if it covers none.

    A large region is sampled evenly. The file's full bit depth is used.
    """
    inside = mask > 0
    places = np.flatnonzero(inside if photo.opaque is None else inside & photo.opaque)
    if not places.size:
        return None
    if places.size > _MOST_PIXELS:
        places = places[np.linspace(0, places.size - 1, _MOST_PIXELS).astype(np.intp)]
    codes = np.ascontiguousarray(photo.pixels.reshape(-1, 3).take(places, axis=0).T)
    white = np.iinfo(codes.dtype).max
    lab = _lab_of(decode_srgb(np.linspace(0, 1, white + 1, dtype=np.float32)).take(codes))
    return Colour(
        srgb_mean=tuple(codes.mean(axis=1) * 255 / white),
        lab_mean=tuple(lab.mean(axis=1, dtype=np.float64)),
        lab_sd=tuple(lab.std(axis=1, dtype=np.float64)),
    )


def _lab_of(linear: NDArray[np.float32]) -> NDArray[np.float32]:
    """Convert 3 x N. OpenCV interpolates this from a coarse table, and scikit-image is slow."""
    xyz = (XYZ_OF_LINEAR_SRGB / XYZ_OF_LINEAR_SRGB.sum(axis=1, keepdims=True)) @ linear
    compressed = np.where(xyz > (6 / 29) ** 3, np.cbrt(xyz), xyz * (29 / 6) ** 2 / 3 + 4 / 29)
    return _LAB_OF_COMPRESSED_XYZ @ (compressed - 4 / 29)
