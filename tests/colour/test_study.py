import json
from contextlib import closing
from dataclasses import replace

import pytest
import tifffile
from hypothesis import given
from hypothesis import strategies as st

from phenolens import InputError, OutputError
from phenolens_services.batch.crews.local import LocalCrew
from phenolens_services.batch.outliers import UsualScale
from phenolens_services.batch.runner import measure_collection
from phenolens_services.batch.specimens import mean_rows
from phenolens_services.batch.study import read_study
from phenolens_services.io.photos.pairs import PairNames, pair_by_name
from tests.colour.bench import PLUMAGE, UV, options, raw_pair, scene
from tests.support import read_rows

STUDY = options(px_per_mm=4, cone_image=True).model_dump(mode="json", exclude_defaults=True)
PAIR, PALE = raw_pair(scene()), raw_pair(scene(PLUMAGE | {"uR": 0.6, "uB": 0.55}))


@pytest.fixture
def measure(mapping_folder, tmp_path):
    (tmp_path / "photos").mkdir()

    def run(photos=(), **fields):
        for name, content in dict(photos).items():
            (tmp_path / "photos" / name).write_bytes(content)
        (tmp_path / "study.yaml").write_text(json.dumps(STUDY | {"pairs": {}} | fields))
        study = read_study(tmp_path / "study.yaml", {})
        record = measure_collection(tmp_path / "photos", tmp_path / "out", crew, study)
        return record, {row["file"]: row for row in read_rows(tmp_path / "out/measurements.csv")}

    with closing(LocalCrew([mapping_folder])) as crew:
        yield run


def test_pairs_are_one_row_and_the_unpaired_are_reported(measure, tmp_path):
    names = ("a_Vis_G1.dng", "A_uv_G2.DNG", "b_Vis_G3.dng", "c_UV_G6.dng")
    record, rows = measure(zip(names, [*PAIR, *PAIR], strict=True))
    pair, lone, stray = rows.values()
    assert (pair["status"], pair["uv_file"], pair["eye"]) == ("ok", "A_uv_G2.DNG", "avian-uv")
    assert float(pair["length_mm"]) == pytest.approx(100, rel=0.02)
    assert float(pair["reflectance_uR"]) == pytest.approx(0.3, abs=0.003)
    assert (lone["status"], lone["mean_u"], lone["reflectance_uR"]) == ("flagged", "", "")
    assert "no UV partner" in lone["message"]
    assert (stray["status"], "no visible partner" in stray["message"]) == ("failed", True)
    assert record.visual_model.receptors == ("u", "s", "m", "l")

    assert read_rows(tmp_path / "out/colours.csv")[0]["catch_u"] == pair["catch_u"]
    with tifffile.TiffFile(tmp_path / "out/cones/a_Vis_G1.dng.tif") as cones:
        assert (cones.imagej_metadata["Labels"], cones.series[0].shape) == (
            [*"usmld"],
            (5, 480, 640),
        )
    report = (tmp_path / "out/report.html").read_text("utf-8")
    for part in ("Tetrahedral colour space", "Calibration curves", "a_Vis_G1.dng.uv.jpg"):
        assert part in report


def test_a_changed_uv_photo_is_measured_again_and_leaves_nothing_stale(measure, tmp_path):
    _, before = measure({"a_Vis.dng": PAIR.visible, "a_UV.dng": PAIR.uv})
    assert measure({"a_UV.dng": PAIR.uv})[0].reused == 1
    record, after = measure({"a_UV.dng": PALE.uv})
    assert record.reused == 0
    assert float(after["a_Vis.dng"]["mean_u"]) > float(before["a_Vis.dng"]["mean_u"]) + 0.1

    _, burnt = measure({"a_UV.dng": raw_pair(scene(), uv=replace(UV, gains=(9, 1, 9))).uv})
    row = burnt["a_Vis.dng"]
    assert [c for c in row if c.startswith(("reflectance", "catch", "mean_")) and row[c]] == []
    assert read_rows(tmp_path / "out/colours.csv") == list((tmp_path / "out/cones").iterdir()) == []


def test_pairs_and_specimens_come_from_a_table(measure, tmp_path):
    (tmp_path / "birds.csv").write_text(
        "Drawer 4\nfile.vis;file.uv;Scientific name;Sex\n"
        "C:\\birds\\1.JPG;2.jpg;=Parus major;M\n;;;\n3;4;=parus_major;m\n",
        "utf-8-sig",
    )
    photos = {f"{number}.dng": file for number, file in enumerate([*PAIR, *PALE], 1)}
    _, rows = measure(photos, pairs="birds.csv", specimens="birds.csv")
    assert [(row["uv_file"], row["sex"]) for row in rows.values()] == [
        ("2.dng", "M"),
        ("4.dng", "M"),
    ]
    (means,) = read_rows(tmp_path / "out/means.csv")
    assert (means["species"], means["specimens"]) == ("'=Parus major", "2")
    assert float(means["reflectance_uR"]) == pytest.approx(0.45, abs=0.003)

    (tmp_path / "birds.csv").write_text("visible,uv\n1,2\n3,2\n")
    with pytest.raises(InputError, match=r"2\.dng more than once"):
        measure(pairs="birds.csv")


def test_someones_own_means_are_not_replaced(measure, tmp_path):
    measure({"a_Vis.dng": PAIR.visible})
    (tmp_path / "out/means.csv").write_text("mine")
    (tmp_path / "birds.csv").write_text("file,species\na_Vis,x\n")
    with pytest.raises(OutputError, match="did not write"):
        measure(specimens="birds.csv")
    assert (tmp_path / "out/means.csv").read_text() == "mine"
    assert "a_Vis.dng" in (tmp_path / "out/measurements.csv").read_text()


def test_a_mapping_with_no_standards_is_refused(measure):
    with pytest.raises(InputError, match="needs `standards`"):
        measure({"a_Vis.dng": PAIR.visible}, standards=None, cone_image=False)


def test_specimens_count_alike_however_many_photos_they_have():
    rows = [
        {"file": f"{u}", "status": "ok", "species": "x", "specimen": specimen, "mean_u": u}
        for specimen, u in (("a", 0.1), ("a", 0.3), ("b", 0.6), ("c", None))
    ]
    (means,) = mean_rows(rows, ["species"], ["mean_u"])
    assert (means["specimens"], means["photos"], means["mean_u"]) == (2, 3, pytest.approx(0.4))


@pytest.mark.parametrize(
    ("scales", "odd"),
    [
        ([16, 16.1, 16.3, 15.9, 32.2, None], [32.2]),
        ([16, 16, 16, 16.5], []),
        ([10, 12, 14, 16, 18, 80], [80]),
    ],
)
def test_a_scale_unlike_the_rest_is_flagged(scales, odd):
    rows = [{"status": "ok", "message": "", "px_per_mm": scale} for scale in scales]
    checked = map(UsualScale.of(rows).check, rows)
    assert [row["px_per_mm"] for row in checked if row["status"] == "flagged"] == odd


def test_photos_pair_within_their_folder_and_format():
    names = [
        *(
            f"{box}/Parus_1_{light}.{kind}"
            for box in "ab"
            for light in ("Vis_G1", "UV_G2")
            for kind in ("NEF", "jpg")
        ),
        *(
            "c_Vis_1.NEF",
            "c_UV_2.NEF",
            "c_UV_3.NEF",
            "Sitta_uvaria_Vis_1.NEF",
            "Sitta_uvaria_UV_2.NEF",
        ),
    ]
    pairing = pair_by_name(names, PairNames())
    assert list(pairing.partners.values()) == [
        name.replace("Vis_G1", "UV_G2").replace("Vis_1", "UV_2") for name in pairing.partners
    ]
    assert (len(pairing.partners), list(pairing.faults)) == (5, names[8:11])


NAME_PARTS = (("", "b/"), "aAb", ("_Vis", "_UV", "_vis_UV", ""), ("", "_1", "_2"), (".nef", ".jpg"))


@given(st.sets(st.tuples(*map(st.sampled_from, NAME_PARTS)).map("".join)))
def test_every_photo_is_accounted_for_once(names):
    pairing = pair_by_name(names, PairNames())
    placed = [*pairing.partners, *filter(None, pairing.partners.values()), *pairing.faults]
    assert sorted(placed) == sorted(names)
