"""Which patches of a scene belong to the organism, with no labels.

Patches are joined in a graph by the likeness of their DINOv2 features. Those that look most alive
and least like the photo's border are sources of heat, and the border is a sink. The
organism is the set of warmest patches that makes the cleanest cut of the graph (Shi and Malik's
normalised cut), so no threshold on likeness is needed, and detached parts are kept.
"""

from dataclasses import dataclass
from typing import Any

import cv2
import numpy as np
import scipy
from numpy.typing import NDArray

from phenolens_services.io.photos import Pixels
from phenolens_services.io.resizing import resize
from phenolens_services.segmentation.masks import (
    Binary,
    Field,
    Places,
    cells_at,
    main_parts,
    parts_of,
)

_TEMPERATURE = 0.1  # of likeness: edges to all but near twins are weak
_BORDER_NEIGHBOURS = 12
_FAINT_CONTRAST = 5  # of 255
_SOURCE_FLOOR = 0.3
_BORDER_SINK = 0.3
_LEAK = 0.01
_FEWEST_PATCHES = 4
_MOST_OF_BORDER = 0.35
_COOLEST = 0.08
_SMALLEST_PART = 0.12


@dataclass(frozen=True)
class Location:
    """The likeliest organism in a scene, on the grid of patches."""

    patches: Binary
    heat: Field
    """From 0 to 1: how closely each patch is tied to the most lifelike ones."""
    cut: float
    """The normalised cut: near 0 for a distinct object."""
    novelty: float
    """How unlike the border the object is, from 0 to 1."""
    evidence: float
    """The log odds of life, where the object looks most alive."""


class PatchGraph:
    """The patches of a scene, joined by likeness. `features` is rows x columns of unit vectors."""

    def __init__(self, features: Field) -> None:
        self._grid = rows, columns = features.shape[:2]
        vectors = features.reshape(rows * columns, -1)
        likeness = vectors @ vectors.T
        self._border = ~np.pad(np.ones((rows - 2, columns - 2), bool), 1).ravel()
        self._novelty = 1 - mean_of_greatest(likeness[:, self._border], _BORDER_NEIGHBOURS)
        edges = np.exp((likeness - 1) / _TEMPERATURE)
        np.fill_diagonal(edges, 0)
        damping = edges.sum(axis=1) ** -0.5  # or a plain background would outweigh everything
        self._edges = edges * np.outer(damping, damping)
        self._degrees = self._edges.sum(axis=1)

    def locate_organism(self, picture: Pixels, evidence: Field) -> Location:
        """Find the organism, given the log odds of life on any grid over the same picture."""
        life = resize(evidence, self._grid[::-1]).ravel()
        for _ in range(2):
            life = self._edges @ life / self._degrees
        promise = self._novelty**2 * np.logaddexp(0, life) * _detail(picture, self._grid) + 1e-12
        heat = self._spread(np.maximum(promise / promise.max() - _SOURCE_FLOOR, 0))
        warmest, cut = _cleanest_cut(heat, self._edges, self._border)
        patches = main_parts(warmest.reshape(self._grid), share=_SMALLEST_PART, weights=heat)
        return Location(
            patches=patches,
            heat=heat.reshape(self._grid),
            cut=cut,
            novelty=float(self._novelty[patches.ravel()].mean()),
            evidence=float(mean_of_greatest(life[patches.ravel()], _FEWEST_PATCHES)),
        )

    def objects_at(self, places: Places) -> Binary:
        """Give the patches of the whole objects that these places lie on."""
        chosen = np.zeros(self._grid, bool)
        chosen[cells_at(places, self._grid[::-1])] = True
        warmest, _ = _cleanest_cut(self._spread(chosen.ravel()), self._edges, self._border)
        parts = parts_of(warmest.reshape(self._grid) | chosen)
        return np.any([part for part in parts if part[chosen].any()], axis=0)

    def _spread(self, sources: NDArray[Any]) -> Field:
        losses = (1 + _LEAK + _BORDER_SINK * self._border + sources).astype(np.float32)
        system = scipy.linalg.cho_factor(np.diag(self._degrees * losses) - self._edges)
        heat = scipy.linalg.cho_solve(system, self._degrees * sources)
        return heat / heat.max()


def mean_of_greatest(values: Field, count: int) -> Field:
    """Average the greatest `count` values along the last axis."""
    return np.sort(values, axis=-1)[..., -count:].mean(axis=-1)


def _detail(picture: Pixels, grid: tuple[int, ...]) -> Field:
    """Give 0 for a blank patch and 1 for others: board has less against it than a pale wing has."""
    contrast = cv2.morphologyEx(
        cv2.blur(picture, (3, 3)), cv2.MORPH_GRADIENT, np.ones((7, 7), np.uint8)
    )
    strongest = resize(contrast, (grid[1], grid[0])).max(axis=2).ravel()
    return np.clip(strongest / np.float32(_FAINT_CONTRAST) - 1, 0, 1)


def _cleanest_cut(heat: Field, edges: Field, border: Binary) -> tuple[NDArray[np.bool_], float]:
    order = np.argsort(-heat, kind="stable")
    ordered = edges[order][:, order]
    volumes = np.cumsum(ordered.sum(axis=1), dtype=np.float64)
    severed = volumes - 2 * np.cumsum(np.tril(ordered).sum(axis=1), dtype=np.float64)
    cuts = severed / volumes + severed / np.maximum(volumes[-1] - volumes, 1e-9)
    allowed = (np.cumsum(border[order]) < _MOST_OF_BORDER * border.sum()) & (
        heat[order] > _COOLEST * heat[order[_FEWEST_PATCHES]]
    )
    cuts[~allowed] = np.inf
    last = _FEWEST_PATCHES - 1 + int(np.argmin(cuts[_FEWEST_PATCHES - 1 :]))
    return heat >= heat[order[last]], float(cuts[last])
