"""Brownian motion on a tree, seen through rows with normal errors.

With a value at every node, the precision matrix has the tree's own pattern. Eliminating children
before their parents adds no entry to it, so every step here is linear in the number of species.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from scipy.sparse.linalg import splu

from phenolens.analysis.columns import Floats
from phenolens.errors import InputError
from phenolens.formats.trees import Tree

PRIOR = 0.001
"""The shape and scale of each variance's inverse gamma prior: MCMCglmm's V = 1, nu = 0.002."""
_SHORTEST_BRANCH = 1e-8


@dataclass(frozen=True, eq=False)
class Branches:
    """The branches that lead to the data, on a tree of height 1 whose root has the value 0."""

    steps: sparse.csr_array
    """Takes values at nodes to the change along each branch, over the root of its length."""
    nodes: NDArray[np.intp]
    """The node of each row."""
    ultrametric: bool

    @classmethod
    def of(cls, tree: Tree, tips: NDArray[np.intp]) -> Self:
        """Prepare a tree, given the tip of each row."""
        if not (np.isfinite(tree.lengths) & (tree.lengths >= 0)).all() or not tree.lengths.any():
            raise InputError(
                f"{tree.name}: branch lengths are missing, negative or all zero. Use a dated tree."
            )
        depths = tree.depths()[: len(tree.tips)]
        root = len(tree.parents)
        used = np.zeros(root + 1, bool)
        used[tips] = True
        for node, parent in enumerate(tree.parents.tolist()):
            used[parent] |= used[node]
        kept, places = np.flatnonzero(used[:root]), used.cumsum() - 1
        count = len(kept)
        above = (np.ones(count), (np.arange(count), places[tree.parents[kept]]))
        changes = sparse.eye_array(count) - sparse.csr_array(above, (count, count + 1))[:, :count]
        lengths = np.maximum(tree.lengths[kept] / depths.max(), _SHORTEST_BRANCH)
        steps = sparse.csr_array(sparse.diags_array(lengths**-0.5) @ changes)
        return cls(steps, places[tips], bool(depths[tips].min() > 0.999 * depths.max()))


class Rows:
    """Responses with known precisions, to be explained by fixed effects and the tree."""

    def __init__(
        self, branches: Branches, design: Floats, response: Floats, weights: Floats
    ) -> None:
        self.branches, self.design = branches, design
        self.response, self.weights = response, weights
        count = branches.steps.shape[0]
        both = np.column_stack([design, response])
        gather = sparse.csr_array(
            (weights, (branches.nodes, np.arange(len(weights)))), (count, len(weights))
        )
        self.node_weights = gather.sum(axis=1)
        self.node_sums = gather @ both
        self.node_means = self.node_sums / np.maximum(self.node_weights, 1e-300)[:, None]
        within = both - self.node_means[branches.nodes]
        self.within = (within.T * weights) @ within
        self.prior = sparse.csc_array(branches.steps.T @ branches.steps)


class Conditional:
    """The normal posterior of the effects and the nodes' values, given the tree's variance."""

    def __init__(self, rows: Rows, variance: float) -> None:
        precision = rows.prior / variance
        precision.setdiag(precision.diagonal() + rows.node_weights)
        self.factors = splu(precision, "NATURAL", diag_pivot_thresh=0, relax=1, panel_size=1)
        self.pivots = self.factors.U.diagonal()
        smooth = self.factors.solve(rows.node_sums)
        # Sums of squares, and no difference of them, which would cancel at extreme variances.
        misfit, steps = rows.node_means - smooth, rows.branches.steps @ smooth
        squares = rows.within + (misfit.T * rows.node_weights) @ misfit + steps.T @ steps / variance
        self.root = np.linalg.cholesky(squares[:-1, :-1]).T
        """Of the effects' precision: upper triangular."""
        self.spread = np.linalg.inv(self.root)
        """Takes standard normal values to the effects' departures from their means."""
        explained = squares[-1, :-1] @ self.spread
        self.effects = self.spread @ explained
        self.residual_squares = max(squares[-1, -1] - explained @ explained, 0.0)
        self.smooth_design, self.smooth_response = smooth[:, :-1], smooth[:, -1]
        self.log_determinant = (
            np.log(self.pivots * variance).sum() + 2 * np.log(self.root.diagonal()).sum()
        )
