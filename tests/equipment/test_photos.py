import csv
import json

import cv2
import numpy as np
import pytest

from phenolens.contract import Upload
from phenolens_services.equipment.chart import find_chart
from phenolens_services.equipment.ruler import find_ruler
from phenolens_services.equipment.standards import find_round_standards
from phenolens_services.io.photos import ReadOptions, read_photo
from phenolens_training.sample import draw_scene
from tests.equipment.drawing import centres_of


def read(path):
    return read_photo(
        Upload(name=path.name, content=path.read_bytes()), ReadOptions(long_side=1600)
    )


def ruler_in(picture):
    return find_ruler(cv2.cvtColor(picture, cv2.COLOR_RGB2GRAY))


def greys_of(picture, patches):
    return [picture[round(patch.y), round(patch.x)].mean() for patch in patches]


@pytest.mark.parametrize("seed", [0, 2])
def test_the_generated_sample_on_a_light_and_a_dark_board(seed):
    picture = draw_scene(seed).pixels
    ruler = ruler_in(picture)
    centres = centres_of(find_round_standards(picture, 5))
    assert (ruler.period_px, ruler.doubt) == (pytest.approx(14, rel=0.002), None)
    assert np.diff(centres[:, 0]) == pytest.approx([140] * 4, abs=3)
    assert centres[:, 1] == pytest.approx([1070] * 5, abs=3)
    assert find_chart(picture) == []


def test_every_bird_photo_has_five_standards_and_a_ruler(real_data):
    folder = real_data / "photos/birds-project-plumage"
    with (folder / "annotated/demo_point_annotations.csv").open() as table:
        labels = {row["file.vis"]: row for row in csv.DictReader(table)}
    spacings_mm = []
    for path in sorted(folder.rglob("*.jpg")):
        picture = read(path).view
        patches, ruler = find_round_standards(picture, 5), ruler_in(picture)
        assert len(patches) == 5, path.name
        assert np.all(np.diff(greys_of(picture, patches)) > 0), path.name
        assert ruler.doubt is None, path.name
        # The printed scale is 20 cm long, and the ticks at its ends are not used.
        assert np.ptp(ruler.ticks[:, 0]) / ruler.period_px == pytest.approx(195, abs=5), path.name
        spacings_mm.append((patches[-1].x - patches[0].x) / 4 / ruler.period_px)
        if row := labels.pop(path.name, None):
            names = ("s02", "s20", "s40", "s80", "s99")
            marked = [[float(row[f"{name}.standard_{axis}"]) for axis in "xy"] for name in names]
            errors = np.hypot(*(centres_of(patches) - np.divide(marked, 2)).T)
            assert np.all(errors < [patch.radius / 2 for patch in patches]), path.name
    assert (len(spacings_mm), labels) == (18, {})
    # The boards are alike, so their size in millimetres must not follow the camera's distance.
    assert spacings_mm == pytest.approx([np.median(spacings_mm)] * 18, rel=0.04)


def test_a_column_of_standards_beside_a_blurred_ruler(real_data):
    path = real_data / "photos/colour-standards/Diglossa_Aug2021_LSUMZ129286_B_VIS.JPG"
    picture = read(path).view
    light, white, dark = greys_of(picture, find_round_standards(picture, 3))
    ruler = ruler_in(picture)
    assert white > light > 2 * dark
    # The printed scale is 15 cm long.
    assert np.ptp(ruler.ticks[:, 1]) / ruler.period_px == pytest.approx(146, abs=5)
    assert ruler.doubt is None


def test_the_greys_of_a_passport_in_coloured_light(real_data):
    name = "canon_550d_colorchecker.dng"
    marked = json.loads((real_data / "raw/expected.json").read_text())[name]["grey_patches"]
    greys = centres_of(find_chart(read(real_data / "raw" / name).view)[18:])
    # The marks lie on the patches, which are 90 pixels wide, but left of their middles.
    assert greys == pytest.approx(np.array([(each["x"], each["y"]) for each in marked]), abs=40)


def test_a_chart_on_its_side_beside_wings(real_data):
    picture = read(real_data / "photos/colour-standards/6_MARA_calibrated_D.jpg").view
    patches = find_chart(picture)
    primaries = [picture[round(patch.y), round(patch.x)].argmax() for patch in patches[12:15]]
    assert primaries == [2, 1, 0]
    assert np.all(np.diff(greys_of(picture, patches[18:])) < 0)


@pytest.mark.parametrize(
    "pattern",
    [
        "photos/seg-fish-sashimi/images/*",
        "photos/seg-ants-antweb/images/*",
        "photos/lm-snail-shells/images/*",
        "photos/lm-fly-wings/images/*",
        "photos/camo-cod10k-sample/images/*",
        "raw/nikon*",
    ],
)
def test_photos_without_equipment_give_none(real_data, pattern):
    paths = sorted(real_data.glob(pattern))[:3]
    assert paths
    for path in paths:
        picture = read(path).view
        ruler = ruler_in(picture)
        assert ruler is None or ruler.doubt, path.name
        assert find_chart(picture) == [], path.name
        assert find_round_standards(picture, 1) == find_round_standards(picture, 2) == [], path.name
