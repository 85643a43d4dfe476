import json

import numpy as np
import pandas as pd
import pytest

from benchmarks.phylo import agreement
from phenolens import InputError
from phenolens.analysis.phylo import fit_phylo
from phenolens.formats.trees import format_trees, parse_trees
from tests.support import read_rows, run

DEPTH = 6


def balanced(prefix="sp_"):
    if len(prefix) == DEPTH + 3:
        return prefix
    return f"({balanced(prefix + '0')}:1,{balanced(prefix + '1')}:1)"


TREES = parse_trees(balanced() + ";", "tree")


@pytest.fixture(scope="module")
def traits():
    """Four rows a species, with an effect of 0.5 and a heritability of 0.8."""
    random = np.random.default_rng(0)
    steps = [random.normal(size=2**d).repeat(2 ** (DEPTH - d)) for d in range(1, DEPTH + 1)]
    inherited = (2 * sum(steps) / DEPTH**0.5).repeat(4)
    x = random.normal(size=len(inherited))
    y = inherited + 0.5 * x + random.normal(size=len(x))
    return pd.DataFrame({"species": np.repeat(TREES[0].tips, 4), "x": x, "y": y})


def test_six_fits_match_mcmcglmm(real_data):
    figures = list(agreement(real_data))
    assert len(figures) == 6
    assert not [str(figure) for figure in figures if figure.missed]


def test_gaussian_means_match_numerical_integration(real_data):
    folder = real_data / "reference/mixed-models"
    exact = json.loads((folder / "gaussian_grid_means.json").read_text())["gaussian_full"]
    fit = fit_phylo(folder / "traits.csv", folder / "tree.nwk", "y ~ region + sex + uvb")
    assert fit.h2 == pytest.approx(exact["H2"], abs=2e-4)
    assert fit.effects["mean"].to_dict() == pytest.approx(exact["fixed"], abs=2e-3)


def test_intervals_hold_the_simulated_truth(traits):
    fit = fit_phylo(traits, TREES, "y ~ x")
    assert fit.effects.loc["x", "low"] < 0.5 < fit.effects.loc["x", "high"] < 0.8
    assert 0.55 < fit.variances.loc["h2", "low"] < 0.8 < fit.variances.loc["h2", "high"]


def test_a_binary_trait_converges_and_has_both_heritabilities(traits):
    fit = fit_phylo(traits.assign(y=traits["y"] > traits["y"].median()), TREES, "y ~ x", draws=200)
    assert (fit.family, fit.converged) == ("binary", True)
    assert fit.effects.loc["x", "p_mcmc"] < 0.01
    assert fit.variances.loc["h2_with_logistic_variance", "mean"] < fit.h2


def test_trees_are_pooled_alike_by_any_number_of_workers(traits):
    one, two = (fit_phylo(traits, TREES * 2, "y ~ x", workers=n) for n in (1, 2))
    assert len(one.draws) == 8000
    assert one.draws.to_numpy() == pytest.approx(two.draws.to_numpy())


def test_transforms_are_those_done_by_hand(traits):
    positive = traits.assign(y=10 ** traits["y"])
    scaled = traits.assign(**{n: (traits[n] - traits[n].mean()) / traits[n].std() for n in "xy"})
    asked = fit_phylo(positive, TREES, "y ~ x", log10=["y"], standardise=True)
    assert asked.h2 == pytest.approx(fit_phylo(scaled, TREES, "y ~ x").h2)


def test_the_command_reads_a_european_table_and_lists_strays(traits, tmp_path):
    spelt = traits.assign(species=traits["species"].str.replace("_", " ").str.capitalize())
    spelt.loc[len(spelt)] = ["Raphus cucullatus", 0, 0]
    spelt.to_csv(tmp_path / "traits.csv", sep=";", decimal=",", index=False)
    (tmp_path / "tree.nex").write_text(format_trees(TREES, "nexus"))
    done = run(
        *("stats", "phylo", tmp_path / "traits.csv", "--tree", tmp_path / "tree.nex"),
        *("--formula", "y ~ x", "--paper-h2", "--json", "-o", tmp_path / "out"),
    )
    values = json.loads(done.stdout)
    assert values["h2"] == pytest.approx(fit_phylo(traits, TREES, "y ~ x").h2)
    assert values["paper_h2"] < values["h2"]
    assert values["species_not_in_tree"] == ["Raphus cucullatus"]
    assert [row["effect"] for row in read_rows(tmp_path / "out/effects.csv")] == [
        "(Intercept)",
        "x",
    ]
    assert (tmp_path / "out/forest.png").stat().st_size > 5000


@pytest.mark.parametrize(
    ("formula", "cause"),
    [
        ("y ~ print(x)", "Cannot read the formula"),
        ("y ~ mass", "mass"),
        ("y ~ x + twice", "twice follows from"),
        ("sign ~ x", "predict some responses perfectly"),
    ],
)
def test_a_model_that_cannot_be_fitted_says_why(traits, formula, cause):
    with pytest.raises(InputError, match=cause):
        fit_phylo(traits.assign(twice=2 * traits["x"], sign=traits["x"] > 0), TREES, formula)
