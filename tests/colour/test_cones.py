from dataclasses import replace

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from phenolens import Acuity, InputError, Pair
from phenolens_services.colour.colouration import CELLS, sample_cells, summarise_cells
from phenolens_services.io.letterbox import Letterbox
from phenolens_services.io.photos.rendering import encode_srgb
from phenolens_services.pose.regions import box_region, heat_region, ideal_heat_region
from tests.colour.bench import PLUMAGE, UV, VISIBLE, options, raw, raw_pair, scene
from tests.support import encode

STAND = scene()
GREY, UV_RICH, RED = (0.3,) * 5, (0.05, 0.05, 0.1, 0.5, 0.45), (0.5, 0.1, 0.03, 0.01, 0.01)


def test_a_grey_specimen_is_achromatic(bird):
    result = bird.measure(raw_pair(scene(dict.fromkeys(PLUMAGE, 0.3))), options())
    metrics, whole = result.calibrated.colouration, result.calibrated.regions[0]
    assert metrics.mean == pytest.approx(dict.fromkeys("usml", 0.25), abs=0.002)
    assert whole.catches == pytest.approx(dict.fromkeys("usmld", 0.3), abs=0.003)
    assert (metrics.cells, result.cells.shape) == (500, (500, 4))
    assert result.calibrated.visual_model.noise[-1] == 0.1
    assert [model.name for model in result.provenance.models] == ["bird"]


def test_exposure_does_not_change_colour(bird):
    dim = raw_pair(
        STAND, replace(VISIBLE, gains=(0.2, 0.2, 0.1)), replace(UV, gains=(0.8, 0.1, 0.1))
    )
    first, second = (
        bird.measure(pair, options()).calibrated.colouration.mean for pair in (raw_pair(STAND), dim)
    )
    assert first == pytest.approx(second, abs=0.002)
    assert first["l"] > first["m"] > first["s"]


def test_a_uv_eye_needs_the_uv_photo(bird):
    result = bird.measure(raw(STAND), options())
    assert result.flags == ("no cone catches: the mapping needs a UV photo",)
    assert (result.calibrated.colouration, result.calibrated.regions[0].catches) == (None, {})


def test_a_mapping_for_raw_is_not_applied_to_rendered_files(bird):
    pixels = np.rint(encode_srgb(0.8 * STAND) * 255).astype(np.uint8)
    result = bird.measure(Pair(encode(pixels[..., :3]), encode(pixels[..., 3:])), options())
    assert "the mapping is for RAW" in result.flags[0]
    assert result.calibrated.colouration is None


def test_the_papers_metrics(mapping):
    cells = np.array([GREY] * 300 + [UV_RICH] * 125 + [(0.009, 0.001, 0, -0.002, 0.02)] * 75)
    metrics, relative = summarise_cells(cells, mapping)
    rich = relative[300, 0]
    assert rich > 0.6
    np.testing.assert_allclose(relative[-1], 0.25)
    assert (metrics.dark_share, metrics.floored_share) == (0.15, 0)
    assert metrics.mean["u"] == pytest.approx(0.75 * 0.25 + 0.25 * rich)
    assert metrics.peak_u == pytest.approx(rich)


def test_the_peak_is_a_quarter_of_the_cells_although_many_tie(mapping):
    metrics, relative = summarise_cells(np.array([(0,) * 5] * 475 + [UV_RICH] * 25), mapping)
    assert metrics.peak_u == pytest.approx((25 * relative[-1, 0] + 100 * 0.25) / 125)


@pytest.mark.parametrize(("count", "present"), [(25, False), (26, True)])
def test_uv_colouration_needs_over_five_percent_of_cells(mapping, count, present):
    metrics, _ = summarise_cells(np.array([UV_RICH] * count + [RED] * (500 - count)), mapping)
    assert (metrics.uv_share, metrics.uv_coloured) == (count / 500, present)


def test_negative_catches_are_floored_and_counted(mapping):
    metrics, relative = summarise_cells(np.array([(0.5, 0.2, 0.1, -0.05, -0.05)] * 4), mapping)
    assert (metrics.floored_share, relative.min() > 0) == (0.2, True)


@given(st.integers(1, 150), st.integers(1, 150), st.integers(0, 180), st.integers(0, 9))
def test_cells_hold_only_the_specimen(width, height, angle, seed):
    oval = cv2.ellipse(
        np.zeros((211, 257), "u1"), (128, 105), (width, height), angle, 0, 360, 1, -1
    )
    values = np.where(oval[..., None], np.float32([0.1, 0.2, 0.3, 0.4, 0.5]), np.float32(9))
    cells = sample_cells(values, oval > 0, widest=25, seed=seed)
    assert len(cells) == min(CELLS, oval.sum())
    np.testing.assert_allclose(cells, [(0.1, 0.2, 0.3, 0.4, 0.5)] * len(cells), rtol=1e-5)


def test_cells_are_as_wide_as_they_can_be():
    columns = np.indices((200, 250), np.float32)[1, ..., None]
    cells = sample_cells(columns, np.ones((200, 250), bool), widest=100, seed=0)
    np.testing.assert_array_equal(np.unique(cells), np.arange(25) * 10 + 4.5)


def test_a_cone_image_is_blurred_for_the_viewer(bird):
    pair = raw_pair(STAND)
    sharp = bird.measure(pair, options(cone_image=True))
    catches = list(sharp.calibrated.regions[0].catches.values())
    np.testing.assert_allclose(sharp.cone_image[150:190, 300:340].mean((0, 1)), catches, atol=0.004)
    assert np.isnan(sharp.cone_image[:, -3]).all()  # the UV photo does not reach it

    far = Acuity(cycles_per_degree=1, distance_mm=1000)
    image = bird.measure(pair, options(cone_image=True, px_per_mm=4, acuity=far)).cone_image
    assert image[400, 80, -1] < 0.02 + 0.5 * (image[400, 200, -1] - 0.02)
    assert image[400, 560, -1] < 0.75 < sharp.cone_image[400, 560, -1]


def test_options_that_need_a_model_are_refused(client):
    with pytest.raises(InputError, match="cone mapping"):
        client.measure(raw(STAND), options(cone_image=True))


def centroid(region, scale):
    places = np.mgrid[region.area][::-1] + 0.5
    return (places * region.weights).sum((1, 2)) / region.weights.sum() * scale - 0.5


@given(st.floats(200, 3800), st.floats(200, 1800), st.sampled_from([1, 2, 4]))
def test_body_regions_have_the_papers_size_at_any_scale(x, y, reduction):
    size, point = (4000, 2000), np.array([x, y])
    grid = (4000 // reduction, 2000 // reduction)
    square = box_region(point, size, grid)
    assert square.weights.sum() * reduction**2 == pytest.approx(400, rel=1e-4)
    np.testing.assert_allclose(centroid(square, reduction), point, atol=0.01)

    box = Letterbox(size, (608, 416))
    cell = (box.points_in(point) + 0.5) / 4 - 0.5
    rows, columns = np.indices((104, 152))
    sharp = np.exp(-((columns - cell[0]) ** 2 + (rows - cell[1]) ** 2) / (2 * 1.25**2))
    disc = np.pi * (4000 * 2 / 62) ** 2 * -2 * np.log(0.9)
    for region in (
        heat_region(sharp.astype("f4"), 1.25, box, grid),
        ideal_heat_region(point, size, grid),
    ):
        assert region.weights.sum() * reduction**2 == pytest.approx(disc, rel=0.06)
        np.testing.assert_allclose(centroid(region, reduction), point, atol=3)
