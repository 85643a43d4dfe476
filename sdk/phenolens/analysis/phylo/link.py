"""The likelihood of binary rows: a logit link, with a unit normal residual integrated out."""

from functools import cache

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit

from phenolens.analysis.columns import Floats

_REACH, _PER_UNIT = 30, 128


class Likelihood:
    """Interpolates a table, to within 2e-6 of each row's log likelihood."""

    def __init__(self, response: Floats) -> None:
        self.signs = 2 * response - 1
        self._intercepts, self._slopes, self._curvatures = _table()

    def __call__(self, predictor: Floats) -> tuple[float, Floats]:
        """Give the log likelihood, and its gradient by each row's linear predictor."""
        cells = self._cells(predictor)
        gradient = self._slopes[cells] * self.signs
        return self._intercepts[cells].sum() + (gradient * predictor).sum(), gradient

    def curvature(self, predictor: Floats) -> Floats:
        """Give minus the second derivative for each row."""
        return self._curvatures[self._cells(predictor)]

    def _cells(self, predictor: Floats) -> NDArray[np.intp]:
        places = (predictor * self.signs + _REACH) * _PER_UNIT
        return places.clip(0, len(self._slopes) - 1).astype(np.intp)


@cache
def _table() -> tuple[Floats, Floats, Floats]:
    """Give a line for each cell. The first and last carry on outwards, as the function does."""
    grid = np.arange(-_REACH * _PER_UNIT, _REACH * _PER_UNIT + 1) / _PER_UNIT
    residuals, weights = np.polynomial.hermite_e.hermegauss(40)
    values = np.log(expit(grid[:, None] + residuals) @ weights / weights.sum())
    slopes = np.diff(values) * _PER_UNIT
    return values[:-1] - slopes * grid[:-1], slopes, -np.gradient(slopes) * _PER_UNIT
