"""From regions to a mask."""

from collections import defaultdict
from collections.abc import Hashable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np
from numpy.typing import NDArray

from phenolens_services.io.labels.model import Mask, Points, Size
from phenolens_services.io.labels.regions import BOX, Outline, Region, Runs


def draw_regions(regions: Sequence[Region], size: Size, numbers: Mapping[str, int]) -> Mask:
    """Paint each region with its label's number, smaller ones over larger."""
    mask = np.zeros(size[::-1], np.uint8)
    for label, patch in sorted(_patches(regions, size), key=lambda pair: -pair[1].area):
        target, source = patch.overlap(0, 0, mask.shape)
        mask[target][patch.inside[source]] = numbers[label]
    return mask


_Window = tuple[slice, ...]


@dataclass
class _Patch:
    """The pixels of a shape, within a rectangle of the photo."""

    left: int
    top: int
    inside: NDArray[np.bool_]

    @cached_property
    def area(self) -> int:
        return int(np.count_nonzero(self.inside))

    def overlap(self, left: int, top: int, shape: tuple[int, ...]) -> tuple[_Window, _Window]:
        """Give the part shared with another rectangle, as its slices and as this one's."""
        theirs, ours = [], []
        offsets = (self.top - top, self.left - left)
        for offset, own, other in zip(offsets, self.inside.shape, shape, strict=True):
            start = max(offset, 0)
            stop = max(min(offset + own, other), start)
            theirs.append(slice(start, stop))
            ours.append(slice(start - offset, stop - offset))
        return tuple(theirs), tuple(ours)

    def holds(self, other: "_Patch") -> bool:
        here, there = other.overlap(self.left, self.top, self.inside.shape)
        return np.count_nonzero(self.inside[here] & other.inside[there]) == other.area


def _patches(regions: Sequence[Region], size: Size) -> Iterator[tuple[str, _Patch]]:
    groups: defaultdict[tuple[str, Hashable], list[Outline]] = defaultdict(list)
    for region in regions:
        if isinstance(region, Runs):
            yield region.label, _cropped(region)
        elif region.group == BOX:
            yield region.label, _fill(region, size)
        else:
            groups[region.label, region.group].append(region)
    for (label, _), outlines in groups.items():
        for patch in _cut_holes(outlines, size):
            yield label, patch


def _cropped(runs: Runs) -> _Patch:
    pixels = runs.pixels()
    left, top, width, height = cv2.boundingRect(pixels.astype(np.uint8))
    inside = pixels[top : top + height, left : left + width].copy()
    return _Patch(runs.origin[0] + left, runs.origin[1] + top, inside)


def _cut_holes(outlines: list[Outline], size: Size) -> list[_Patch]:
    """Fill outlines, cutting each out of a larger one that still holds all of it.

    An island within a hole is held by nothing once the hole is cut, so it stays.
    """
    filled = [(outline, _fill(outline, size)) for outline in outlines]
    solids: list[_Patch] = []
    for outline, patch in sorted(filled, key=lambda pair: -pair[1].area):
        holders = [solid for solid in solids if solid.area > patch.area and solid.holds(patch)]
        if not holders:
            solids.append(patch)
        elif not outline.on_corners:
            _trace(outline.vertices, patch, value=False)  # a hole's rim belongs to the region
        for solid in holders:
            here, there = patch.overlap(solid.left, solid.top, solid.inside.shape)
            solid.inside[here] &= ~patch.inside[there]
    return solids


def _fill(outline: Outline, size: Size) -> _Patch:
    """Mark the pixels whose centres have an odd number of edges to their left.

    OpenCV and Pillow always add the line's own pixels, which is wrong for outlines on corners.
    """
    if not len(outline.vertices):
        return _Patch(0, 0, np.zeros((0, 0), bool))
    vertices = outline.vertices - 0.5 * outline.on_corners
    left, top = np.clip(np.floor(vertices.min(axis=0)), 0, size).astype(int)
    right, bottom = np.clip(np.ceil(vertices.max(axis=0)) + 1, 0, size).astype(int)
    width, height = right - left, bottom - top
    x0, y0 = (vertices - (left, top)).T
    x1, y1 = np.roll(x0, -1), np.roll(y0, -1)
    first, last = np.clip(np.ceil(np.sort([y0, y1], axis=0)), 0, height).astype(int)
    counts = last - first
    edge = np.repeat(np.arange(len(counts)), counts)
    rows = np.arange(len(edge)) - (counts.cumsum() - last)[edge]
    x = x0[edge] + (rows - y0[edge]) * (x1 - x0)[edge] / (y1 - y0)[edge]
    crossings = np.zeros((height, width + 1), bool)
    np.logical_xor.at(crossings, (rows, np.clip(np.ceil(x), 0, width).astype(int)), True)
    patch = _Patch(left, top, np.logical_xor.accumulate(crossings[:, :-1], axis=1))
    if not outline.on_corners:
        _trace(vertices, patch, value=True)
    return patch


def _trace(vertices: Points, patch: _Patch, *, value: bool) -> None:
    if patch.inside.size:
        line = (np.rint(vertices) - (patch.left, patch.top)).astype(np.int32)
        cv2.polylines(patch.inside.view(np.uint8), [line], isClosed=True, color=int(value))
