"""SIFT correspondences: how often the background repeats a feature of the target.

Pike's definition is in a supplement that we lack, so this one is ours.
"""

from typing import NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from phenolens_services.io.resizing import resize, scaled, size_of

MOST_MEGAPIXELS = 4  # the scale space takes 250 bytes a pixel
_MOST_FEATURES = 30_000


class Correspondences(NamedTuple):
    """Counts of SIFT features."""

    matched: int
    """Those in the background that resemble at least one in the target."""
    in_target: int
    in_background: int
    reduction: int
    """The power of two by which a large scene was shrunk."""


def sift_correspondences(
    grey: NDArray[np.uint8], target: NDArray[np.bool_], *, distance: float
) -> Correspondences:
    """Count the features whose unit descriptors lie within `distance` of one of the target's."""
    reduction = 1
    while grey.size > MOST_MEGAPIXELS * 1e6 * reduction**2:
        reduction *= 2
    reduced = resize(grey, scaled(size_of(grey), 1 / reduction))
    finder = cv2.SIFT.create(_MOST_FEATURES, enable_precise_upscale=True)
    features, descriptors = finder.detectAndCompute(reduced, None)
    if not features:
        return Correspondences(0, 0, 0, reduction)
    places = (cv2.KeyPoint.convert(features) + 0.5) * reduction
    x, y = np.minimum(places.astype(int), np.subtract(size_of(target), 1)).T
    descriptors /= np.linalg.norm(descriptors, axis=1, keepdims=True).clip(min=1)
    own, others = descriptors[target[y, x]], descriptors[~target[y, x]]
    least_cosine = 1 - distance**2 / 2
    matched = sum(
        np.count_nonzero((part @ own.T >= least_cosine).any(axis=1))
        for part in np.array_split(others, 1 + len(others) // 512)
    )
    return Correspondences(int(matched), len(own), len(others), reduction)
