import json
import math

import numpy as np
import pandas as pd
import pytest
import tifffile
from click.testing import CliRunner
from hypothesis import given
from hypothesis import strategies as st

from phenolens import InputError
from phenolens.analysis.gaze import SceneMap, analyse_gaze, dwell_map, find_fixations, read_gaze
from phenolens.analysis.gaze_results import SavedMaps
from phenolens.saliency import SaliencyOptions
from phenolens_cli.saliency import saliency
from phenolens_cli.stats_gaze import gaze
from tests.support import blob, encode, read_rows

RAMP = np.tile(np.arange(101.0), (50, 1))


def fixations(rows, columns=("file", "subject", "group", "x", "y", "duration_ms", "trial_ms")):
    return find_fixations(pd.DataFrame(rows, columns=list(columns)), radius_px=1)


def searches(scenes=8):
    """One group looks at the low third of a ramp, and two look anywhere."""
    random = np.random.default_rng(0)
    return fixations(
        (f"{scene}.jpg", f"{group}{subject}", group, random.uniform(0, reach), 25, 200, 2500)
        for scene in range(scenes)
        for group, reach in (("=$\\low$", 33), ("any", 100), ("same", 100))
        for subject in range(3)
        for _ in range(10)
    )


def test_samples_become_fixations_across_short_blinks_only():
    nan = math.nan
    runs = [(10, 20), (40, 1), (70, 1), (100, 10), (nan, 3), (101, 10), (nan, 10), (100, 5), (0, 4)]
    x = np.repeat(*zip(*runs, strict=True))
    samples = pd.DataFrame({"file": "a", "time_ms": 10 * np.arange(len(x)), "x": x, "y": 7})
    found = find_fixations(samples.sample(frac=1, random_state=0), radius_px=5)
    expected = [[10, 7, 200, 640], [100.5, 7, 230, 640], [100, 7, 50, 640]]
    np.testing.assert_allclose(found[["x", "y", "duration_ms", "trial_ms"]], expected)
    later = find_fixations(samples, radius_px=5, skip_first=True)
    assert later[["duration_ms", "trial_ms"]].to_numpy().tolist() == [[230, 640], [50, 640]]


@given(st.lists(st.none() | st.integers(0, 12), min_size=1, max_size=60))
def test_fixations_never_outlast_their_trial(places):
    x = np.array([0, 0, 0, *places], float)
    samples = pd.DataFrame({"file": "a", "time_ms": 20 * np.arange(len(x)), "x": x, "y": 0})
    found = find_fixations(samples, radius_px=4)
    assert found["duration_ms"].sum() <= found["trial_ms"][0] == 20 * len(x)


def test_dwell_is_multiplied_by_duration():
    seen = fixations([("a", 20, 25, 300), ("a", 80, 10, 100)], ("file", "x", "y", "duration_ms"))
    dwell = dwell_map(seen, SceneMap(RAMP), sigma_px=4).values
    assert dwell[[25, 10, 25], [20, 80, 24]] == pytest.approx([1, 1 / 3, math.exp(-0.5)])


def test_share_and_rho_by_hand():
    values = RAMP.copy()
    values[:, 70:80] = np.nan
    seen = fixations(
        [
            ("a", "p", "g", 50, 25, 500, 1000),  # four of its five cells are at or under 50
            ("a", "p", "g", 75, 25, 300, 1000),  # excluded
            ("a", "q", "g", 10, 0, 200, 2000),  # one cell is off the map
            ("a", "q", "g", 90, 25, 900, 2000),
            ("a", "q", "g", -40, 25, 100, 2000),
        ]
    )
    result = analyse_gaze(seen, {"a": {"d": SceneMap(values)}}, px_per_degree=2, cutoff=0.5)
    row = result.curves.set_index("threshold").loc[0.5]
    assert (row["share"], row["chance"]) == pytest.approx((8 / 14, 51 / 91))
    assert (row["rho"], row["rho_se"]) == pytest.approx(((0.4 + 0.08) / 2, (0.4 - 0.08) / 2))
    known = ~np.isnan(values)
    dwell = dwell_map(seen, SceneMap(values), sigma_px=4).values
    assert result.correlations["r"][0] == pytest.approx(
        np.corrcoef(dwell[known], RAMP[known])[0, 1]
    )
    assert result.comparisons.empty


def test_the_bootstrap_finds_a_planted_difference_and_no_other():
    maps = {f"{n}.jpg": {"d": SceneMap(RAMP), "c": SceneMap(-RAMP)} for n in range(12)}
    result = analyse_gaze(searches(12), maps, px_per_degree=4)
    assert result.cutoff == 0.5
    rows = result.comparisons.set_index(["measure", "map", "group", "minus_map", "minus_group"])
    for measure, size in (("share", 0.5), ("rho", 0.4)):
        planted = rows.loc[measure, "d", "=$\\low$", "d", "any"]
        assert 0.3 < planted["low_95"] < size < planted["high_95"] < 0.6
        absent = rows.loc[measure, "d", "any", "d", "same"]
        assert absent["low_95"] < 0 < absent["high_95"]
    assert rows.loc["share", "d", "=$\\low$", "c", "=$\\low$"]["low_95"] == 1
    assert (result.correlations.groupby("map")["r"].mean() * [1, -1] > 0.1).all()


def test_maps_that_say_nothing_are_left_out_or_refused():
    maps = {"0.jpg": {"d": SceneMap(RAMP)}, "1.jpg": {"d": SceneMap(RAMP * 0)}}
    assert "1.jpg was left out" in analyse_gaze(searches(2), maps, px_per_degree=4).notes[0]
    with pytest.raises(InputError, match=r"no map, such as '2\.jpg'"):
        analyse_gaze(searches(3), maps, px_per_degree=4)
    with pytest.raises(InputError, match="no fixation is on a map"):
        analyse_gaze(searches(1).assign(y=900), maps, px_per_degree=4)
    with pytest.raises(InputError, match="No scene remains"):
        analyse_gaze(searches(1), {"0.jpg": {"d": SceneMap(RAMP * np.nan)}}, px_per_degree=4)


def test_a_table_from_a_spreadsheet(tmp_path):
    text = "\ufeffStudy 2\r\nImage;Participant;Outcome;X;Y;Duration ms\r\n"
    text += "r\\a.jpg;007;Found;1,5;2;90\r\n;;\r\nr\\a.jpg;007;found;3;4;110\r\n"
    (path := tmp_path / "gaze.csv").write_text(text, "utf-8")
    assert find_fixations(read_gaze(path), radius_px=1).to_numpy().tolist() == [
        ["r/a.jpg", "007", "Found", "1", 1.5, 2, 90, 200],
        ["r/a.jpg", "007", "Found", "1", 3, 4, 110, 200],
    ]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("file,x,y,duration\na,1,2,3", "no column duration_ms"),
        ("file,x,y,duration_ms\na,1,2,3\na,,2,3", "row 3: x is missing"),
        ("file,x,y,duration_ms\na,1,2,-3", "row 2: duration_ms must be above 0"),
        ("file,x,y,duration_ms\n,1,2,3", r"row 2, column 1 \(file\): it is empty"),
        ("file,x,y,duration_ms,trial_ms\na,1,2,300,5", "one trial_ms"),
        ("file,x,y,time_ms\na,1,2,0\na,1,2,0", "row 3: its time_ms has come before"),
        ("file,x,y,time_ms\na,1,2,0\na,1,2,0.1", "times are in milliseconds"),
    ],
)
def test_a_wrong_table_is_refused_by_row(tmp_path, text, message):
    (path := tmp_path / "gaze.csv").write_text(text)
    with pytest.raises(InputError, match=rf"gaze\.csv.*{message}"):
        find_fixations(read_gaze(path), radius_px=1)


def test_the_command_reads_a_folder_of_texture_maps(tmp_path):
    excluded, rows = RAMP > 90, []
    for file in ("0.jpg", "1.jpg"):
        (folder := tmp_path / "texture" / file).mkdir(parents=True)
        for name, values in {"distance": RAMP, "control": -RAMP, "excluded": excluded}.items():
            tifffile.imwrite(folder / f"{name}.tif", np.float32(values))
        rows.append(f"{file},ok,3,5,0.5,2\n")
    header = "file,status,first_centre_x_px,first_centre_y_px,step_x_px,step_y_px\n"
    (tmp_path / "texture.csv").write_text(header + "".join(rows))
    seen = searches(2)
    named = seen.assign(file=seen["file"].replace({"0.jpg": "C:\\shown\\0.JPG", "1.jpg": "1"}))
    named.to_csv(tmp_path / "eyes.csv", index=False)

    arguments = [tmp_path / "eyes.csv", "--maps", tmp_path, "--px-per-degree", 4, "--json"]
    done = CliRunner().invoke(
        gaze, list(map(str, [*arguments, "-o", tmp_path / "out"])), catch_exceptions=False
    )
    values = np.where(excluded, np.nan, RAMP)
    maps = {
        "distance": SceneMap(values, (3, 5), (0.5, 2)),
        "control": SceneMap(-values, (3, 5), (0.5, 2)),
    }
    expected = analyse_gaze(seen, dict.fromkeys(seen["file"], maps), px_per_degree=4).comparisons
    printed = pd.DataFrame(json.loads(done.stdout)["comparisons"])
    pd.testing.assert_frame_equal(printed, expected, atol=1e-6)
    assert read_rows(tmp_path / "out/scenes.csv")[0]["group"] == "'=$\\low$"
    pictures = {path.name for path in (tmp_path / "out").rglob("*.png")}
    assert pictures == {"curves.png", "bootstrap.png", "correlations.png", "0.jpg.png", "1.jpg.png"}


def test_a_saved_saliency_map_lies_where_the_result_does(client, tmp_path):
    (photo := tmp_path / "a.png").write_bytes(encode(blob(400, 300)))
    CliRunner().invoke(saliency, [str(photo), "-o", str(tmp_path / "out")], catch_exceptions=False)
    saved = SavedMaps(tmp_path / "out", tifffile.imread)["a.png"]["saliency"]
    direct = SceneMap.all_of(client.saliency(photo, SaliencyOptions()))["saliency"]
    np.testing.assert_array_equal(saved.values, direct.values)
    assert (saved.first_centre_px, saved.step_px) == (direct.first_centre_px, direct.step_px)
    assert [centres.mean() for centres in saved.centres] == pytest.approx([199.5, 149.5])
