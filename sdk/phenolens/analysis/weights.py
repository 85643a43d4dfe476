"""Which feature weights, and which camouflage metric, best predict predation (Pike 2018)."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from scipy import special

from phenolens.analysis.random_intercept import Floats, MixedFit
from phenolens.analysis.weights_trials import Design, Trials, numbers
from phenolens.errors import InputError, LimitError
from phenolens.saliency import FEATURES, MAX_GRID_STEPS

__all__ = ["Comparison", "Design", "compare_predictors"]

BEST = "salience_best_weights"
EQUAL = "salience_equal_weights"
EQUALLY_GOOD = 2
"""Models that differ by less than this in AIC fit equally well."""

_FREE_WEIGHTS = 2  # only the ratios of the three matter
_FEW_GROUPS = 5
_FIT_COLUMNS = ["aic", "slope", "slope_se", "chi_squared", "p", "group_variance", "reliable"]


@dataclass(frozen=True)
class Comparison:
    """Models that differ in one predictor, all fitted to the same trials."""

    metrics: pd.DataFrame
    """A row for each predictor, the best first: Pike's Table 1."""
    search: pd.DataFrame | None
    """A row for each weighting of the grid, the best first."""
    best_weights: dict[str, float] | None
    baseline_aic: float
    """Of the model with the covariates alone."""
    trials: int
    groups: int
    notes: tuple[str, ...]


def compare_predictors(
    trials: pd.DataFrame,
    design: Design,
    *,
    metrics: Sequence[str] = (),
    grid: pd.DataFrame | None = None,
) -> Comparison:
    """Rank metrics and feature weights by the AIC of a model with a random intercept.

    Args:
        trials: A row for each target that was shown. One with any gap is left out of every model.
        design: The parts that its columns play.
        metrics: Its columns to compare.
        grid: `file`, the three weights and `target_salience`, as `saliency` writes in
            `weights.csv`. The trials then need a `file` column too.

    Raises:
        InputError: A column is missing or holds wrong values, or too few trials are complete.
    """
    if grid is None and not metrics:
        raise InputError("there is nothing to compare. Give a grid of weights, or some metrics.")
    used = [*design.columns, *metrics]
    if repeated := [name for name in used if used.count(name) > 1]:
        raise InputError(f"the column {repeated[0]} has two parts in the model. Give it one.")
    _require(trials, used if grid is None else [*used, "file"], "the trials")
    gaps = trials[used].isna()
    if grid is not None:
        salience = _by_weights(grid).reindex(trials["file"])
        gaps = gaps.assign(salience=salience.isna().any(axis=1).to_numpy())
    complete = ~gaps.any(axis=1).to_numpy()
    lacking = ", ".join(f"{count} lack {name}" for name, count in gaps.sum().items() if count)
    if lacking and not complete.any():
        raise InputError(f"no trial is complete: {lacking}. Fill those in, or leave them out.")
    notes = []
    if lacking:
        notes.append(f"{(~complete).sum()} of {len(trials)} trials were left out: {lacking}")

    model = Trials.of(trials[complete], design)
    baseline = model.baseline()
    rows = {
        name: _row(model.with_predictor(numbers(trials[name])[complete]), baseline)
        for name in metrics
    }
    search = best_weights = None
    if grid is not None:
        search = _search(model, salience[complete], baseline)
        best_weights = {feature: float(search.loc[0, feature]) for feature in FEATURES}
        # The best of many fits has no chi-squared distribution.
        rows[BEST] = search.loc[0, _FIT_COLUMNS].to_dict() | {"p": np.nan}
        if len(equal := search[search[list(FEATURES)].nunique(axis=1) == 1].dropna(subset="aic")):
            rows[EQUAL] = equal.iloc[0][_FIT_COLUMNS].to_dict()
        search = search.drop(columns="p")
    table = _ranked(rows)
    groups = int(model.groups.max()) + 1
    notes += _doubts(table, search, design, baseline.aic, groups)
    return Comparison(
        table, search, best_weights, baseline.aic, len(model.response), groups, tuple(notes)
    )


def _require(table: pd.DataFrame, columns: Iterable[str], subject: str) -> None:
    if missing := [name for name in columns if name not in table]:
        raise InputError(f"there is no column {missing[0]} in {subject}. Add or rename one.")


def _by_weights(grid: pd.DataFrame) -> pd.DataFrame:
    """Give scenes x weightings of target salience."""
    _require(grid, ["file", *FEATURES, "target_salience"], "the grid")
    clean = pd.DataFrame({name: numbers(grid[name]) for name in (*FEATURES, "target_salience")})
    clean = clean.assign(file=grid["file"].to_numpy()).drop_duplicates()
    if clean.empty or clean[list(FEATURES)].isna().any(axis=None):
        raise InputError("the grid lacks weights. Make it again with `saliency --grid`.")
    if len(twice := clean[clean.duplicated(["file", *FEATURES])]):
        raise InputError(f"the grid has two scenes called {twice['file'].iloc[0]}. Rename one.")
    if len(clean.drop_duplicates(list(FEATURES))) > MAX_GRID_STEPS**3:
        raise LimitError(f"the grid has over {MAX_GRID_STEPS**3:,} weightings. Use fewer.")
    return clean.pivot(index="file", columns=list(FEATURES), values="target_salience")


def _search(model: Trials, salience: pd.DataFrame, baseline: MixedFit) -> pd.DataFrame:
    values: Floats = salience.to_numpy().T
    distinct, original = np.unique(values, axis=0, return_inverse=True)
    fits = [_row(model.with_predictor(predictor), baseline) for predictor in distinct]
    table = pd.DataFrame([fits[index] for index in original], columns=_FIT_COLUMNS)
    if table["aic"].isna().all():
        raise InputError("target salience is the same in every trial. Check their `file` column.")
    weights = salience.columns.to_frame(index=False)
    table.insert(0, "delta_aic", table["aic"] - table["aic"].min())
    # Weights in the same ratio tie, and the greatest of them stand for the rest.
    order = np.lexsort((-weights.sum(axis=1), table["delta_aic"]))
    return weights.join(table).iloc[order].reset_index(drop=True)


def _row(fit: MixedFit | None, baseline: MixedFit) -> dict[str, Any]:
    if fit is None:
        return {}
    chi_squared = max(2 * (fit.log_likelihood - baseline.log_likelihood), 0)
    test = chi_squared, special.chdtrc(1, chi_squared)
    cells = fit.aic, fit.estimates[0], fit.errors[0], *test, fit.group_variance, fit.reliable
    return dict(zip(_FIT_COLUMNS, cells, strict=True))


def _ranked(rows: dict[str, dict[str, Any]]) -> pd.DataFrame:
    table = pd.DataFrame(list(rows.values()), pd.Index(rows, name="predictor"), _FIT_COLUMNS)
    charged = table["aic"] + 2 * _FREE_WEIGHTS * (table.index == BEST)
    table.insert(0, "delta_aic", table["aic"] - table["aic"].min())
    table.insert(1, "delta_aic_with_search", charged - charged.min())
    return table.sort_values("aic", kind="stable").reset_index()


def _doubts(
    table: pd.DataFrame, search: pd.DataFrame | None, design: Design, baseline: float, groups: int
) -> Iterator[str]:
    if groups < _FEW_GROUPS:
        yield f"with only {groups} values of {design.group}, its variance is poorly known"
    if idle := ", ".join(table["predictor"][table["aic"].isna()]):
        yield f"not fitted, being constant or given by the covariates: {idle}"
    if shaky := ", ".join(table["predictor"][table["reliable"].eq(False)]):
        yield f"the fit found no clear maximum, as when outcomes are predicted exactly: {shaky}"
    if not (table["aic"] < baseline - EQUALLY_GOOD).any():
        yield "no predictor fits better than the model without one"
    if search is not None and search.loc[0, "slope"] > 0:
        yield "under the best weights, more salient targets lasted longer: check the response"
