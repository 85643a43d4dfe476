"""Fitting a model over a set of trees."""

from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from phenolens.analysis.columns import Columns, Floats, Frame, TableSource
from phenolens.analysis.formula import Formula
from phenolens.analysis.phylo.binary import LARGEST_VARIANCE, draw_binary
from phenolens.analysis.phylo.data import Family, ModelData, model_data
from phenolens.analysis.phylo.field import Branches
from phenolens.analysis.phylo.gaussian import draw_gaussian
from phenolens.analysis.phylo.summaries import effective_size, summarise
from phenolens.errors import InputError
from phenolens.formats.trees import Tree, name_key, read_trees

_DRAWS = {"gaussian": 4000, "binary": 1000}
_DRAWS_ALLOWED = range(100, 100_001)
_WORST_R_HAT = 1.05


@dataclass(frozen=True, eq=False, kw_only=True)
class PhyloFit:
    """A posterior, pooled over trees.

    `effects` and `variances` have a row for each quantity, with its `mean`, `sd`, `mode`, 95%
    highest-density interval (`low`, `high`), `ess`, `mcse` and `r_hat`.
    """

    formula: str
    family: Family
    effects: Frame
    """With `p_mcmc` too."""
    variances: Frame
    """`phylogenetic`, `h2`, and `residual` (gaussian) or `h2_with_logistic_variance` (binary)."""
    draws: Frame
    """Every draw of every quantity, indexed by the number of its tree."""
    rows: int
    species: int
    trees: int
    species_not_in_tree: tuple[str, ...]
    tips_not_in_table: tuple[str, ...]
    converged: bool
    notes: tuple[str, ...]

    @property
    def h2(self) -> float:
        """The posterior mean of phylogenetic / (phylogenetic + residual) variance."""
        return float(self.variances.loc["h2", "mean"])


def fit_phylo(
    table: TableSource,
    trees: Path | str | Sequence[Tree],
    formula: str,
    *,
    family: Family | None = None,
    species_column: str = "species",
    log10: Collection[str] = (),
    standardise: bool = False,
    where: Mapping[str, object] | None = None,
    intercept_only: bool = False,
    draws: int | None = None,
    seed: int = 0,
    workers: int | None = None,
    progress: Callable[[Iterable[Floats]], Iterable[Floats]] = iter,
) -> PhyloFit:
    """Fit a mixed model whose random effect is Brownian motion on a tree scaled to height 1.

    The model and its priors are those that He et al. (2021) gave to MCMCglmm.

    Args:
        table: A file or a DataFrame, with any number of rows for each species.
        trees: A Newick or Nexus file, or its trees. Their posteriors are pooled.
        formula: Such as `y ~ a + b`.
        family: By default binary if the response is all 0 and 1, and otherwise gaussian.
        species_column: The column that names tips.
        log10: Columns to replace by their logarithms.
        standardise: Then scale each numeric column, but a binary response, to mean 0 and SD 1.
        where: Use only the rows with these values.
        intercept_only: Fit the same rows without predictors, as the paper does for heritability.
        draws: The effective sample for each tree: by default 4,000 (gaussian) or 1,000 (binary).
        seed: The same seed gives the same result, whatever the number of workers.
        workers: How many trees to fit at once; by default, one for each core.
        progress: Wraps the trees' results as they arrive, as `tqdm` does.
    """
    if draws is not None and draws not in _DRAWS_ALLOWED:
        raise InputError(f"Ask for 100 to 100,000 draws, not {draws}.")
    if family not in (None, *_DRAWS):
        raise InputError(f"The family is gaussian or binary, not {family!r}.")
    parsed = Formula.parse(formula)
    trees = read_trees(trees) if isinstance(trees, Path | str) else trees
    data = model_data(
        Columns.of(table),
        parsed,
        trees,
        family=family,
        species_column=species_column,
        log10=log10,
        standardise=standardise,
        where=where,
    )
    design, effects = data.design.matrix, data.design.effects
    if intercept_only:
        formula, design, effects = f"{parsed.response} ~ 1", design[:, :1] ** 0, ("(Intercept)",)
    draws = draws or _DRAWS[data.family]
    prepared = [Branches.of(tree, _tips(tree, data.species)) for tree in trees]
    if not all(branches.ultrametric for branches in prepared):
        data.notes.append("The tips are not level. h2 is that of the tip furthest from the root.")

    draw = draw_gaussian if data.family == "gaussian" else draw_binary
    jobs = [
        (branches, design, data.response, draws, random)
        for branches, random in zip(
            prepared, np.random.default_rng(seed).spawn(len(trees)), strict=True
        )
    ]
    chains = list(progress(_run(draw, jobs, workers)))
    return _pool(chains, data, formula, effects, draws)


def _tips(tree: Tree, species: list[str]) -> np.ndarray:
    places = {name_key(tip): place for place, tip in enumerate(tree.tips)}
    return np.array([places[name] for name in species])


def _run(
    draw: Callable[..., Floats], jobs: Sequence[tuple[object, ...]], workers: int | None
) -> Iterable[Floats]:
    if len(jobs) == 1 or workers == 1:
        return (draw(*job) for job in jobs)
    import joblib  # type: ignore[import-untyped]

    pool = joblib.Parallel(min(workers or joblib.cpu_count(), len(jobs)), return_as="generator")
    return pool(joblib.delayed(draw)(*job) for job in jobs)


def _variances(chain: Floats, family: Family) -> dict[str, Floats]:
    if family == "gaussian":
        tree, residual = chain[:, -2:].T
        return {"phylogenetic": tree, "residual": residual, "h2": tree / (tree + residual)}
    tree = chain[:, -1]
    logistic = tree / (tree + 1 + np.pi**2 / 3)
    return {"phylogenetic": tree, "h2": tree / (tree + 1), "h2_with_logistic_variance": logistic}


def _pool(
    chains: list[Floats], data: ModelData, formula: str, names: tuple[str, ...], wanted: int
) -> PhyloFit:
    exact = data.family == "gaussian"
    derived = [_variances(chain, data.family) for chain in chains]
    effects = pd.DataFrame(
        [summarise([c[:, i] for c in chains], independent=exact) for i in range(len(names))],
        pd.Index(names, name="effect"),
    )
    variances = pd.DataFrame(
        [summarise([each[name] for each in derived], independent=exact) for name in derived[0]],
        pd.Index(list(derived[0]), name="quantity"),
    ).drop(columns="p_mcmc")
    converged = exact or (
        max(effects["r_hat"].max(), variances["r_hat"].max()) <= _WORST_R_HAT
        and min(effective_size(column) for chain in chains for column in chain.T) >= wanted / 2
    )
    if not converged:
        data.notes.append("A chain has not converged: see ess and r_hat. Ask for more draws.")
    if not exact and variances.loc["phylogenetic", "high"] > LARGEST_VARIANCE**0.5:
        data.notes.append(
            "The data set no upper bound on the phylogenetic variance, so it and the sizes of the "
            "effects reflect the prior. More species, or more rows for each, would help."
        )
    draws = [
        np.column_stack([chain[:, : len(names)], *each.values()])
        for chain, each in zip(chains, derived, strict=True)
    ]
    tree_numbers = np.repeat(np.arange(len(chains)) + 1, [len(chain) for chain in chains])
    return PhyloFit(
        formula=formula,
        family=data.family,
        effects=effects,
        variances=variances,
        draws=pd.DataFrame(
            np.vstack(draws), pd.Index(tree_numbers, name="tree"), [*names, *derived[0]]
        ),
        rows=len(data.species),
        species=len(set(data.species)),
        trees=len(chains),
        species_not_in_tree=data.not_in_tree,
        tips_not_in_table=data.not_in_table,
        converged=bool(converged),
        notes=tuple(data.notes),
    )
