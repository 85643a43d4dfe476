"""Phylogenetic mixed models: agreement with MCMCglmm, and time at the size of He et al. (2021)."""

import json
import time
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from benchmarks.figures import Figure
from phenolens.analysis.phylo import fit_phylo
from phenolens.formats.trees import read_trees
from tests.support import run

_FOLDER = "reference/mixed-models"
_QUANTITIES = {
    "var_phylo": "phylogenetic",
    "var_residual": "residual",
    "H2": "h2",
    "H2_with_logistic_variance": "h2_with_logistic_variance",
}


def measure(data: Path) -> Iterator[Figure]:
    """Score the six reference fits, then time the large ones."""
    yield from agreement(data)
    yield from _speed(data / _FOLDER)


def agreement(data: Path) -> Iterator[Figure]:
    """Give each fit's worst difference of means, in the two fits' combined Monte Carlo errors."""
    folder = data / _FOLDER
    for name, theirs in json.loads((folder / "mcmcglmm.json").read_text()).items():
        where = {"sex": "M", "region": "dorsal"} if name.endswith("male_dorsal") else None
        fit = fit_phylo(folder / "traits.csv", folder / "tree.nwk", theirs["formula"], where=where)
        pairs = [(fit.effects.loc[effect], row) for effect, row in theirs["fixed"].items()]
        pairs += [
            (fit.variances.loc[_QUANTITIES[q]], theirs[q]) for q in _QUANTITIES if q in theirs
        ]
        worst = max(abs(a["mean"] - b["mean"]) / np.hypot(a["mcse"], b["mcse"]) for a, b in pairs)
        yield Figure(f"{name}: Monte Carlo errors from MCMCglmm", worst, at_most=4)


def _speed(folder: Path) -> Iterator[Figure]:
    table, tree = folder / "large_traits.csv", folder / "large_tree.nwk"
    for response, family, limit, sample in (
        ("y", "gaussian", 3, 4000),
        ("present", "binary", 45, 750),
    ):
        formula, label = f"{response} ~ region + sex + uvb", f"4,500 species, {family}"
        start = time.perf_counter()
        fit = fit_phylo(table, tree, formula)
        once = time.perf_counter() - start
        yield Figure(f"{label}, from files: seconds", once, at_most=limit)
        size = fit.variances.loc["phylogenetic", "ess"]
        yield Figure(f"{label}: effective sample of the variance", size, at_least=sample)
        start = time.perf_counter()
        run("stats", "phylo", table, "--tree", tree, "--formula", formula).check_returncode()
        yield Figure(f"{label}, command: seconds", time.perf_counter() - start, at_most=limit)

    trees, start = read_trees(tree) * 4, time.perf_counter()
    fit_phylo(table, trees, formula, workers=2)
    ratio = len(trees) * once / (time.perf_counter() - start)
    yield Figure(f"{label}: speed-up of four trees on two workers", ratio, at_least=1.3)
