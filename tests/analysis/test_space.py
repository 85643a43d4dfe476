import json

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner
from scipy.spatial.distance import cdist, pdist

from phenolens import InputError
from phenolens.analysis.distances import geographic_distances, mean_distances
from phenolens.analysis.mimicry import compare_pairs, mutual_convergence
from phenolens.analysis.space import PhenotypeSpace
from phenolens.formats.trees import read_trees
from phenolens_cli.stats import stats
from tests.support import read_rows

RACES = [f"r{n}" for n in range(6)]
MIMICS = [(f"erato {race}", f"melpomene {race}") for race in RACES]
GROUP = ["species", "race"]


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """Two species of six races, with five photos each. Races of one name look alike."""
    folder, random = tmp_path_factory.mktemp("space"), np.random.default_rng(0)
    looks = dict(zip(RACES, random.normal(0, 3, (6, 16)), strict=True))
    rows = [
        (f"={s}{r}{n}.jpg", s, r) for s in ("erato", "melpomene") for r in RACES for n in range(5)
    ]
    specimens = pd.DataFrame(rows, columns=["file", *GROUP])
    vectors = [looks[r] + (s == "erato") + random.normal(0, 0.3, 16) for _, s, r in rows]
    table = pd.DataFrame(vectors, specimens["file"]).add_prefix("z")
    table.to_csv(folder / "embeddings.csv")
    specimens[::-1].to_csv(folder / "specimens.csv", index=False)
    (folder / "mimics.csv").write_text("Erato,Melpomene\n" + "".join(f"{r},{r}\n" for r in RACES))
    return folder


@pytest.fixture(scope="module")
def space(folder):
    return PhenotypeSpace.of(folder / "embeddings.csv", folder / "specimens.csv", group=GROUP)


def command(name, folder, out, *more):
    words = [name, folder / "embeddings.csv", "--specimens", folder / "specimens.csv", *more]
    words += ["--group", "species", "--group", "race", "--json", "-o", out]
    return json.loads(CliRunner().invoke(stats, map(str, words), catch_exceptions=False).stdout)


def test_mean_distances_are_those_of_every_pair():
    values = np.random.default_rng(0).normal(5, 1, (1700, 3))
    groups = np.array(["a", "b"] * 850, object)
    found = mean_distances(values, groups)
    assert found.loc["a", "b"] == pytest.approx(cdist(values[::2], values[1::2]).mean())
    assert found.loc["b", "b"] == pytest.approx(pdist(values[1::2]).mean())


def test_the_pole_is_ten_thousand_km_from_the_equator():
    found = geographic_distances(np.array([90, 0, np.nan]), np.array([0, 70, 0.0]), list("abc"))
    assert list(found.index) == ["a", "b"]
    assert found.loc["a", "b"] == pytest.approx(10_007.5, abs=0.1)


def test_only_true_mimics_pass_the_permutation_test(space):
    within = space.group_values("species")
    true = compare_pairs(space.group_distances(), MIMICS, within=within)
    assert true.summary["mean"].is_monotonic_increasing
    assert true.permutation_p == pytest.approx(1 / 720, abs=0.0015)
    false = [(a, b) for (a, _), (_, b) in zip(MIMICS, np.roll(MIMICS, 1, 0), strict=True)]
    assert compare_pairs(space.group_distances(), false, within=within).permutation_p > 0.2


def test_convergence_is_mutual_only_between_mimics(space):
    assert mutual_convergence(space, MIMICS[0], MIMICS[1]).mutual
    assert not mutual_convergence(
        space, ("erato r0", "melpomene r1"), ("erato r1", "melpomene r0")
    ).mutual
    with pytest.raises(InputError, match="no group 'erato r9'"):
        mutual_convergence(space, MIMICS[0], ("erato r9", "melpomene r1"))


def test_the_space_command_finds_neighbours_and_clusters(folder, tmp_path):
    assert command("space", folder, tmp_path, "--nearest", 1)["groups"] == 12
    nearest = read_rows(tmp_path / "nearest.csv")
    assert all(row["specimen"][:-5] == row["neighbour"][:-5] for row in nearest)
    assert not any(row["specimen"].startswith("=") for row in nearest)
    cluster = {row["group"]: row["cluster"] for row in read_rows(tmp_path / "clusters.csv")}
    assert all(cluster[one] == cluster[other] for one, other in MIMICS)


def test_the_mimicry_and_convergence_commands(folder, tmp_path):
    test = command("mimicry", folder, tmp_path, "--mimics", folder / "mimics.csv")
    assert test["mann_whitney_p"]["mimic_other"] < 0.001
    named = ("--mimics", *MIMICS[0], "--relatives", *MIMICS[1])
    assert command("convergence", folder, tmp_path, *named)["mutual"]
    assert {path.name for path in tmp_path.glob("*.png")} == {"pairs.png", "convergence.png"}


def test_the_tree_joins_mimics_and_not_species(folder, tmp_path):
    sides = (",".join(pair[side].replace(" ", "_") for pair in MIMICS) for side in (0, 1))
    (tmp_path / "genes.nwk").write_text("(({}),({}));".format(*sides))
    values = command("tree", folder, tmp_path / "out", "--against", tmp_path / "genes.nwk")
    assert values["robinson_foulds"][0]["normalised"] == 1
    support = {row["tips"]: float(row["support"]) for row in read_rows(tmp_path / "out/splits.csv")}
    assert all(support["|".join(pair)] > 0.9 for pair in MIMICS)
    assert len(read_trees(tmp_path / "out/replicates.nwk")) == 100
