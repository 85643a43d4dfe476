"""The terms E of equation 2.1, for one patch or for every window of a layer.

E = |G - A|² / (4 N² M²), where G and A sum f fᵀ over the M cells of a patch and of the reference,
and f holds a cell's N filter responses. A Gram matrix here is already divided by 2 N M, so that E
is a plain squared distance.
"""

from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

Features = NDArray[np.float32]
"""One layer's responses: rows x columns x filters."""
Gram = NDArray[np.float32]

_BLOCKS_ACROSS = 5
_STRIP_WINDOWS = 24


class Lattice(NamedTuple):
    """E for evenly spaced windows."""

    terms: NDArray[np.float64]
    """References x rows x columns."""
    first: tuple[float, float]
    """The row and column, in cells, of the first window's corner."""
    step: int


def gram(features: Features) -> Gram:
    """Give the scaled Gram matrix of a patch."""
    cells = features.reshape(-1, features.shape[-1])
    return cells.T @ cells / np.float32(2 * cells.size)


def window_terms(
    features: Features, references: Gram, window: int, origin: tuple[int, int] = (0, 0)
) -> Lattice:
    """Compare the square windows of a layer with references, in memory for a few rows of them.

    Args:
        features: Of a scene, or a tile of one.
        references: A stack of scaled Gram matrices.
        window: The side, in cells.
        origin: The row and column of a tile's first cell in its scene. All tiles of a scene then
            choose the same windows.
    """
    if window**2 <= 2 * features.shape[-1]:
        return Lattice(_by_pairs(features, references, window), (0, 0), 1)
    block = round(window / _BLOCKS_ACROSS)
    top, left = (-start % block for start in origin)
    across = round(window / block)
    spare = (across * block - window) / 2
    across = min(across, (len(features) - top) // block, (features.shape[1] - left) // block)
    terms = _by_blocks(features[top:, left:], references, block, across)
    return Lattice(terms, (top + spare, left + spare), block)


def _by_pairs(features: Features, references: Gram, window: int) -> NDArray[np.float64]:
    """For few cells and many filters: |G|² - 2<G, A> + |A|², with no G ever formed."""
    rows, columns, filters = features.shape
    scale = 2.0 * filters * window**2
    cells = features.reshape(-1, filters)
    forms = np.array([np.vecdot(cells @ each, cells) for each in references], np.float64)  # fᵀAf
    products = _band(rows, window) @ forms.reshape(-1, rows, columns) @ _band(columns, window).T
    strips = (
        features[:, left : left + _STRIP_WINDOWS + window - 1]
        for left in range(0, columns - window + 1, _STRIP_WINDOWS)
    )
    norms = np.hstack([_squared_norms(np.ascontiguousarray(strip), window) for strip in strips])
    own = np.square(references, dtype=np.float64).sum(axis=(1, 2), keepdims=True)
    return (norms / scale**2 - 2 * products / scale + own).clip(min=0)


def _squared_norms(strip: Features, window: int) -> NDArray[np.float64]:
    """Give each window's unscaled |G|²: the sum of (f · g)² over all pairs of its cells."""
    rows, columns, filters = strip.shape
    band = _band(columns, window).T
    # [row, drop, left] sums over the pairs with one cell in `row` and the other `drop` below it.
    pairs = np.zeros((rows, window, band.shape[1]))
    for row in range(rows):
        dots = strip[row : row + window].reshape(-1, filters) @ strip[row].T
        sums = (np.square(dots, out=dots) @ band).reshape(-1, *band.shape)
        pairs[row, : len(sums)] = np.einsum("dcw,cw->dw", sums, band)
    pairs[:, 1:] *= 2
    within = pairs.cumsum(axis=1)
    count = rows - window + 1
    return np.sum([within[row : row + count, -1 - row] for row in range(window)], axis=0)


def _by_blocks(
    features: Features, references: Gram, block: int, across: int
) -> NDArray[np.float64]:
    """For many cells and few filters: windows are squares of blocks, each with its own G."""
    filters = features.shape[-1]
    rows, columns = len(features) // block, features.shape[1] // block
    scale = 2.0 * filters * (block * across) ** 2
    shares = references.reshape(len(references), 1, -1) * np.float32(scale / across)
    band = _band(columns, across).astype(np.float64)
    recent = np.empty((across, columns, filters, filters), np.float32)
    terms = []
    for row in range(rows):
        cells = features[row * block : (row + 1) * block, : columns * block]
        blocks = cells.reshape(block, columns, -1).swapaxes(0, 1).reshape(columns, -1, filters)
        np.matmul(np.ascontiguousarray(blocks.mT), blocks, out=recent[row % across])
        if row >= across - 1:
            # A window's G - A is the sum of these, over its columns of blocks.
            sums = (np.ones(across, np.float32) @ recent.reshape(across, -1)).reshape(columns, -1)
            terms.append([np.vecdot(band @ (parts @ parts.T), band) for parts in sums - shares])
    return np.clip(terms, 0, None).swapaxes(0, 1) / scale**2


def _band(length: int, window: int) -> NDArray[np.float32]:
    """Give the matrix whose rows each sum one window of a line."""
    return sliding_window_view(np.eye(length, dtype=np.float32), window, axis=0).sum(axis=-1)
