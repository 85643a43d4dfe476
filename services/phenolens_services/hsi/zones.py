"""A target's surround, and the pixels of both as samples that can be drawn again by tiles."""

import math
import zlib
from dataclasses import dataclass
from typing import NamedTuple, Self

import cv2
import numpy as np
from numpy.typing import NDArray

from phenolens.hsi import Surround
from phenolens_services.hsi.spectra import Mask
from phenolens_services.io.cubes import Values

REPLICATES = 400
_TARGET_TILES = 32
_MOST_TILES = 256


def surround_of(target: Mask, kind: Surround = "size") -> Mask:
    """Mark the background to compare a target with, which must be neither empty nor full.

    `size` is everything within the diameter of a circle of the target's area; `area` is the
    narrowest ring with as many pixels as the target; `scene` is all the rest.
    """
    if kind == "scene":
        return ~target
    area = int(np.count_nonzero(target))
    distances = cv2.distanceTransform((~target).view(np.uint8), cv2.DIST_L2, cv2.DIST_MASK_PRECISE)
    if kind == "size":
        width = 2 * math.sqrt(area / math.pi)
    else:
        rank = min(2 * area, target.size) - 1
        width = np.partition(distances, rank, axis=None)[rank]
    return (distances <= width) & ~target


@dataclass(frozen=True)
class Sample:
    """Pixels in square tiles. Neighbours are alike, so a bootstrap draws tiles and not pixels."""

    pixels: NDArray[np.intp]
    """Places in a flattened image."""
    tiles: NDArray[np.intp]
    """Each pixel's, counted from 0."""
    draws: NDArray[np.float32]
    """Replicates x tiles: how often each is drawn."""

    @classmethod
    def of(cls, mask: Mask, tile_area: float) -> Self:
        """Take a mask's pixels. The draws are seeded from the mask."""
        pixels = np.flatnonzero(mask)
        side = max(1, round(math.sqrt(max(tile_area, len(pixels) / _MOST_TILES))))
        down, across = (np.arange(size, dtype=np.int32) // side for size in mask.shape)
        cells = (down[:, None] * (across[-1] + 1) + across)[mask]
        numbers = np.cumsum(np.bincount(cells) > 0) - 1
        count = int(numbers[-1]) + 1
        random = np.random.default_rng(zlib.crc32(np.packbits(mask).data))
        drawn = random.integers(count, size=(REPLICATES, count))
        drawn += count * np.arange(REPLICATES)[:, None]
        draws = np.bincount(drawn.ravel(), minlength=drawn.size).reshape(drawn.shape)
        return cls(pixels, numbers.take(cells), draws.astype(np.float32))

    def take(self, images: Values) -> Values:
        """Give ... x pixels of ... x rows x columns."""
        return images.reshape(*images.shape[:-2], -1).take(self.pixels, -1)


class Zones(NamedTuple):
    """The usable pixels of a target and of its surround."""

    target: Sample
    surround: Sample

    @classmethod
    def of(cls, target: Mask, surround: Mask) -> Self:
        """Cut both into tiles, of a size that gives the target a few dozen."""
        tile_area = np.count_nonzero(target) / _TARGET_TILES
        return cls(Sample.of(target, tile_area), Sample.of(surround, tile_area))
