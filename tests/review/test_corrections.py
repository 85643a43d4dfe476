"""Corrections, made through the page's routes, and what becomes of them."""

import json
import sqlite3
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import cv2
import httpx
import numpy as np
import pytest
from PIL import Image

from phenolens import InputError, ModelError, OutputError, Standards
from phenolens_services.batch.study import Study
from phenolens_services.io.labels import LabelOptions, read_labels
from phenolens_services.io.photos import list_photos
from phenolens_training import project
from phenolens_training.dataset import Dataset
from phenolens_training.layout import Layout
from phenolens_training.params import read_params
from phenolens_training.stages import prepare
from tests.review.conftest import Tab, eventually, table
from tests.support import blob, encode, read_mask, read_rows, reviewing, run


def test_corrections_reach_the_table_and_survive_other_settings(measure, out):
    before = table(out)
    with reviewing(out) as (_, url):
        Tab(url, "a.png").paint(20, 20)
        Tab(url, "b.png").edit("accept")
        Tab(url, "c.png").edit("reject")
        assert eventually(lambda: table(out)["c.png"]["review"] == "rejected")
    for rows in (table(out), measure(Study(method="region-growing"))):
        assert [row["review"] for row in rows.values()] == ["corrected", "accepted", "rejected"]
        assert int(rows["a.png"]["area_px"]) - int(before["a.png"]["area_px"]) in range(100, 140)
        assert rows["b.png"]["area_px"] == before["b.png"]["area_px"]
        assert (rows["c.png"]["status"], rows["c.png"]["area_px"]) == ("flagged", "")
        assert read_mask(out / "masks/a.png.png")[20, 20] == 1


def test_a_specimen_table_of_other_photos_is_refused(out, tmp_path):
    (table := tmp_path / "other.csv").write_text("file,species\nz.png,x\n")
    result = run("review", out, "--specimens", table, "--no-browser")
    assert (result.returncode, "no row names" in result.stderr) == (1, True)


def test_undo_steps_back_to_the_prediction_and_history_stays(out):
    before = table(out)
    with reviewing(out) as (_, url):
        tab = Tab(url, "a.png")
        predicted, once = tab.state["outlines"], tab.paint(20, 20).state["outlines"]
        assert tab.edit("clear").edit("reject").state["outlines"] == {}
        assert tab.edit("undo").edit("undo").state["outlines"] == once != predicted
        assert Tab(url, "a.png").edit("undo").state["outlines"] == predicted
        assert "nothing to undo" in Tab(url, "a.png").send("undo").text
    assert table(out) == before
    with closing(sqlite3.connect(out / "corrections.sqlite")) as database:
        assert database.execute("SELECT count(*) FROM revisions").fetchone() == (6,)


def test_of_several_tabs_only_one_can_replace_a_revision(out):
    with reviewing(out) as (_, url), ThreadPoolExecutor(4) as pool:
        tabs = [Tab(url, "a.png") for _ in range(4)]
        answers = list(pool.map(lambda tab: tab.send("clear"), tabs))
    assert sorted(answer.status_code for answer in answers) == [200, 409, 409, 409]


def test_a_changed_photo_is_noticed_and_its_correction_waits(measure, photos, out):
    original = (photos / "a.png").read_bytes()
    with reviewing(out) as (_, url):
        tab = Tab(url, "a.png").paint(20, 20)
        Tab(url, "b.png").edit("accept")
        (photos / "a.png").write_bytes(encode(blob(colour=(90, 200, 60))))
        assert "changed on disk" in tab.send("accept").text
    row = measure()["a.png"]
    assert (row["review"], row["status"], row["parts"]) == ("outdated", "flagged", "1")
    labels = read_labels(out, list_photos(photos).photos)
    assert (list(labels.photos), "changed since" in labels.notes[0]) == (["b.png"], True)

    (photos / "a.png").write_bytes(original)
    assert (measure()["a.png"]["review"], table(out)["a.png"]["parts"]) == ("corrected", "2")


def test_labels_from_nothing_are_tabled_and_exported(photos, out, tmp_path):
    with pytest.raises(InputError, match="nothing has been reviewed"):
        read_labels(out, list_photos(photos).photos)
    with reviewing(out) as (_, url):
        a, b = Tab(url, "a.png"), Tab(url, "b.png")
        for kind, name in [("classes", "typo"), ("classes", "wing"), ("points", "=tip")]:
            a.define(kind, name).raise_for_status()
        a.define("points", "eye")
        a.edit("clear").paint(50, 50, "wing").edit("point", name="=tip", at=(50.5, 48))
        a.edit("point", name="eye", at=None)
        b.edit("point", name="eye", at=(5, 6))
        Tab(url, "c.png").paint(9, 9).edit("reject")
        assert "used in a.png" in a.define("classes", "wing", remove=True).text
        a.define("classes", "typo", remove=True).raise_for_status()

    assert json.loads((out / "run.json").read_text())["classes"] == ["specimen", "wing"]
    assert read_mask(out / "masks/a.png.png")[50, 50] == 2
    assert table(out)["a.png"]["area_wing_px"] == table(out)["a.png"]["area_px"]
    points = [tuple(row.values())[:3] for row in read_rows(out / "landmarks.csv")]
    assert points == [
        *[("a.png", "'=tip", "50.5"), ("a.png", "eye", "")],
        *[("b.png", "'=tip", ""), ("b.png", "eye", "5.0")],
    ]
    for name in ("coco.json", "points.tps", "points.csv"):
        result = run("labels", out, "-o", tmp_path / name)
        assert "neither placed nor marked absent, in: b.png" in result.stderr
        labels = read_labels(tmp_path / name, list_photos(photos).photos, LabelOptions())
        assert list(labels.photos) == ["a.png"]
        np.testing.assert_array_equal(labels.photos["a.png"].points, [(50.5, 48), (np.nan,) * 2])
    exported = read_labels(tmp_path / "coco.json", list_photos(photos).photos)
    assert exported.classes == ("wing",)
    assert np.array_equal(exported.photos["a.png"].mask() * 2, read_mask(out / "masks/a.png.png"))
    assert "already exists" in run("labels", out, "-o", tmp_path / "coco.json").stderr


def test_training_depends_on_the_corrections_alone(photos, out, tmp_path, monkeypatch):
    with reviewing(out) as (_, url):
        Tab(url, "a.png").paint(20, 20)
        Tab(url, "b.png").edit("accept")
    monkeypatch.setattr(project, "_dvc", lambda *_: None)
    with pytest.raises(ModelError):  # as no stage ran
        project.train_project(tmp_path / "p", "m", photos, out, {"data": {"task": "segmentation"}})
    monkeypatch.chdir(tmp_path / "p")
    params = read_params().models["m"]
    prepare.run(Layout("m"), params)

    dataset = Dataset.open(Layout("m").prepared)
    assert params.data.labels.as_posix() == "../out/corrections.sqlite"
    assert {e.name: dataset.mask(e)[20, 20] for e in dataset.examples} == {"a.png": 1, "b.png": 0}


def test_dragged_standards_calibrate_a_16_bit_photo(measure, photos, tmp_path):
    linear = np.zeros((400, 600, 3))
    linear[120:280, 200:400] = 0.3
    percents, centres = (5, 20, 40, 60), [(60 + 80 * n, 360) for n in range(4)]
    for percent, (x, y) in zip(percents, centres, strict=True):
        linear[y - 12 : y + 12, x - 12 : x + 12] = percent / 100
    encoded = np.where(linear > 0.0031308, 1.055 * linear ** (1 / 2.4) - 0.055, 12.92 * linear)
    cv2.imwrite(str(photos / "a.png"), np.rint(encoded * 65535).astype(np.uint16))
    study = Study(method="threshold", standards=Standards(reflectance_percent=percents))
    assert "not calibrated" in measure(study)["a.png"]["doubt_reasons"]

    with reviewing(tmp_path / "out") as (_, url):
        tab = Tab(url, "a.png")
        for index, centre in enumerate(centres):
            tab.edit("standard", index=index, at=centre)
        (tmp_path / "shown.jpg").write_bytes(tab.http.get("picture?name=a.png").content)
    assert Image.open(tmp_path / "shown.jpg").getpixel((300, 200))[0] == pytest.approx(149, abs=2)
    row = table(tmp_path / "out")["a.png"]
    assert (row["status"], float(row["reflectance_vG"])) == ("ok", pytest.approx(0.3, abs=0.005))


def test_only_its_own_page_gets_in_and_only_to_the_collection(photos, out):
    with reviewing(out) as (_, url), httpx.Client(base_url=url) as http:
        assert "default-src 'self'" in http.get("").headers["content-security-policy"]
        refused = [
            http.get(httpx.URL(url).copy_with(path="/cards")),
            http.get("cards", headers={"Host": "elsewhere.example"}),
            http.post("names", json={}, headers={"Origin": "http://127.0.0.1:1"}),
        ]
        assert [answer.status_code for answer in refused] == [403] * 3
        for route in ("picture", "overlay", "state"):
            for name in ("../out/run.json", str(photos / "a.png")):
                assert http.get(route, params={"name": name}).status_code == 404
        assert http.get("%2e%2e/app.py").status_code == 404
        assert http.post("change", content=b" " * 3_000_000).status_code == 413
        assert (
            "a review is using it"
            in run("measure", photos, "-o", out, "--method", "threshold").stderr
        )
    assert not (out / "corrections.sqlite").exists()


@pytest.mark.parametrize("damage", ["version", "bytes"])
def test_corrections_that_cannot_be_read_stop_a_run_and_are_left_alone(measure, out, damage):
    path = out / "corrections.sqlite"
    with closing(sqlite3.connect(path)) as database:
        database.execute("PRAGMA user_version = 2")
    if damage == "bytes":
        path.write_bytes(b"spoilt" * 100)
    content = path.read_bytes()
    with pytest.raises(OutputError, match="Upgrade" if damage == "version" else "backup"):
        measure()
    assert path.read_bytes() == content
