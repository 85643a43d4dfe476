"""The four classic baselines of He et al. (2021), doi:10.1101/2021.07.22.453339.

As in the paper, each runs on a smoothed picture of at most 618 pixels, and its result is closed,
then opened. The paper starts three of them from labelled body points. Without a prompt, they start
here from the deepest points of the thresholded mask.
"""

from collections.abc import Callable

import cv2
import numpy as np
from numpy.typing import NDArray

from phenolens_services.io.photos import Pixels
from phenolens_services.io.resizing import resize, scaled, size_of
from phenolens_services.segmentation.masks import (
    Binary,
    Found,
    Places,
    cells_at,
    parts_of,
    spread_points,
)

_LONG_SIDE = 618
_MODAL_OFFSET = 15
_GROWTH_BELOW, _GROWTH_ABOVE = 6, 30
_START_SQUARE = 20
_CHAN_VESE_ITERATIONS = 100
_BACKGROUND_EDGE = 20
_SMALLEST_SPECIMEN = 0.003  # of the picture: a printed caption is smaller

Seeds = NDArray[np.intp]


def segment_classically(
    picture: Pixels,
    photo_size: tuple[int, int],
    method: str,
    *,
    seeds: Places,
    box: Places | None = None,
) -> Found:
    """Run one of `METHODS` on a picture of a photo, from places on the specimen if given."""
    size = scaled(photo_size, min(_LONG_SIDE / max(photo_size), 1))
    picture = cv2.GaussianBlur(resize(picture, size), (5, 5), 0)
    if not len(seeds) and (bright := _threshold(picture, np.empty((0, 2), np.intp))).any():
        seeds = spread_points(bright, 5)
    if not len(seeds):
        return Found(np.zeros(photo_size[::-1], np.uint8))
    cells = np.column_stack(cells_at(seeds, size)[::-1])
    mask = _tidy(METHODS[method](picture, cells))
    if box is not None and len(box):
        rows, columns = cells_at(box, size)
        inside = np.zeros_like(mask)
        inside[rows[0] : rows[1] + 1, columns[0] : columns[1] + 1] = True
        mask &= inside
    return Found((resize(mask.view(np.uint8) * 255, photo_size) > 127).view(np.uint8))


def _threshold(picture: Pixels, seeds: Seeds) -> Binary:
    """Take the topmost part that is brighter than the modal grey, or the parts with seeds."""
    grey = _grey(picture)
    mask = _tidy(grey > np.bincount(grey.ravel()).argmax() + _MODAL_OFFSET)
    parts = list(parts_of(mask, min_area=_SMALLEST_SPECIMEN * mask.size))
    if len(seeds):
        parts = [part for part in parts if part[seeds[:, 1], seeds[:, 0]].any()]
    else:
        parts = sorted(parts, key=np.argmax)[:1]
    return np.any([np.zeros_like(mask), *parts], axis=0)


def _grow_regions(picture: Pixels, seeds: Seeds) -> Binary:
    grey = _grey(picture)
    mask = np.zeros(grey.shape, bool)
    flags = 8 | cv2.FLOODFILL_FIXED_RANGE | cv2.FLOODFILL_MASK_ONLY
    for seed in seeds.tolist():
        region = np.zeros(np.add(grey.shape, 2), np.uint8)
        cv2.floodFill(grey, region, seed, 0, _GROWTH_BELOW, _GROWTH_ABOVE, flags)
        mask |= region[1:-1, 1:-1] > 0
    return mask


def _chan_vese(picture: Pixels, seeds: Seeds) -> Binary:
    from skimage.segmentation import morphological_chan_vese  # slow to import, and seldom used

    start = _squares_at(seeds, _START_SQUARE, size_of(picture))
    return morphological_chan_vese(_grey(picture), _CHAN_VESE_ITERATIONS, start, smoothing=0) > 0


def _cut_graph(picture: Pixels, seeds: Seeds) -> Binary:
    """Cut with the picture's edges as background, and keep the parts with seeds."""
    marks = np.full(picture.shape[:2], cv2.GC_BGD, np.uint8)
    marks[_BACKGROUND_EDGE:-_BACKGROUND_EDGE, _BACKGROUND_EDGE:-_BACKGROUND_EDGE] = cv2.GC_PR_FGD
    marks[_squares_at(seeds, _START_SQUARE, size_of(picture)) > 0] = cv2.GC_FGD
    if (marks == cv2.GC_BGD).any():
        cv2.setRNGSeed(0)  # of this thread; the colour models start from k-means
        cv2.grabCut(picture, marks, None, None, None, 3, cv2.GC_INIT_WITH_MASK)
    parts = parts_of(np.isin(marks, (cv2.GC_FGD, cv2.GC_PR_FGD)), min_area=_START_SQUARE)
    return np.any([part for part in parts if part[seeds[:, 1], seeds[:, 0]].any()], axis=0)


def _grey(picture: Pixels) -> NDArray[np.uint8]:
    """Give grey levels, inverted for a light background: the paper's is always black."""
    grey = cv2.cvtColor(picture, cv2.COLOR_RGB2GRAY)
    return ~grey if np.bincount(grey.ravel()).argmax() > 127 else grey


def _squares_at(seeds: Seeds, side: int, size: tuple[int, int]) -> NDArray[np.uint8]:
    marks = np.zeros(size[::-1], np.uint8)
    marks[seeds[:, 1], seeds[:, 0]] = 1
    return cv2.dilate(marks, np.ones((side, side), np.uint8))


def _tidy(mask: Binary) -> Binary:
    disc = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (5, 5))
    closed = cv2.morphologyEx(mask.view(np.uint8), cv2.MORPH_CLOSE, disc)
    return cv2.morphologyEx(closed, cv2.MORPH_OPEN, disc).view(bool)


METHODS: dict[str, Callable[[Pixels, Seeds], Binary]] = {
    "threshold": _threshold,
    "region-growing": _grow_regions,
    "chan-vese": _chan_vese,
    "graph-cut": _cut_graph,
}
