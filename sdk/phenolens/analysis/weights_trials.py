"""The trials of a predation experiment, checked and made ready for a mixed model."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, Self

import numpy as np
import pandas as pd

from phenolens.analysis.random_intercept import Floats, Groups, MixedFit, fit_binomial, fit_gaussian
from phenolens.errors import InputError, LimitError

MAX_TRIALS = 20_000
MAX_COVARIATE_COLUMNS = 50

_SPARE_TRIALS = 5  # beyond one for each of the covariates' columns


@dataclass(frozen=True, kw_only=True)
class Design:
    """Which columns of a table of trials play which part."""

    outcome: Literal["time", "survival"]
    """Catch times are modelled as logarithms, and survival as log odds."""
    response: str
    """Holds times above zero, or 1 for a target that survived and 0 for one that was taken."""
    group: str
    """The predator or block, each of which has its own intercept."""
    covariates: Sequence[str] = ()
    """Further fixed effects. A column of text is a factor."""

    @property
    def columns(self) -> list[str]:
        return [self.response, self.group, *self.covariates]


@dataclass(frozen=True)
class Trials:
    """Complete trials as arrays, to which any one predictor can be added."""

    design: Design
    response: Floats
    covariates: Floats
    groups: Groups

    @classmethod
    def of(cls, table: pd.DataFrame, design: Design) -> Self:
        """Take a table that has no gaps in the design's columns.

        Raises:
            InputError: The model cannot be fitted to these trials.
        """
        if len(table) > MAX_TRIALS:
            raise LimitError(f"there are over {MAX_TRIALS:,} trials. Analyse them in parts.")
        covariates = _covariates(table[list(design.covariates)])
        if len(table) < (least := covariates.shape[1] + _SPARE_TRIALS):
            raise InputError(f"{len(table)} trials are complete, and the model needs {least}.")
        if not _independent(covariates):
            raise InputError(
                f"of the covariates {', '.join(design.covariates)}, one is constant or follows "
                "from the others. Leave it out."
            )
        groups, names = pd.factorize(table[design.group], sort=True)
        if not 1 < len(names) < len(table):
            raise InputError(
                f"{design.group} puts {len(table)} trials in {len(names)} groups. A random "
                "intercept needs two or more, and some with several trials."
            )
        return cls(design, _response(table[design.response], design), covariates, groups)

    def baseline(self) -> MixedFit:
        """Fit the covariates alone."""
        return self._fit(self.covariates)

    def with_predictor(self, values: Floats) -> MixedFit | None:
        """Fit with one more predictor, which comes first. None if it adds nothing new."""
        predictors = np.column_stack([values, self.covariates])
        return self._fit(predictors) if _independent(predictors) else None

    def _fit(self, predictors: Floats) -> MixedFit:
        fit = fit_gaussian if self.design.outcome == "time" else fit_binomial
        return fit(self.response, predictors, self.groups)


def numbers(column: pd.Series) -> Floats:
    """Give a column as floats, in which a gap is NaN."""
    try:
        values = column.to_numpy(float, na_value=np.nan)
    except (TypeError, ValueError) as error:
        raise InputError(f"{column.name} must hold numbers ({error}).") from None
    if np.isinf(values).any():
        raise InputError(f"{column.name} holds an infinite value. Correct it, or leave it empty.")
    return values


def _response(column: pd.Series, design: Design) -> Floats:
    values = numbers(column)
    timed = design.outcome == "time"
    if (wrong := values[values <= 0 if timed else ~np.isin(values, (0, 1))]).size:
        wanted = "times above zero" if timed else "1 for survived and 0 for taken"
        raise InputError(f"{design.response} holds {wrong[0]:g}. Give {wanted}.")
    if not np.ptp(values):
        raise InputError(f"{design.response} is the same in every trial: there is nothing to fit.")
    return np.log(values) if timed else values


def _covariates(table: pd.DataFrame) -> Floats:
    blocks = [np.empty((len(table), 0))]
    for name, column in table.items():
        is_factor = not pd.api.types.is_numeric_dtype(column)
        width = column.nunique() - 1 if is_factor else 1
        if width + sum(block.shape[1] for block in blocks) > MAX_COVARIATE_COLUMNS:
            raise LimitError(
                f"with {name}, the covariates have over {MAX_COVARIATE_COLUMNS} effects. Check "
                "that it holds numbers, or merge its levels."
            )
        if is_factor:
            blocks.append(pd.factorize(column)[0][:, None] == np.arange(1, max(width, 1) + 1))
        else:
            blocks.append(numbers(column)[:, None])
    return np.hstack(blocks)


def _independent(predictors: Floats) -> bool:
    """Tell whether every column varies, and in a way that the others do not."""
    if not np.ptp(predictors, axis=0).all():
        return False
    centred = predictors - predictors.mean(axis=0)
    units = centred / np.linalg.norm(centred, axis=0)
    return bool((np.linalg.eigvalsh(units.T @ units) > 1e-10).all())
