"""The two ways in which He et al. (2023) turn a point into a body region."""

from typing import NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from phenolens_services.io.letterbox import Letterbox
from phenolens_services.io.resizing import size_of

_BOX_PX = 20
_HEAT_LEVEL = 0.9
_PAPERS_SIGMA = 2 / 62  # of the photo's long side


class Region(NamedTuple):
    """Part of a grid that covers the photo at any scale."""

    area: tuple[slice, slice]
    weights: NDArray[np.float32]
    """How much of each pixel in the area belongs, from 0 to 1."""


def box_region(
    point: NDArray[np.float64], photo_size: tuple[int, int], grid: tuple[int, int]
) -> Region:
    """Give Bbox-20: a square of 20 of the photo's own pixels around a point in it."""
    ends = (point + 0.5 + np.array([[-0.5], [0.5]]) * _BOX_PX) * grid / photo_size
    area = _area(ends, grid)
    down, across = (
        np.diff(np.arange(span.start, span.stop + 1).clip(*limits))
        for span, limits in zip(area, ends.T[::-1], strict=True)
    )
    return Region(area, np.outer(down, across).astype(np.float32))


def heat_region(
    heatmap: NDArray[np.float32], sigma: float, box: Letterbox, grid: tuple[int, int]
) -> Region:
    """Give Heatmap-90: where a map is over 90% of its peak, once it is as wide as the paper's.

    `sigma` is the width, in cells, of the Gaussians that the model learnt. Blurring its map gives
    the one that it would have learnt from wider ones, since it predicts their average.
    """
    cells_per_px = heatmap.shape[1] / box.input_size[0] * box.inner[0] / box.photo_size[0]
    papers = _PAPERS_SIGMA * max(box.photo_size) * cells_per_px
    if (blur := max(papers**2 - sigma**2, 0) ** 0.5) > 0.3:
        heatmap = cv2.GaussianBlur(heatmap, (0, 0), blur, borderType=cv2.BORDER_CONSTANT)
    level = _HEAT_LEVEL * heatmap.max()
    left, top, width, height = cv2.boundingRect((heatmap >= level).view(np.uint8))

    # In these coordinates whole numbers are the edges of cells, and of the grid's pixels.
    stretch = np.divide(box.input_size, size_of(heatmap)) / box.inner * grid
    origin = -box.corner / box.inner * grid
    hot = np.array([(left - 1, top - 1), (left + width + 1, top + height + 1)])
    area = _area(hot * stretch + origin, grid)
    rows, columns = (
        ((np.mgrid[area][axis] + 0.5 - origin[1 - axis]) / stretch[1 - axis] - 0.5).astype("f4")
        for axis in (0, 1)
    )
    heat = cv2.remap(heatmap, columns, rows, cv2.INTER_CUBIC)
    return Region(area, (heat >= _HEAT_LEVEL * heat.max()).astype(np.float32))


def ideal_heat_region(
    point: NDArray[np.float64], photo_size: tuple[int, int], grid: tuple[int, int]
) -> Region:
    """Give the Heatmap-90 of the paper's Gaussian around a labelled point: a disc."""
    radius = _PAPERS_SIGMA * max(grid) * np.sqrt(-2 * np.log(_HEAT_LEVEL))
    centre = (point + 0.5) * grid / photo_size
    area = _area(np.array([centre - radius, centre + radius]), grid)
    rows, columns = np.mgrid[area] + 0.5
    inside = np.hypot(columns - centre[0], rows - centre[1]) <= radius
    return Region(area, inside.astype(np.float32))


def _area(corners: NDArray[np.float64], grid: tuple[int, int]) -> tuple[slice, slice]:
    """Give the pixels that a rectangle touches: at least one, and none off the grid."""
    low = np.floor(corners[0]).clip(0, np.subtract(grid, 1)).astype(int)
    high = np.ceil(corners[1]).clip(low + 1, grid).astype(int)
    return slice(low[1], high[1]), slice(low[0], high[0])
