"""Choosing the reference patch, and the patches that count as background."""

import math
from collections.abc import Iterable
from typing import NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from phenolens.errors import InputError
from phenolens.options import Point
from phenolens.texture import MIN_PATCH_PX
from phenolens_services.texture.grid import Corner, Grid

Mask = NDArray[np.bool_]


class Body(NamedTuple):
    """An animal as a circle."""

    centre: Point
    radius: float


def body_of(target: Mask) -> Body:
    """Give the circle with a target's centroid and area."""
    moments = cv2.moments(target.view(np.uint8), binaryImage=True)
    area = moments["m00"]
    return Body((moments["m10"] / area, moments["m01"] / area), math.sqrt(area / math.pi))


def corner_inside(target: Mask, patch: int) -> Corner:
    """Place a patch at the middle of the largest square that a target holds.

    Raises:
        InputError: That square is smaller than the patch.
    """
    left, top, width, height = cv2.boundingRect(target.view(np.uint8))
    inside = np.pad(target[top : top + height, left : left + width], 1)
    # At twice the size, the centres of squares of even side are on the grid too.
    doubled = inside.view(np.uint8).repeat(2, axis=0).repeat(2, axis=1)
    depth = cv2.distanceTransform(doubled, cv2.DIST_C, 3)
    side = int(depth.max())
    if side < patch:
        remedy = (
            f"Set the patch size to {side} or less, or give the patch's centre"
            if side >= MIN_PATCH_PX
            else f"A patch is at least {MIN_PATCH_PX}: use a closer photo"
        )
        raise InputError(
            f"no patch of {patch} pixels fits inside the target; the largest that does is {side}. "
            f"{remedy}."
        )
    deepest = np.argwhere(depth == side)
    middle = deepest[np.square(deepest - deepest.mean(axis=0)).sum(axis=1).argmin()]
    row, column = (middle - side + 1) // 2 - 1 + (side - patch) // 2
    return left + int(column), top + int(row)


def background_of(
    grid: Grid, circle: Body, target: Mask | None, patches: Iterable[Corner]
) -> NDArray[np.bool_]:
    """Mark the patches centred outside a circle that overlap neither the target nor `patches`."""
    lefts, tops = np.meshgrid(grid.lefts, grid.tops, sparse=True)
    x, y = np.subtract(circle.centre, grid.centre((0, 0)))
    clear = np.hypot(lefts - x, tops - y) >= circle.radius
    for left, top in patches:
        clear &= (abs(lefts - left) >= grid.patch) | (abs(tops - top) >= grid.patch)
    if target is not None:
        square = np.ones((grid.patch, grid.patch), np.uint8)
        clear &= cv2.dilate(target.view(np.uint8), square, anchor=(0, 0))[tops, lefts] == 0
    return clear
