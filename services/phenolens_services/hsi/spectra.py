"""Passes over a cube: weighted sums of its bands, and the spectra of regions and of pixels."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from phenolens.errors import InputError
from phenolens.hsi import PixelBox
from phenolens_services.io.cubes import Cube, Values
from phenolens_services.vision.curves import Floats

Mask = NDArray[np.bool_]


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
    for rows in cube.strips():
        values = cube.read(rows)
        for matrix, image in zip(weights, images, strict=True):
            first, last = np.flatnonzero(matrix.any(1))[[0, -1]]
            np.matmul(
                matrix[first : last + 1].T.astype(cube.dtype),
                values[first : last + 1].reshape(last + 1 - first, -1),
                out=image[:, rows].reshape(len(image), -1),
            )
    return images


def mean_spectra(cube: Cube, masks: Sequence[Mask]) -> list[Spectrum]:
    """Give the spectrum of each mask, in one pass."""
    counts = np.zeros((len(masks), cube.shape[0]), np.int64)
    sums, squares = np.zeros((2, *counts.shape))
    for rows in cube.strips(within=np.any(masks, 0)):
        values = cube.read(rows)
        for index, mask in enumerate(masks):
            inside = values[:, mask[rows]]
            missing = np.isnan(inside)
            inside[missing] = 0
            counts[index] += inside.shape[1] - missing.sum(1)
            sums[index] += inside.sum(1, dtype=float)
            squares[index] += np.einsum("bp,bp->b", inside, inside, dtype=float)
    with np.errstate(invalid="ignore"):
        means = sums / counts
        spreads = np.sqrt((squares / counts - means**2).clip(0))
    return list(map(Spectrum, means, spreads, counts))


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
