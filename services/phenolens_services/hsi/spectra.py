"""Passes over a cube: weighted sums of its bands, and the spectra of regions and of pixels."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from phenolens.errors import InputError
from phenolens.hsi import PixelBox
from phenolens_services.io.cubes import Cube, Values
from phenolens_services.vision.curves import Floats

Mask = NDArray[np.bool_]

_CACHED_VALUES = 2**17


class Spectrum(NamedTuple):
    """Each band's statistics over a region's usable pixels; NaN where it has none."""

    mean: Floats
    sd: Floats
    counts: NDArray[np.int64]


def project(cube: Cube, weights: Sequence[Floats]) -> list[Values]:
    """Give channels x rows x columns for each matrix of bands x channels, in one pass.

    A pixel is NaN in all of a matrix's channels if it is in any band within their span.
    """
    images = [np.empty((matrix.shape[1], *cube.frame), cube.dtype) for matrix in weights]
    used = [np.flatnonzero(matrix.any(1)) for matrix in weights]
    spans = [slice(bands[0], bands[-1] + 1) for bands in used]
    factors = [m[span].T.astype(cube.dtype) for m, span in zip(weights, spans, strict=True)]
    for rows in cube.strips():
        values = cube.read(rows).reshape(cube.shape[0], -1)
        strips = [image[:, rows].reshape(len(image), -1) for image in images]
        for block in _blocks(*values.shape):
            for factor, span, strip in zip(factors, spans, strips, strict=True):
                np.matmul(factor, values[span, block], out=strip[:, block])
    return images


def mean_spectra(cube: Cube, masks: Sequence[Mask]) -> list[Spectrum]:
    """Give the spectrum of each mask, in one pass."""
    counts = np.zeros((len(masks), cube.shape[0]), np.int64)
    sums, squares = np.zeros((2, *counts.shape))
    for rows in cube.strips(within=np.any(masks, 0)):
        values = np.ascontiguousarray(cube.read(rows)).reshape(cube.shape[0], -1)
        for index, mask in enumerate(masks):
            places = np.flatnonzero(mask[rows])
            for block in _blocks(len(values), len(places)):
                count, total, square = _moments(values.take(places[block], 1))
                counts[index] += count
                sums[index] += total
                squares[index] += square
    with np.errstate(invalid="ignore"):
        means = sums / counts
        spreads = np.sqrt((squares / counts - means**2).clip(0))
    return list(map(Spectrum, means, spreads, counts))


def _blocks(bands: int, pixels: int) -> Iterator[slice]:
    """Divide pixels into runs whose spectra fit in the processor's cache."""
    length = _CACHED_VALUES // bands
    return (slice(start, start + length) for start in range(0, pixels, length))


def _moments(values: Values) -> tuple[Floats, Floats, Floats]:
    """Give the count, sum and sum of squares of each band's usable values, and spoil them."""
    totals = values.sum(1, keepdims=True)
    if np.isnan(totals).any():
        known = ~np.isnan(values)
        exact = np.where(known, values, 0).astype(float)
        return known.sum(1), exact.sum(1), np.vecdot(exact, exact)
    count = values.shape[1]
    values -= totals / count  # so that 32 bits hold a small spread about a large mean
    sums = totals[:, 0].astype(float)
    return np.full(len(values), count), sums, np.vecdot(values, values) + sums**2 / count


def pixel_spectra(cube: Cube, mask: Mask) -> Values:
    """Give bands x the pixels of a mask, in reading order."""
    return np.hstack([cube.read(rows)[:, mask[rows]] for rows in cube.strips(within=mask)])


def box_mask(box: PixelBox, cube: Cube, subject: str) -> Mask:
    """Mark a box of the file's pixels, which messages call `subject`, on a cube."""
    left, top, right, bottom = (-(-edge // cube.step) for edge in box)
    rows, columns = cube.frame
    if not (left < right <= columns and top < bottom <= rows):
        raise InputError(
            f"{cube.name}: {subject} {box} is empty, or leaves the frame of "
            f"{columns * cube.step} x {rows * cube.step} pixels. Give left, top, right, bottom."
        )
    mask = np.zeros(cube.frame, bool)
    mask[top:bottom, left:right] = True
    return mask
