import json

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.distance import cdist

from phenolens import InputError
from phenolens.analysis.shape import analyse_shape, procrustes
from phenolens.formats.tps import TpsRecord
from tests.support import read_rows, run

KITE = np.array([[0, 0], [4, 1], [6, 0], [4, -2], [1, -1]], float)
TESTS = {"Pillai": "pillai", "Wilks": "wilks", "Hotelling-Lawley": "hotelling_lawley", "Roy": "roy"}


def kites(count=12):
    return 20 + KITE + np.random.default_rng(0).normal(0, 0.1, (count, *KITE.shape))


def records(points):
    return [TpsRecord(points=each, image=f"{n}.jpg") for n, each in enumerate(points)]


@pytest.fixture(scope="module")
def geomorph(real_data):
    folder = real_data / "reference/shape"
    return folder, json.loads((folder / "plethodon_results.json").read_text())


def test_alignment_and_components_match_geomorph(geomorph):
    folder, results = geomorph
    found = analyse_shape(folder / "plethodon.tps")
    flat = found.aligned.reshape(40, -1)
    distances = pd.read_csv(folder / "plethodon_distances.csv", index_col=0)
    scores = pd.read_csv(folder / "plethodon_pc_scores.csv", index_col=0)
    assert cdist(flat, flat) == pytest.approx(distances.to_numpy(), abs=1e-5)
    assert abs(found.components.scores.to_numpy()) == pytest.approx(
        abs(scores.to_numpy()), abs=1e-5
    )
    assert found.components.variance_share == pytest.approx(results["pc_proportion"], abs=1e-5)
    assert list(found.sizes["centroid_size_px"]) == pytest.approx(results["centroid_size"])


@pytest.mark.parametrize(
    ("case", "formula", "components"),
    [
        ("manova_one_way_all_pcs", "species", None),
        ("manova_one_way_5_pcs", "species", 5),
        ("manova_two_way_all_pcs", "species * site", None),
    ],
)
def test_manova_matches_r(geomorph, case, formula, components):
    folder, results = geomorph
    table = analyse_shape(
        folder / "plethodon.tps", folder / "plethodon_groups.csv", formula, components=components
    ).manova.set_index("test", append=True)
    for test, rows in results[case].items():
        for row in rows:
            ours = table.loc[(row["term"], TESTS[test]), ["statistic", "f", "df1", "df2", "p"]]
            theirs = [row[name] for name in ("statistic", "F", "df1", "df2", "p")]
            assert list(ours) == pytest.approx(theirs, rel=1e-4)


def test_the_command_writes_tables_and_a_plot(geomorph, tmp_path):
    folder, results = geomorph
    groups = ("--specimens", folder / "plethodon_groups.csv", "--formula", "species * site")
    done = run("stats", "shape", folder / "plethodon.tps", *groups, "-o", tmp_path, "--json")
    shares = json.loads(done.stdout)["pc_variance_share"]
    assert shares == pytest.approx(results["pc_proportion"], abs=1e-5)
    rows = {row["group"]: row for row in read_rows(tmp_path / "shape_distances.csv")}
    names = [name.replace(".", " ") for name in results["group_names"]]
    distances = np.array([[rows[a][b] for b in names] for a in names], float)
    assert distances == pytest.approx(np.array(results["group_centroid_distances"]), abs=1e-5)
    assert (tmp_path / "shape.png").stat().st_size > 10_000


@given(st.floats(-4, 4), st.floats(0.01, 100), st.floats(-1e3, 1e3))
def test_moving_a_specimen_changes_no_shape(angle, scale, shift):
    points = kites()
    moved = points.copy()
    turn = np.array([[np.cos(angle), np.sin(angle)], [-np.sin(angle), np.cos(angle)]])
    moved[3] = scale * points[3] @ turn + shift
    assert procrustes(moved) == pytest.approx(procrustes(points), abs=1e-8)


def test_specimens_with_missing_points_are_left_out_by_name():
    points = kites()
    points[2, 3] = np.nan
    found = analyse_shape(records(points))
    assert found.left_out == {"2.jpg": "missing point 4"}
    assert found.aligned == pytest.approx(procrustes(np.delete(points, 2, axis=0)))


def test_a_mirror_image_is_pointed_out():
    points = kites()
    points[5, :, 0] *= -1
    assert "mirror images: 5.jpg" in analyse_shape(records(points)).notes[0]


def test_too_few_specimens_for_the_components_is_explained():
    table = pd.DataFrame({"file": [f"{n}.jpg" for n in range(6)], "sex": list("fmfmfm")})
    with pytest.raises(InputError, match="room to test 4 components, not 5"):
        analyse_shape(records(kites(6)), table, "sex")
