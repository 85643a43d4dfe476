"""The colour metrics of He et al. (2021), from about 500 cells of a specimen."""

import math
from typing import Any, NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from phenolens.calibration import Colouration
from phenolens_services.colour.mapping import ConeMapping
from phenolens_services.vision import tetrahedron
from phenolens_services.vision.catches import floored, relative

Floats = NDArray[np.floating[Any]]

CELLS = 500
WIDEST_CELL_PX = 100
_DARK = 0.01
_UV_SHARE = 0.05


class Seen(NamedTuple):
    """Colours as an eye sees them, one in each row."""

    catches: Floats
    """Receptors, then luminance."""
    relative: Floats
    dark: NDArray[np.bool_]
    raised: NDArray[np.bool_]


def see(reflectance: Floats, mapping: ConeMapping) -> Seen:
    """Map N x channels to catches. A colour under 1% reflectance is taken to be achromatic."""
    catches, raised = floored(mapping.catches(reflectance))
    shares = relative(catches[:, :-1])
    dark = reflectance.mean(axis=1) < _DARK
    shares[dark] = 1 / shares.shape[1]
    return Seen(catches, shares, dark, raised)


def sample_cells(
    values: NDArray[np.float32], inside: NDArray[np.bool_], *, widest: int, seed: int
) -> Floats:
    """Average pixels into the widest squares of which there are `CELLS`, and draw that many.

    A square counts if half of it is inside, and only that part of it is averaged.
    """
    covered = cv2.integral(inside.view(np.uint8))
    for side in range(max(min(widest, math.isqrt(2 * covered[-1, -1] // CELLS)), 1), 0, -1):
        edges = np.ix_(*(np.r_[0:length:side, length] for length in inside.shape))
        counts = _between(covered[edges])
        if (kept := 2 * counts >= side**2).sum() >= CELLS:
            break
    sums = np.atleast_3d(cv2.copyTo(values, inside.view(np.uint8)))
    for axis, starts in enumerate(edges):
        sums = np.add.reduceat(sums, starts.ravel()[:-1], axis=axis)
    cells = sums[kept] / counts[kept, None]
    return np.random.default_rng(seed).permutation(cells)[:CELLS]


def summarise_cells(cells: Floats, mapping: ConeMapping) -> tuple[Colouration, NDArray[np.float64]]:
    """Give the metrics of cells x channels of reflectance, and the cells' relative catches."""
    seen = see(cells, mapping)
    peak_u = uv_share = None
    if (marks := mapping.uv_coloured(cells)) is not None:
        peak_u = float(np.sort(seen.relative[:, 0])[3 * len(cells) // 4 :].mean())
        uv_share = float(np.mean(marks & ~seen.dark))
    colouration = Colouration(
        cells=len(cells),
        dark_share=seen.dark.mean(),
        floored_share=0 if seen.dark.all() else seen.raised[~seen.dark].mean(),
        mean=dict(zip(mapping.receptors, seen.relative.mean(axis=0), strict=True)),
        volume=tetrahedron.volume(seen.relative) if len(mapping.receptors) == 4 else None,
        peak_u=peak_u,
        uv_share=uv_share,
        uv_coloured=None if uv_share is None else uv_share > _UV_SHARE,
        uv_proxy=mapping.uv_proxy,
    )
    return colouration, seen.relative.astype(float)


def _between(integral: NDArray[np.int32]) -> NDArray[np.int32]:
    return np.diff(np.diff(integral, axis=0), axis=1)
