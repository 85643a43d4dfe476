"""Hough edges: how many straight sides of the target's outline can be seen as lines.

The idea is from Stevens and Cuthill (2006), whose targets were triangles. The definition is ours.
"""

from collections.abc import Iterator
from typing import NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from phenolens.errors import LimitError

Points = NDArray[np.float64]

_STRAIGHT_PX = 2
_SHORTEST_SIDE_PX = 12
_MOST_SIDES = 5000
_BLUR_SIGMA = 1.5
_SLOPES = (1, 2)  # Canny's two thresholds, in grey levels a pixel
_GRADIENT_GAIN = 64
_SEARCH_PX = 4
_LINE_WIDTH_PX = 3
_TILTS = np.linspace(-1, 1, 9)
_LEAST_ALIGNMENT = np.cos(np.radians(22.5))
_LEAST_COVER = 0.5


class Sides(NamedTuple):
    """Counts of an outline's straight sides."""

    found: int
    total: int


def hough_edges(grey: NDArray[np.uint8], target: NDArray[np.bool_]) -> Sides:
    """Count the sides near which one straight line of edges runs for half their length."""
    sides = list(_straight_sides(target))
    if len(sides) > _MOST_SIDES:
        raise LimitError(f"the outline has over {_MOST_SIDES:,} sides. Smooth the mask.")
    smooth = cv2.GaussianBlur(grey.astype(np.float32), (0, 0), _BLUR_SIGMA)
    dx, dy = (
        cv2.Sobel(smooth, -1, *order, scale=_GRADIENT_GAIN / 8).round().astype(np.int16)
        for order in ((1, 0), (0, 1))
    )
    edges = cv2.Canny(dx, dy, *(slope * _GRADIENT_GAIN for slope in _SLOPES), L2gradient=True)
    found = 0
    for ends in sides:
        corner = (ends.min(axis=0) - _SEARCH_PX).clip(min=0).astype(int)
        right, bottom = ends.max(axis=0).astype(int) + _SEARCH_PX + 1
        area = np.s_[corner[1] : bottom, corner[0] : right]
        y, x = np.nonzero(edges[area])
        gradients = np.column_stack([dx[area][y, x], dy[area][y, x]]).astype(float)
        found += _best_cover(ends, np.column_stack([x, y]) + corner, gradients) >= _LEAST_COVER
    return Sides(found, len(sides))


def _straight_sides(target: NDArray[np.bool_]) -> Iterator[Points]:
    """Yield the two ends of each, leaving out those where the image cuts the target off."""
    contours, _ = cv2.findContours(target.view(np.uint8), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_NONE)
    last = np.subtract(target.shape[::-1], 1)
    for contour in (contour for contour in contours if len(contour) > _SHORTEST_SIDE_PX):
        corners = cv2.approxPolyDP(contour, _STRAIGHT_PX, closed=True)[:, 0].astype(float)
        for ends in np.stack([corners, np.roll(corners, -1, axis=0)], axis=1):
            on_border = (ends == 0).all(axis=0).any() or (ends == last).all(axis=0).any()
            if np.hypot(*(ends[1] - ends[0])) >= _SHORTEST_SIDE_PX and not on_border:
                yield ends


def _best_cover(ends: Points, places: Points, gradients: Points) -> float:
    """Let edges vote for the lines near a side, and give the share of it that the winner covers."""
    run = ends[1] - ends[0]
    length = np.hypot(*run)
    normal = np.array([-run[1], run[0]]) / length
    along, off = (places - ends[0]) @ run / length**2, (places - ends[0]) @ normal
    aligned = np.abs(gradients @ normal) >= _LEAST_ALIGNMENT * np.hypot(*gradients.T)
    voters = aligned & (along >= 0) & (along <= 1) & (np.abs(off) <= _SEARCH_PX)
    # A line is its offset at the side's middle, and how far its ends tilt from there.
    offsets = off[voters] - np.outer(_TILTS * _SEARCH_PX, along[voters] - 0.5)
    lines = np.arange(-_SEARCH_PX, _SEARCH_PX + 0.1, 0.5)[:, None, None]
    votes = np.abs(offsets - lines) <= _LINE_WIDTH_PX / 2
    winner = votes.reshape(len(lines) * len(_TILTS), -1)[votes.sum(axis=2).argmax()]
    steps = np.abs(run).max()  # a digital line has one pixel for each step along its longer axis
    return len(np.unique(np.rint(along[voters][winner] * steps))) / (float(steps) + 1)
