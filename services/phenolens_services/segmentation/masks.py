"""Small operations on masks and maps, shared by the segmentation methods."""

from collections.abc import Iterator
from dataclasses import dataclass

import cv2
import numpy as np
from numpy.typing import NDArray

from phenolens_services.io.resizing import size_of

Binary = NDArray[np.bool_]
Field = NDArray[np.float32]
"""A number for each cell of a grid laid over a picture."""

Places = NDArray[np.float64]
"""N x (x, y), as shares of a picture's width and height, so that they fit it at any size."""

_PINHOLE = 0.0005  # of the background


@dataclass(frozen=True)
class Found:
    """What a segmentation method found."""

    mask: NDArray[np.uint8]
    """At the photo's full size. All zero if there is no specimen."""
    confidence: float | None = None


def depth_inside(mask: Binary) -> Field:
    """Give each pixel's distance from the mask's edge, or from the picture's."""
    return cv2.distanceTransform(np.pad(mask.view(np.uint8), 1), cv2.DIST_L2, 5)[1:-1, 1:-1]


def distance_from(mask: Binary) -> Field:
    """Give each pixel's distance from the mask."""
    return cv2.distanceTransform((~mask).view(np.uint8), cv2.DIST_L2, 5)


def parts_of(mask: Binary, *, min_area: float = 0) -> Iterator[Binary]:
    """Yield the connected parts of a mask."""
    _, labels, stats, _ = cv2.connectedComponentsWithStats(mask.view(np.uint8))
    for label in np.flatnonzero(stats[1:, cv2.CC_STAT_AREA] >= min_area) + 1:
        yield labels == label


def main_parts(mask: Binary, *, share: float = 0.03, weights: Field | None = None) -> Binary:
    """Drop each part whose area, or summed weight, is under `share` of the greatest."""
    _, labels = cv2.connectedComponents(mask.view(np.uint8))
    totals = np.bincount(labels.ravel(), None if weights is None else weights.ravel())
    totals[0] = 0
    return (totals > share * totals.max())[labels]


def without_specks(logits: Field) -> Field:
    """Clear the crumbs around a mask, and the pinholes in it."""
    mask = logits > 0
    tidy = ~main_parts(~main_parts(mask), share=_PINHOLE)
    # Faint pixels that hang on by a corner go too: resizing would leave them as parts.
    tidy = main_parts(cv2.medianBlur(tidy.view(np.uint8), 3).view(bool))
    return np.where(tidy, np.maximum(logits, 0.25), np.minimum(logits, -0.25))


def overlap(first: Binary, second: Binary) -> float:
    """Give the intersection over the union."""
    return int(np.count_nonzero(first & second)) / max(int(np.count_nonzero(first | second)), 1)


def bounds_of(mask: Binary) -> Places:
    """Give the top left and bottom right corners of the box around a mask."""
    left, top, width, height = cv2.boundingRect(mask.view(np.uint8))
    return np.array([(left, top), (left + width, top + height)]) / size_of(mask)


def cells_at(places: Places, size: tuple[int, int]) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
    """Give the rows and columns that places fall on, as an index into a grid of this size."""
    columns, rows = (places * size).astype(np.intp).clip(0, np.subtract(size, 1)).T
    return rows, columns


def spread_points(mask: Binary, count: int) -> Places:
    """Choose places deep inside a mask and far from each other, the deepest first."""
    depth = depth_inside(mask)
    rows, columns = np.nonzero(depth >= 0.35 * depth.max())
    cells, depths = np.column_stack([columns, rows]), depth[rows, columns]
    gaps = np.full(len(cells), float(min(mask.shape)))
    chosen = []
    for _ in range(count):
        chosen.append(cells[np.argmax(depths * gaps)])
        gaps = np.minimum(gaps, np.linalg.norm(cells - chosen[-1], axis=1))
    return (np.array(chosen) + 0.5) / size_of(mask)
