import cv2
import numpy as np
import pytest
from skimage.color import rgb2lab

from phenolens import InputError, Options
from phenolens_training.sample import draw_scene
from tests.support import blob, iou

CLASSIC = ["threshold", "region-growing", "chan-vese", "graph-cut"]
THRESHOLD = Options(method="threshold")


@pytest.fixture(scope="module")
def scene():
    return draw_scene(11)


@pytest.mark.parametrize("turns", [0, 1])
def test_the_specimen_is_found_and_not_the_equipment(client, scene, turns):
    result = client.segment(np.rot90(scene.pixels, turns))
    assert iou(result.mask, np.rot90(scene.mask, turns)) > 0.97
    assert (result.status, result.confidence > 0.8) == ("ok", True)


def test_detached_parts_are_kept(client, scene):
    gap = [np.insert(a, [900] * 90, a[200, 20], axis=1) for a in (scene.pixels, scene.mask)]
    result = client.measure(gap[0])
    assert iou(result.mask, gap[1]) > 0.95
    assert result.outline.parts == 2


@pytest.mark.parametrize(
    "pixels",
    [
        draw_scene(4, specimen=False).pixels,
        np.zeros((300, 400, 3), np.uint8),
        np.random.default_rng(0).integers(0, 256, (300, 400, 3), np.uint8),
    ],
    ids=["equipment", "black", "noise"],
)
def test_an_empty_scene_is_flagged_not_measured(client, pixels):
    result = client.measure(pixels)
    assert (result.status, result.flags) == ("flagged", ("no specimen found",))
    assert (result.outline, result.colour, result.mask.any()) == (None, None, False)


def test_a_prompt_chooses_between_two_specimens(client, scene):
    pair = np.vstack([scene.pixels, draw_scene(14).pixels])
    truth = np.vstack([scene.mask, 0 * scene.mask])
    left, top, width, height = cv2.boundingRect(truth)
    boxed = Options(box=(left, top, left + width, top + height))
    pointed = Options(points=(scene.points[2:].mean(axis=0).tolist(),))
    assert iou(client.segment(pair, boxed).mask, truth) > 0.95
    assert iou(client.segment(pair, pointed).mask, truth) > 0.95


def test_a_loose_box_gives_the_specimen_and_not_its_backdrop(client):
    scene = draw_scene(3)
    assert (
        iou(client.segment(scene.pixels, Options(box=(300, 200, 1500, 950))).mask, scene.mask)
        > 0.95
    )


def test_a_prompt_off_the_photo_is_refused(client):
    with pytest.raises(InputError, match="x from 0 to 240"):
        client.segment(blob(), Options(points=((500, 10),)))


@pytest.mark.parametrize("method", CLASSIC)
@pytest.mark.parametrize("ground", ["black", "white"])
def test_each_classic_method_finds_a_plain_shape(client, method, ground):
    result = client.segment(blob() if ground == "black" else ~blob(), Options(method=method))
    assert iou(result.mask, blob()[..., 0]) > 0.88
    assert (result.confidence, result.provenance.models) == (None, ())


def test_thresholding_takes_the_topmost_part(client):
    mask = client.segment(np.vstack([blob(), blob(colour=(255, 255, 255))]), THRESHOLD).mask
    assert (mask[80, 120], mask[240, 120]) == (1, 0)


def test_colour_leaves_out_transparent_pixels_and_keeps_its_depth(client):
    pixels = np.full((80, 80, 4), (0, 65535, 0, 0), np.uint16)
    pixels[20:60, 20:60] = (30000, 10000, 5000, 65535)
    result = client.measure(pixels, THRESHOLD)
    assert result.outline.area_px == 1600
    assert result.colour.srgb_mean == pytest.approx(np.divide((30000, 10000, 5000), 257))
    assert result.colour.lab_mean == pytest.approx(rgb2lab(pixels[30, 30, :3] / 65535), abs=0.02)
    assert result.colour.calibration == "uncalibrated"


def test_four_detached_wings_are_found_beside_a_chart(client, real_data):
    result = client.measure(real_data / "photos/colour-standards/6_MARA_calibrated_D.jpg")
    assert result.outline.parts == 4
    assert not result.mask[:, : result.photo.width_px * 48 // 100].any()


def test_a_chart_alone_is_an_empty_scene(client, real_data):
    assert client.measure(real_data / "raw/canon_550d_colorchecker.dng").outline is None


def test_a_classic_mask_stays_inside_its_box(client):
    mask = client.segment(blob(), Options(method="threshold", box=(100, 60, 139, 99))).mask
    assert cv2.boundingRect(mask) == (100, 60, 40, 40)


def test_a_listed_version_can_be_pinned(client):
    model = client.models()[-1]
    options = Options(models=(f"{model.name}@{model.version}",), box=(50, 30, 190, 130))
    assert model in client.segment(blob(), options).provenance.models
