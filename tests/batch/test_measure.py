import json
import os
import shutil
from contextlib import closing

import pytest

from phenolens import InputError, OutputError
from phenolens_services.batch.crews import local
from phenolens_services.batch.crews.local import LocalCrew
from phenolens_services.batch.output import OutputFolder
from phenolens_services.batch.runner import measure_collection
from phenolens_services.batch.study import Study, read_study
from phenolens_services.operations import common
from tests.support import blob, encode, read_mask, read_rows, run

THRESHOLD = Study(method="threshold")


@pytest.fixture(scope="module")
def measure():
    with closing(LocalCrew()) as crew:
        yield lambda photos, out, options=THRESHOLD: measure_collection(photos, out, crew, options)


@pytest.fixture
def photos(tmp_path):
    (tmp_path / "photos").mkdir()
    for name in "abc":
        (tmp_path / f"photos/{name}.png").write_bytes(encode(blob()))
    return tmp_path / "photos"


@pytest.fixture
def out(tmp_path):
    return tmp_path / "out"


def table(out):
    return {row["file"]: row for row in read_rows(out / "measurements.csv")}


def test_mixed_sizes_are_measured_in_their_own_pixels(measure, photos, out):
    (photos / "large.jpg").write_bytes(encode(blob(2400, 3600), "JPEG"))
    measure(photos, out)
    mask = read_mask(out / "masks/large.jpg.png")
    row = table(out)["large.jpg"]
    assert (mask.shape, mask.max(), mask.sum()) == ((3600, 2400), 1, int(row["area_px"]))
    assert float(row["length_px"]) == pytest.approx(1800, rel=0.02)
    assert float(table(out)["a.png"]["length_px"]) == pytest.approx(120, rel=0.04)


def test_any_name_survives_and_stays_text(measure, photos, out):
    names = ["é ß/蝶 & co.PNG", "=1+1.png", "-5.png", '<img src=x>#"?%.png']
    (photos / "é ß").mkdir()
    for name in [*names, os.fsdecode(b"latin\xe9.png")]:
        shutil.copy(photos / "a.png", photos / name)

    assert measure(photos, out).statuses["ok"] == 8

    assert {"é ß/蝶 & co.PNG", "./=1+1.png", "./-5.png", r"latin\xe9.png"} < set(table(out))
    assert all((out / f"masks/{name}.png").is_file() for name in names)
    report = (out / "report.html").read_text("utf-8")
    assert "<img src=x>" not in report
    assert "overlays/%3Cimg%20src%3Dx%3E%23%22%3F%25.png.jpg" in report


def test_a_bad_photo_costs_one_row_and_exit_status_3(photos, out):
    (photos / "b.png").write_bytes(encode(blob())[:200])
    result = run("measure", photos, "-o", out, "--method", "threshold", "--json")
    assert (result.returncode, json.loads(result.stdout)["failed"]) == (3, 1)
    assert [row["status"] for row in table(out).values()] == ["ok", "failed", "ok"]
    assert ("damaged" in table(out)["b.png"]["message"], table(out)["b.png"]["area_px"]) == (
        True,
        "",
    )


def test_a_photo_that_crashes_the_decoder_costs_one_row(photos, out, tmp_path):
    (tmp_path / "sitecustomize.py").write_text(
        "import os, rawpy\nrawpy.imread = lambda _: os.kill(os.getpid(), 9)"
    )
    (photos / "b.nef").write_bytes(b"anything")
    result = run("measure", photos, "-o", out, "--method", "threshold", PYTHONPATH=str(tmp_path))
    assert result.returncode == 3
    assert [row["status"] for row in table(out).values()] == ["ok", "failed", "ok", "ok"]
    assert "decoder crashed" in table(out)["b.nef"]["message"]


def test_a_rerun_does_only_what_changed(measure, photos, out, monkeypatch):
    measure(photos, out)
    (photos / "a.png").touch()
    assert measure(photos, out).reused == 3

    (photos / "a.png").write_bytes(encode(blob(480, 320)))
    (out / "masks/b.png.png").unlink()
    assert measure(photos, out).reused == 1
    assert table(out)["a.png"]["photo_width_px"] == "480"

    monkeypatch.setattr(common, "ALGORITHM", common.ALGORITHM + 1)
    assert measure(photos, out).reused == 0
    assert measure(photos, out, Study(method="region-growing")).reused == 0


def test_no_result_outlives_its_photo(measure, photos, out):
    measure(photos, out)
    (photos / "a.png").unlink()
    (photos / "b.png").write_bytes(b"spoilt")
    measure(photos, out)
    assert {name: row["status"] for name, row in table(out).items()} == {
        "b.png": "failed",
        "c.png": "ok",
    }
    assert not (out / "masks/b.png.png").exists()


@pytest.mark.parametrize("place", [".", "masks", "more"])
def test_photos_are_never_written_over(measure, photos, place):
    for folder in ("masks", "more"):
        (photos / folder).mkdir()
        (photos / folder / "a.png.png").write_bytes(b"mine")
    source, target = (photos / "masks", photos) if place == "masks" else (photos, photos / place)
    with pytest.raises(OutputError, match="Choose"):
        measure(source, target)
    assert {path.read_bytes() for path in photos.rglob("a.png.png")} == {b"mine"}


def test_someone_elses_table_is_not_replaced(measure, photos, out):
    (out / ".phenolens").mkdir(parents=True)  # as a training project has
    (out / "measurements.csv").write_text("mine")
    with pytest.raises(OutputError, match="did not write"):
        measure(photos, out)


def test_results_inside_the_photo_folder_are_not_measured(measure, photos):
    assert [measure(photos, photos / "results").found for _ in range(2)] == [3, 3]


def test_photos_may_move_but_other_photos_do_not_replace_their_results(measure, photos, out):
    measure(photos, out)
    with pytest.raises(OutputError, match="holds the results of"):
        measure(photos / "a.png", out)
    assert measure(photos.rename(photos.with_name("moved")), out).reused == 3


def test_two_runs_cannot_share_a_folder(measure, photos, out):
    with OutputFolder(out).claimed(photos), pytest.raises(OutputError, match="another run"):
        measure(photos, out)


def test_the_report_puts_the_doubtful_first(measure, photos, out):
    (photos / "c.png").write_bytes(encode(blob() * 0))
    measure(photos, out)
    report = (out / "report.html").read_text("utf-8")
    assert report.index("overlays/c.png") < report.index("overlays/a.png")
    assert "no specimen found" in report


def test_the_command_line_overrides_the_study_file(tmp_path):
    study = tmp_path / "study.yaml"
    study.write_bytes(
        "method: chan-vese\r\norientation: EXIF\r\npoints: [[1, 2]]\r\n".encode("utf-8-sig")
    )
    assert read_study(study, {"method": "threshold"}) == Study(method="threshold", points=((1, 2),))
    study.write_text("metod: auto")
    with pytest.raises(InputError, match=r"study\.yaml: metod"):
        read_study(study, {})


def test_a_fault_of_ours_on_one_photo_costs_one_row(measure, photos, out, monkeypatch):
    def fragile(photo, *arguments):
        return 1 / 0 if photo.name == "b.png" else original(photo, *arguments)

    original = local.measure
    monkeypatch.setattr(local, "measure", fragile)
    assert measure(photos, out).statuses == {"ok": 2, "flagged": 0, "failed": 1}
    assert "ZeroDivisionError" in table(out)["b.png"]["message"]
