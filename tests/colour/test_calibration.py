from dataclasses import replace

import cv2
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pydantic import ValidationError

from phenolens import Options, Pair, Standards
from phenolens.uploads import as_upload
from phenolens_services.colour.alignment import align
from phenolens_services.io.photos import ReadOptions, read_photo
from phenolens_services.io.photos.rendering import encode_srgb
from tests.colour.bench import (
    CENTRES,
    PERCENTS,
    UV,
    VISIBLE,
    options,
    raw,
    raw_pair,
    reflectance,
    scene,
    truth,
)
from tests.support import encode

STAND = scene()


def assert_uncalibrated(result, reason):
    assert (result.status, result.calibrated, result.cells) == ("flagged", None, None)
    assert not any(standard.fitted_percent for standard in result.standards)
    assert reason in "; ".join(result.flags)
    assert result.outline.area_px > 50_000


def faults(result):
    return {s.reflectance_percent: s.fault for s in result.standards if s.fault}


def rendered(curve, top=255):
    return encode(np.rint(curve(STAND[..., :3]).clip(0, 1) * 255).clip(0, top).astype(np.uint8))


def test_a_pair_gives_the_true_reflectance_and_displacement(client):
    result = client.measure(raw_pair(STAND), options())
    assert (result.status, result.calibrated.encoding) == ("ok", "raw")
    assert reflectance(result) == pytest.approx(truth(("vR", "vG", "vB", "uR", "uB")), abs=0.003)
    found = result.alignment
    assert (found.shift_x_px, found.shift_y_px) == pytest.approx(UV.shift_px, abs=0.2)
    assert found.scale == pytest.approx(UV.zoom, abs=5e-4)


def test_standards_are_found_and_matched_whatever_order_they_are_stated_in(client):
    result = client.measure(raw(STAND), options((40, 99, 2, 80, 20), at=()))
    places = {s.reflectance_percent: (s.x, s.y) for s in result.standards}
    np.testing.assert_allclose([places[percent] for percent in PERCENTS], CENTRES, atol=3)
    assert reflectance(result) == pytest.approx(truth(), abs=0.003)


def test_a_missing_standard_is_not_guessed_at(client):
    result = client.measure(raw(STAND), options((*PERCENTS, 60), at=()))
    assert_uncalibrated(result, "6 round standards were not all found")


@pytest.mark.parametrize("long_side", [None, 300])
def test_a_bright_spot_elsewhere_leaves_a_patch_unchanged(long_side):
    dim, spotted = STAND * 0.8, STAND * 0.8
    spotted[:30, :30] = 1.3
    first, second = (
        read_photo(as_upload(raw(stand)), ReadOptions(long_side=long_side))
        for stand in (dim, spotted)
    )
    np.testing.assert_array_equal(first.pixels[50:], second.pixels[50:])


def test_one_standard_is_enough_for_raw(client):
    photo = raw(STAND, replace(VISIBLE, flare=0))
    result = client.measure(photo, options((40,), at=CENTRES[2:3]))
    assert reflectance(result) == pytest.approx(truth(), abs=0.003)


def test_a_clipped_standard_is_dropped(client):
    result = client.measure(raw(STAND, replace(VISIBLE, gains=(0.6, 1.15, 0.8))), options())
    assert (result.status, faults(result)) == ("ok", {99: "clipped"})
    assert reflectance(result) == pytest.approx(truth(), abs=0.003)


@pytest.mark.parametrize("top", [255, 254, 243])
def test_clipping_is_a_plateau_and_a_jpeg_is_linearised(client, top):
    result = client.measure(rendered(lambda light: encode_srgb(1.02 * light), top), options())
    assert (faults(result), result.calibrated.encoding) == ({99: "clipped"}, "linearised")
    assert reflectance(result) == pytest.approx(truth(), abs=0.006)


def test_a_cameras_contrast_curve_is_undone(client):
    def curve(light):
        encoded = encode_srgb(0.7 * light)
        return encoded - 0.04 * np.sin(2 * np.pi * encoded)

    result = client.measure(rendered(curve), options())
    assert reflectance(result) == pytest.approx(truth(), abs=0.012)


def test_a_linear_tiff_is_recognised(client):
    tiff = cv2.imencode(".tif", (STAND[..., 2::-1] * 40_000).astype(np.uint16))[1].tobytes()
    result = client.measure(tiff, options(PERCENTS[:3], at=CENTRES[:3]))
    assert result.calibrated.encoding == "linear"
    assert reflectance(result) == pytest.approx(truth(), abs=0.003)


def test_a_jpeg_with_too_few_standards_is_not_linearised(client):
    photo = rendered(lambda light: encode_srgb(0.8 * light))
    assert_uncalibrated(client.measure(photo, options(PERCENTS[::2], CENTRES[::2])), "needs 4")
    assert_uncalibrated(client.measure(photo, options(PERCENTS[1:], CENTRES[1:])), "dark")


@pytest.mark.parametrize(
    ("columns", "fault"), [(slice(270, 320), "unevenly"), (slice(270, 370), "out of line")]
)
def test_a_shaded_standard_is_dropped_and_said_to_be(client, columns, fault):
    shaded = STAND.copy()
    shaded[350:, columns] *= 0.7
    result = client.measure(raw(shaded), options())
    assert list(faults(result)) == [40]
    assert f"40% {fault}" in result.flags[0]
    assert reflectance(result) == pytest.approx(truth(), abs=0.003)


@pytest.mark.parametrize("kind", ["raw", "rendered"])
@pytest.mark.parametrize(
    ("percents", "reason"),
    [((2, 80, 40, 20, 99), "out of order"), ((2, 40, 60, 80, 99), "do not fit")],
)
def test_wrong_reflectances_are_refused(client, kind, percents, reason):
    photo = raw(STAND) if kind == "raw" else rendered(lambda light: encode_srgb(1.1 * light))
    assert_uncalibrated(client.measure(photo, options(percents)), reason)


def test_an_overexposed_uv_photo_leaves_the_whole_pair_uncalibrated(client):
    pair = raw_pair(STAND, uv=replace(UV, gains=(6, 1, 3)))
    assert_uncalibrated(client.measure(pair, options()), "in the UV photo, too few standards")


@pytest.mark.parametrize(("width", "measured"), [(30, True), (200, False)])
def test_clipped_plumage_is_left_out(client, width, measured):
    glossy = STAND.copy()
    glossy[120:220, 220 : 220 + width] = 3
    result = client.measure(raw(glossy), options())
    assert "of the specimen is clipped" in result.flags[0]
    if measured:
        assert reflectance(result) == pytest.approx(truth(), abs=0.006)
    else:
        assert (result.calibrated, "not calibrated" in result.flags[0]) == (None, True)


def test_another_specimens_uv_photo_is_refused(client):
    other = scene(centre=(330, 180), axes=(170, 70), angle=-8)
    result = client.measure(Pair(raw(STAND), raw_pair(other).uv), options())
    assert_uncalibrated(result, "does not line up")


def test_a_pair_whose_orientation_tags_differ_is_aligned(client):
    result = client.measure(raw_pair(STAND, uv=replace(UV, orientation=6)), options())
    assert reflectance(result)["uR"] == pytest.approx(0.3, abs=0.003)


@settings(max_examples=12)
@given(st.floats(-25, 25), st.floats(-25, 25), st.floats(0.975, 1.025))
def test_alignment_is_subpixel_although_contrast_is_inverted(x, y, zoom):
    pair = Pair(raw(STAND), raw(0.5 - STAND / 2, replace(UV, shift_px=(x, y), zoom=zoom)))
    photos = [read_photo(as_upload(file), ReadOptions(response=True)) for file in pair]
    warp, _ = align(*(photo.response for photo in photos), STAND[..., 0] > 0.1)
    np.testing.assert_allclose(warp.shift * (640, 480), (x, y), atol=0.25)
    assert warp.scale == pytest.approx(zoom, abs=1e-3)


@pytest.mark.parametrize(
    ("fields", "reason"),
    [
        ({"reflectance_percent": [0.02, 0.99]}, "in percent"),
        ({"reflectance_percent": [2, 99], "at": [(1, 1)]}, "one entry for each"),
        ({"reflectance_percent": [2, 99], "kind": "colorchecker"}, "six"),
    ],
)
def test_misstated_standards_are_refused(fields, reason):
    with pytest.raises(ValidationError, match=reason):
        Standards(**fields)


def test_no_colour_is_calibrated_unless_standards_are_stated(bird):
    result = bird.measure(raw_pair(STAND), Options(method="threshold"))
    assert (result.calibrated, result.standards, result.provenance.models) == (None, (), ())
    assert result.false_colour.shape == (480, 640, 3)
