from itertools import product

import numpy as np
import pandas as pd
import pytest
from scipy import optimize, special, stats

from phenolens import InputError
from phenolens.analysis.random_intercept import fit_binomial, fit_gaussian
from phenolens.analysis.weights import BEST, EQUAL, Design, compare_predictors
from phenolens.analysis.weights_tables import read_experiment
from phenolens.saliency import FEATURES

TIME = Design(outcome="time", response="time", group="bird")
SURVIVAL = Design(outcome="survival", response="survived", group="bird")


def experiment(count=120):
    """Trials whose outcomes follow salience under the weights 1, 0 and 0.5."""
    random = np.random.default_rng(0)
    features, birds = random.random((count, 3)), np.arange(count) % 8
    ease = features @ [1, 0, 0.5] / 1.5 + random.normal(0, 0.1, 8)[birds]
    trials = pd.DataFrame({"file": [f"{n}.png" for n in range(count)], "bird": birds})
    trials["time"] = np.exp(3 - 2 * ease + random.normal(0, 0.2, count))
    trials["survived"] = (random.random(count) < special.expit(5 - 10 * ease)).astype(int)
    trials["gabrat"], trials["noise"] = features[:, 0], random.random(count)
    grid = [
        (file, *weights, values @ weights / (sum(weights) or 1))
        for file, values in zip(trials["file"], features, strict=True)
        for weights in product((0, 0.5, 1), repeat=3)
    ]
    return trials, pd.DataFrame(grid, columns=["file", *FEATURES, "target_salience"])


@pytest.mark.parametrize("spread", [0, 1])
def test_the_gaussian_fit_maximises_the_full_likelihood(spread):
    random, groups = np.random.default_rng(1), np.arange(30) % 7 % 4
    x = random.normal(size=30)
    y = 2 * x + spread * random.normal(size=4)[groups] + random.normal(size=30)

    def cost(p):
        covariance = p[2] ** 2 * (groups[:, None] == groups) + np.exp(p[3]) * np.eye(30)
        return -stats.multivariate_normal.logpdf(y, p[0] + p[1] * x, covariance)

    direct, fit = optimize.minimize(cost, [0, 1, 1, 0]), fit_gaussian(y, x[:, None], groups)
    assert (fit.aic, fit.reliable) == (pytest.approx(2 * direct.fun + 8, abs=1e-5), True)
    assert fit.estimates[0] == pytest.approx(direct.x[1], abs=1e-4)
    assert fit.group_variance == pytest.approx(direct.x[2] ** 2, abs=1e-4)


def test_the_binomial_fit_is_close_to_numerical_integration():
    random, groups = np.random.default_rng(2), np.arange(600) % 10
    x = random.normal(size=600)
    y = (random.random(600) < special.expit(x + random.normal(size=10)[groups])).astype(float)
    nodes = np.linspace(-5, 5, 81)

    def cost(p):
        log_odds = p[0] + p[1] * x[:, None] + p[2] * nodes
        rows = y[:, None] * log_odds - np.logaddexp(0, log_odds)
        by_group = rows.reshape(60, 10, -1).sum(axis=0) + stats.norm.logpdf(nodes) + np.log(1 / 8)
        return -special.logsumexp(by_group, axis=1).sum()

    direct, fit = optimize.minimize(cost, [0, 1, 1]), fit_binomial(y, x[:, None], groups)
    assert fit.log_likelihood == pytest.approx(-direct.fun, abs=0.05)
    assert (fit.estimates[0], fit.reliable) == (pytest.approx(direct.x[1], abs=0.002), True)
    assert fit.group_variance == pytest.approx(direct.x[2] ** 2, rel=0.02)


@pytest.mark.parametrize("design", [TIME, SURVIVAL], ids=["time", "survival"])
def test_the_search_finds_the_true_weights(design):
    trials, grid = experiment(300)
    found = compare_predictors(trials, design, metrics=["noise", "gabrat"], grid=grid)
    assert found.best_weights == {"luminance": 1, "colour": 0, "orientation": 0.5}
    table = found.metrics.set_index("predictor")
    assert list(table.index) == [BEST, "gabrat", EQUAL, "noise"]
    assert (table["delta_aic"] - table["delta_aic_with_search"])["noise"] == pytest.approx(4)
    assert (len(found.search), found.trials, found.groups, found.notes) == (27, 300, 8, ())


def test_every_model_gets_the_same_trials():
    trials, grid = experiment()
    gappy = trials.assign(noise=trials["noise"].where(trials.index > 2))
    asked = {"metrics": ["noise", "gabrat"], "grid": grid[grid["file"] != "3.png"]}
    found, clean = (compare_predictors(table, TIME, **asked) for table in (gappy, trials[4:]))
    pd.testing.assert_frame_equal(found.metrics, clean.metrics)
    assert found.notes == ("4 of 120 trials were left out: 3 lack noise, 1 lack salience",)


def test_doubtful_fits_are_noted():
    trials, grid = experiment()
    trials = trials.assign(flat=0.1, exact=trials["survived"] + trials["noise"] / 2)
    notes = compare_predictors(trials, SURVIVAL, metrics=["flat", "exact", "gabrat"]).notes
    assert [note.split(": ")[-1] for note in notes] == ["flat", "exact"]
    taken = trials.assign(survived=1 - trials["survived"])
    assert "lasted longer" in compare_predictors(taken, SURVIVAL, grid=grid).notes[0]
    assert "no predictor" in compare_predictors(trials, TIME, metrics=["noise"]).notes[0]


@pytest.mark.parametrize(
    ("change", "fault"),
    [
        ({"time": 0}, "time holds 0"),
        ({"time": 5}, "the same in every trial"),
        ({"bird": "one"}, "in 1 groups"),
        ({"bird": range(120)}, "in 120 groups"),
        ({"noise": 1}, "constant or follows"),
        ({"gabrat": "high"}, "gabrat must hold numbers"),
        ({"gabrat": np.nan}, "120 lack gabrat"),
    ],
)
def test_trials_that_cannot_be_fitted_are_refused(change, fault):
    design = Design(outcome="time", response="time", group="bird", covariates=["noise"])
    with pytest.raises(InputError, match=fault):
        compare_predictors(experiment()[0].assign(**change), design, metrics=["gabrat"])


def test_tables_as_people_save_them(tmp_path):
    trials, scenes = tmp_path / "trials.csv", tmp_path / "camouflage.csv"
    lines = ["\ufeffField season;;;;", "File;Bird;Survived;Site;Height", "A;01;TRUE;oak;1,5", ""]
    lines += ["wood\\b.png;1;no;ash;2", "lost;1;NA;ash;"]
    trials.write_text("\r\n".join(lines), encoding="utf-8")
    scenes.write_text(
        "file,status,gabrat,hough_edges\nwood/b.png,flagged,0.25,\nwood/a.png,ok,0.5,"
    )
    design = Design(
        outcome="survival", response="survived", group="bird", covariates=["site", "height"]
    )
    read = read_experiment(trials, design, scenes=[scenes])
    assert read.trials[:2].to_numpy().tolist() == [
        ["01", 1, "oak", 1.5, 0.5],
        ["1", 0, "ash", 2, 0.25],
    ]
    assert read.metrics == ["gabrat"]
    assert [note.removeprefix(str(scenes)) for note in read.notes] == [
        " has no scene called lost",
        " flags 1 of its scenes: see their messages",
    ]
    scenes.write_text("file,gabrat\nwood/a.png,0.5\nfield/a.png,0.1")
    with pytest.raises(InputError, match=r"row 3, column 1 \(File\): A could be field/a.png or"):
        read_experiment(trials, design, scenes=[scenes])
