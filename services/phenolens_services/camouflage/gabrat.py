"""GabRat, the edge disruption ratio of Troscianko, Skelhorn and Stevens (2017)."""

from typing import Any, NamedTuple

import cv2
import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from phenolens.camouflage import GaborFilter
from phenolens.errors import LimitError

_MOST_PRODUCTS = 1e9
_PRODUCTS_AT_ONCE = 1 << 20
_ROUNDING = 1e-9
_FOUR_NEIGHBOURS = cv2.getStructuringElement(cv2.MORPH_CROSS, (3, 3))


class EdgeDisruption(NamedTuple):
    """What was found along a target's outline."""

    ratio: float | None
    """From 0, where every edge follows the outline, to 1. None if it meets no edge at all."""
    outline_px: int
    blank_px: int
    """Outline pixels with no edge in either direction, which were left out."""
    near_border: bool
    """Whether a filter reached past the image."""


def gabrat(image: NDArray[Any], target: NDArray[np.bool_], gabor: GaborFilter) -> EdgeDisruption:
    """Give the mean share of edge energy that crosses the outline, and does not follow it.

    The authors' plugin takes all beyond the image as black, which draws an edge that is not there.
    Here the last pixels continue, and the image's border is no part of the outline.
    """
    kernels = gabor_kernels(gabor)
    inner = cv2.erode(target.view(np.uint8), _FOUR_NEIGHBOURS, borderType=cv2.BORDER_REPLICATE)
    outline = np.argwhere(target & ~inner.view(bool))
    if len(outline) * kernels[0].size > _MOST_PRODUCTS:
        raise LimitError(
            f"an outline of {len(outline):,} pixels is too long for a Gabor filter of sigma "
            f"{gabor.sigma_px:g}. Smooth the mask, resample the scene, or lower sigma."
        )
    of_mask, of_image = (_responses(plane, outline, kernels) for plane in (target, image))
    along = (of_mask >= of_mask.max(axis=1, keepdims=True) - _ROUNDING).argmax(axis=1)
    pixels = np.arange(len(outline))
    crossing = of_image[pixels, (along + gabor.angles // 2) % gabor.angles]
    total = crossing + of_image[pixels, along]
    seen = total > _ROUNDING * image.max()
    reach = kernels.shape[1] // 2
    return EdgeDisruption(
        ratio=float(np.mean(crossing[seen] / total[seen])) if seen.any() else None,
        outline_px=len(outline),
        blank_px=int(np.count_nonzero(~seen)),
        near_border=bool(outline.min() < reach or (outline + reach >= target.shape).any()),
    )


def gabor_kernels(gabor: GaborFilter) -> NDArray[np.float64]:
    """Give an odd filter for each angle. Its frequency is in cycles across the kernel."""
    sigmas = gabor.sigma_px, gabor.sigma_px / gabor.gamma
    width = int(6 * max(*sigmas, 1) + 1.5)
    y, x = np.mgrid[-(width // 2) : width // 2 + 1, -(width // 2) : width // 2 + 1]
    angles = (np.pi * np.arange(gabor.angles) / gabor.angles)[:, None, None]
    u, v = x * np.cos(angles) + y * np.sin(angles), y * np.cos(angles) - x * np.sin(angles)
    envelope = np.exp(-0.5 * ((u / sigmas[0]) ** 2 + (v / sigmas[1]) ** 2))
    return envelope * np.sin(2 * np.pi * gabor.frequency * u / width)


def _responses(
    plane: NDArray[Any], places: NDArray[np.intp], kernels: NDArray[np.float64]
) -> NDArray[np.float64]:
    """Give places x kernels of absolute responses."""
    width = kernels.shape[1]
    windows = sliding_window_view(np.pad(plane, width // 2, "edge"), (width, width))
    parts = np.array_split(places, 1 + len(places) * width**2 // _PRODUCTS_AT_ONCE)
    sums = [np.tensordot(windows[*part.T], kernels, ((1, 2), (1, 2))) for part in parts]
    return np.abs(np.concatenate(sums))
