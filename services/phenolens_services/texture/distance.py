"""The two estimators. Each gives the unweighted term E of every layer that is asked for."""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import scipy
from numpy.typing import NDArray

from phenolens.texture import LAYERS, Layer
from phenolens_services.io.photos import Pixels
from phenolens_services.runtime.cpu import usable_cores
from phenolens_services.runtime.store import Tensors
from phenolens_services.texture.grams import Gram, gram, window_terms
from phenolens_services.texture.grid import Grid
from phenolens_services.texture.tiles import Span, plan_tiles

Trunk = Callable[..., Tensors]
"""Takes `pictures`, and gives each of `LAYERS` as pictures x rows x columns x filters."""

_BATCH = 8
_LATE = LAYERS[2:]
_MAP_LAYERS = (*LAYERS, *_LATE)
_ANCHORS = 48
_SURROUND = 32
_BORDER = 32


def cell_px(layer: Layer) -> int:
    """Give the side of one of a layer's cells."""
    return 2 ** LAYERS.index(layer)


def patch_terms(
    trunk: Trunk,
    scene: Pixels,
    references: Sequence[Pixels],
    grid: Grid,
    corners: NDArray[np.intp],
    layers: Sequence[Layer] = LAYERS,
) -> NDArray[np.float32]:
    """Pass the patch at each of N x (left, top) through the network alone, as the thesis does.

    Returns:
        References x layers x N.
    """

    def grams(patches: list[Pixels]) -> list[list[Gram]]:
        # A full batch each time, so that an engine compiles once and rounds every patch alike.
        outputs = trunk(pictures=np.stack(patches + patches[-1:] * (_BATCH - len(patches))))
        return [[gram(outputs[layer][index]) for layer in layers] for index in range(len(patches))]

    targets = [grams([reference])[0] for reference in references]
    terms = [
        [[np.square(a - b).sum() for a, b in zip(patch, target, strict=True)] for target in targets]
        for start in range(0, len(corners), _BATCH)
        for patch in grams([grid.cut(scene, corner) for corner in corners[start : start + _BATCH]])
    ]
    return np.moveaxis(np.array(terms, np.float32), 0, -1)


def dense_terms(
    trunk: Trunk,
    scene: Pixels,
    references: Sequence[Pixels],
    grid: Grid,
    layers: Sequence[Layer] = LAYERS,
) -> NDArray[np.float32]:
    """Estimate `patch_terms` over the whole grid, from `window_maps` and a few true patches.

    A lone patch has a blank edge, which a window lacks and late layers respond to. So each term is
    the non-negative sum of the maps that best gives its true value at some seeded places.

    Returns:
        References x layers x the grid's rows x its columns.
    """
    corners = grid.corners().reshape(-1, 2)
    anchors = np.random.default_rng(0).permutation(len(corners))[:_ANCHORS]
    truths = patch_terms(trunk, scene, references, grid, corners[anchors], layers)
    terms = np.empty((len(references), len(layers), *grid.shape), np.float32)
    for reference, maps in enumerate(window_maps(trunk, scene, references, grid)):
        known = maps.reshape(len(maps), -1)[:, anchors].astype(np.float64)
        for layer, truth in enumerate(truths[reference]):
            trust = (truth + (1e-3 * truth.mean() or 1)) ** -0.5  # errors grow with the distance
            shares = scipy.optimize.nnls((known * trust).T, truth * trust)[0]
            terms[reference, layer] = np.tensordot(shares.astype(np.float32), maps, 1)
    return terms


def window_maps(
    trunk: Trunk, scene: Pixels, references: Sequence[Pixels], grid: Grid
) -> NDArray[np.float32]:
    """Pass the scene through the network once, and compare windows of its layers.

    Returns:
        References x the Gram matrices of `_reference_grams` x the grid's rows x its columns.
    """
    targets = [_reference_grams(trunk, reference) for reference in references]
    padded = _mirrored(scene, _BORDER)
    starts = (grid.tops + _BORDER, grid.lefts + _BORDER)
    terms = np.empty((len(references), len(_MAP_LAYERS), *grid.shape), np.float32)

    def fill(rows: Span, columns: Span) -> None:
        outputs = trunk(pictures=np.ascontiguousarray(padded[None, rows.pixels, columns.pixels]))
        origin = np.array([rows.pixels.start, columns.pixels.start])
        corners = np.meshgrid(starts[0][rows.patches], starts[1][columns.patches], indexing="ij")

        def compare(layer: Layer) -> None:
            cell = cell_px(layer)
            maps = [job for job in np.ndindex(terms.shape[:2]) if _MAP_LAYERS[job[1]] == layer]
            grams = np.stack([targets[reference][index] for reference, index in maps])
            lattice = window_terms(outputs[layer][0], grams, grid.patch // cell, origin // cell)
            places = [
                ((along - start) / cell - first) / lattice.step
                for along, start, first in zip(corners, origin, lattice.first, strict=True)
            ]
            for job, found in zip(maps, lattice.terms, strict=True):
                terms[*job, rows.patches, columns.patches] = scipy.ndimage.map_coordinates(
                    found, places, order=1, mode="nearest"
                )

        with ThreadPoolExecutor(usable_cores()) as pool:
            list(pool.map(compare, LAYERS))

    for tile in plan_tiles(padded.shape[:2], starts, grid.patch):
        fill(*tile)
    return terms


def _reference_grams(trunk: Trunk, reference: Pixels) -> list[Gram]:
    """Describe the reference from its own pixels only, for each of `_MAP_LAYERS`.

    Every layer sees it among mirror images of itself, so that like a window it has no blank edge.
    The late ones see far enough to take those images for a pattern, so they also see it alone.
    """
    surrounded = trunk(pictures=_mirrored(reference, _SURROUND)[None])
    grams = []
    for layer in LAYERS:
        first, side = _SURROUND // cell_px(layer), len(reference) // cell_px(layer)
        grams.append(gram(surrounded[layer][0, first : first + side, first : first + side]))
    alone = trunk(pictures=np.ascontiguousarray(reference[None]))
    return grams + [gram(alone[layer][0]) for layer in _LATE]


def _mirrored(pixels: Pixels, margin: int) -> Pixels:
    return np.pad(pixels, ((margin, margin), (margin, margin), (0, 0)), "symmetric")
