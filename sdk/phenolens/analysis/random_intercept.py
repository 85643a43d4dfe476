"""Regressions with one random intercept, by maximum likelihood, as lme4 fits them.

A search fits a thousand of these. One intercept lets every step work on sums over groups, which
statsmodels' general solver cannot, and statsmodels has no likelihood for the binomial case.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import optimize, special

Floats = NDArray[np.float64]
Groups = NDArray[np.intp]
"""Each row's group, numbered from 0 with no gaps."""

_SD_RATIOS = np.r_[0, np.geomspace(0.01, 1000, 11)]
_MOST_NEWTON_STEPS = 200
_STEP = 1e-5
_FLAT_GRADIENT = 1e-3
_CERTAIN_LOG_ODDS = 20


class MixedFit(NamedTuple):
    """A fitted model. `estimates` and `errors` follow the columns of the predictors."""

    log_likelihood: float
    parameters: int
    """The fixed effects, with the intercept, and the variances."""
    estimates: Floats
    errors: Floats
    group_variance: float
    reliable: bool
    """False if no maximum was found, as when a predictor parts the two outcomes completely."""

    @property
    def aic(self) -> float:
        return 2 * (self.parameters - self.log_likelihood)


def fit_gaussian(response: Floats, predictors: Floats, groups: Groups) -> MixedFit:
    """Fit a linear mixed model, like `lmer(REML = FALSE)`, to rows x predictors of full rank."""
    design, spreads = _standardised(predictors)
    count, sizes = len(response), np.bincount(groups)
    columns = np.column_stack([design, response - response.mean()])
    means = _sums(columns, groups) / sizes[:, None]
    centred = columns - means[groups]
    within = centred.T @ centred

    def solve(sd_ratio: float) -> tuple[float, Floats, float, Floats]:
        inflation = 1 + sizes * sd_ratio**2
        products = within + (means.T * (sizes / inflation)) @ means
        effects = np.linalg.solve(products[:-1, :-1], products[:-1, -1]).astype(float)
        variance = max(products[-1, -1] - products[-1, :-1] @ effects, 1e-300) / count
        deviance = count * (1 + np.log(2 * np.pi * variance)) + np.log(inflation).sum()
        return deviance, effects, variance, products[:-1, :-1]

    # The profile can have a second minimum at zero, so a scan comes before the search.
    best = int(np.argmin([solve(ratio)[0] for ratio in _SD_RATIOS]))
    bounds = _SD_RATIOS[np.clip([best - 1, best + 1], 0, len(_SD_RATIOS) - 1)]
    ratio = optimize.minimize_scalar(lambda r: solve(r)[0], bounds=bounds, method="bounded").x
    deviance, effects, variance, information = solve(ratio)
    errors = np.sqrt(variance * np.diag(np.linalg.inv(information)))
    return MixedFit(
        log_likelihood=-deviance / 2,
        parameters=len(effects) + 2,
        estimates=effects[1:] / spreads,
        errors=errors[1:] / spreads,
        group_variance=variance * ratio**2,
        reliable=bool(variance > 1e-12 * response.var() and best < len(_SD_RATIOS) - 1),
    )


def fit_binomial(response: Floats, predictors: Floats, groups: Groups) -> MixedFit:
    """Fit a logistic mixed model to zeros and ones, by Laplace's approximation like `glmer`."""
    design, spreads = _standardised(predictors)
    deviance = _Laplace(response, design, groups)
    start = np.r_[np.zeros(design.shape[1]), 1]
    found = optimize.minimize(deviance, start, jac=True, method="BFGS", options={"gtol": 1e-4})
    effects, sd = found.x[:-1], found.x[-1]
    steps = _STEP * np.eye(len(start))
    curvature = np.array([deviance(found.x + step)[1] - found.jac for step in steps]) / _STEP
    variances = np.diag(np.linalg.pinv((curvature + curvature.T) / 2))[1:-1]
    return MixedFit(
        log_likelihood=-found.fun,
        parameters=len(start),
        estimates=effects[1:] / spreads,
        errors=np.sqrt(np.where(variances > 0, variances, np.nan)) / spreads,
        group_variance=sd**2,
        reliable=bool(
            np.abs(found.jac).max() < _FLAT_GRADIENT
            and np.abs(design @ effects).max() < _CERTAIN_LOG_ODDS
        ),
    )


class _Laplace:
    """Minus the log likelihood, and its gradient in the fixed effects and then the groups' SD."""

    def __init__(self, response: Floats, design: Floats, groups: Groups) -> None:
        self._response, self._design, self._groups = response, design, groups
        self._modes = np.zeros(groups.max() + 1)  # in SDs; each call starts from the last one's

    def __call__(self, point: Floats) -> tuple[float, Floats]:
        groups, sd = self._groups, point[-1]
        fixed = self._design @ point[:-1]
        modes = self._find_modes(fixed, sd)
        log_odds = fixed + sd * modes[groups]
        chance = special.expit(log_odds)
        residual, weight = self._response - chance, chance * (1 - chance)
        skew = weight * (1 - 2 * chance)
        residuals, weights, skews = (np.bincount(groups, v) for v in (residual, weight, skew))
        precision = 1 + sd**2 * weights
        value = np.logaddexp(0, log_odds).sum() - self._response @ log_odds
        value += (modes @ modes + np.log(precision).sum()) / 2

        # The determinant depends on the parameters directly, and through the modes.
        share = sd**2 / (2 * precision)
        by_row = share[groups] * (skew - (sd**2 * skews / precision)[groups] * weight) - residual
        drift = modes + sd * (residuals - sd * weights * modes) / precision
        by_sd = (sd * weights / precision + share * skews * drift - modes * residuals).sum()
        return float(value), np.append(by_row @ self._design, by_sd)

    def _find_modes(self, fixed: Floats, sd: float) -> Floats:
        groups, modes = self._groups, self._modes
        longest = 1 / max(abs(sd), 1e-9)  # a step of up to one in log odds cannot overshoot
        for _ in range(_MOST_NEWTON_STEPS):
            chance = special.expit(fixed + sd * modes[groups])
            slope = sd * np.bincount(groups, self._response - chance) - modes
            step = slope / (1 + sd**2 * np.bincount(groups, chance * (1 - chance)))
            modes += step.clip(-longest, longest)
            if np.abs(step).max() < 1e-7:  # and what is left is about its square
                break
        return modes


def _standardised(predictors: Floats) -> tuple[Floats, Floats]:
    """Give an intercept and the predictors as z-scores, with their standard deviations."""
    spreads = predictors.std(axis=0)
    scores = (predictors - predictors.mean(axis=0)) / spreads
    return np.column_stack([np.ones(len(predictors)), scores]), spreads


def _sums(columns: Floats, groups: Groups) -> Floats:
    return np.column_stack([np.bincount(groups, column) for column in columns.T])
