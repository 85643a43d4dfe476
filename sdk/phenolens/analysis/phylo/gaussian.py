"""The gaussian model, by integration.

Given the ratio of the two variances, the residual variance is inverse gamma and the effects are
normal. That leaves one integral, over the ratio, which a grid does.
"""

import numpy as np
from scipy.special import gammainccinv, ndtri

from phenolens.analysis.columns import Floats
from phenolens.analysis.phylo.field import PRIOR, Branches, Conditional, Rows

_LOG_RATIOS = (-36.0, 36.0)
_NEGLIGIBLE = 16
"""How far below its peak the log density falls at the ends of the grid."""
_SEARCH_POINTS, _GRID_POINTS, _FINE_POINTS = 19, 80, 4000


def draw_gaussian(
    branches: Branches, design: Floats, response: Floats, draws: int, random: np.random.Generator
) -> Floats:
    """Give draws x (effects, phylogenetic variance, residual variance).

    The draws are a Latin hypercube of the posterior, so their means have almost no sampling error.
    """
    plain = np.linalg.lstsq(design, response)[0]
    rows = Rows(branches, design, response - design @ plain, np.ones(len(response)))
    shape = (len(design) - design.shape[1]) / 2 + 2 * PRIOR

    def evaluate(grid: Floats) -> tuple[Floats, ...]:
        parts = []
        for log_ratio in grid:
            given = Conditional(rows, np.exp(log_ratio))
            scale = np.log(given.residual_squares / 2 + PRIOR * (1 + np.exp(-log_ratio)))
            density = -PRIOR * log_ratio - given.log_determinant / 2 - shape * scale
            parts.append((density, scale, given.effects, given.spread))
        return tuple(map(np.array, zip(*parts, strict=True)))

    low, high = _LOG_RATIOS
    while True:
        grid = np.linspace(low, high, _SEARCH_POINTS)
        density = evaluate(grid)[0]
        inside = np.flatnonzero(density >= density.max() - _NEGLIGIBLE)
        low, high = grid[max(inside[0] - 1, 0)], grid[min(inside[-1] + 1, len(grid) - 1)]
        if inside[-1] - inside[0] >= 4:
            break
    grid = np.linspace(low, high, _GRID_POINTS)
    density, log_scale, means, spreads = evaluate(grid)

    edges = np.linspace(low, high, _FINE_POINTS + 1)
    mass = np.exp(np.interp((edges[:-1] + edges[1:]) / 2, grid, density - density.max()))
    strata = np.tile((np.arange(draws) + 0.5) / draws, (design.shape[1] + 2, 1))
    shares = random.permuted(strata, axis=1)
    log_ratio = np.interp(shares[0], np.append(0, mass.cumsum()) / mass.sum(), edges)
    residual = np.exp(np.interp(log_ratio, grid, log_scale)) / gammainccinv(shape, shares[1])
    effects = np.column_stack([np.interp(log_ratio, grid, mean) for mean in means.T]) + plain
    noise = (ndtri(shares[2:]) * np.sqrt(residual)).T
    nearest = np.rint((log_ratio - low) / (grid[1] - low))
    for place, spread in enumerate(spreads):
        effects[nearest == place] += noise[nearest == place] @ spread.T
    return np.column_stack([effects, residual * np.exp(log_ratio), residual])
