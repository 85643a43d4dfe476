"""White and dark references of any shape, bad bands and bad pixels."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

from phenolens import HsiOptions, InputError
from phenolens.hsi import CrossTalk, ReflectanceOptions
from phenolens_services.hsi.reflectance import calibrate
from phenolens_services.io.cubes import Cube, model
from tests.hsi.cubes import BANDS_NM, save_envi, scene

TRUTH = scene(side=24)[0]
LIGHT = np.linspace(1000, 3000, 16)[:, None, None] * np.linspace(0.8, 1, 24)
DARK = np.linspace(90, 110, 24) * np.ones((16, 1, 1))


@pytest.fixture(autouse=True)
def _strips_of_five_rows(monkeypatch):
    monkeypatch.setattr(model, "_STRIP_VALUES", 5 * 16 * 24)


def calibrated(values, white=None, dark=None, good_pixels=None, **options):
    cube, white, dark = (v if v is None else Cube.of(v, BANDS_NM) for v in (values, white, dark))
    result = calibrate(
        cube, ReflectanceOptions(**options), white=white, dark=dark, good_pixels=good_pixels
    )
    return np.hstack([result.cube.read(rows) for rows in result.cube.strips()]), result


@pytest.mark.parametrize("lines", [2, 10, 40])
def test_references_of_another_length_are_averaged_by_line(lines):
    flicker = np.resize([-9, 9], lines)[:, None]
    white, dark = 0.5 * LIGHT + DARK + flicker, DARK - flicker
    values, _ = calibrated(TRUTH * LIGHT + DARK, white, dark, white_reflectance=0.5)
    assert_allclose(values, TRUTH, rtol=1e-9)


def test_references_of_the_same_shape_apply_to_each_pixel_unless_averaged():
    light = LIGHT * np.linspace(0.5, 1.5, 24)[:, None]
    assert_allclose(calibrated(TRUTH * light, light)[0], TRUTH, rtol=1e-9)
    assert_allclose(calibrated(TRUTH * LIGHT, light, average_lines=True)[0], TRUTH, rtol=1e-9)


def test_a_white_region_in_the_cube_or_in_another_picture():
    light, truth = LIGHT[..., :1], TRUTH.copy()
    truth[:, 2:9, 4:8] = 1
    inside = calibrated(truth * light, white_region=(4, 2, 8, 9))[0]
    apart = calibrated(truth * light, (truth * light)[:, :12, :10], white_region=(4, 2, 8, 9))[0]
    assert_allclose([inside, apart], [truth, truth], rtol=1e-6)


def test_cross_talk_is_undone_in_the_cube_and_in_its_white():
    mixing = np.eye(16) + 0.2 * np.eye(16, k=3)
    raw, white = (np.tensordot(mixing, v, 1) + DARK for v in (TRUTH * LIGHT, LIGHT))
    undoing = CrossTalk(matrix=np.linalg.inv(mixing).tolist())
    assert_allclose(calibrated(raw, white, DARK, cross_talk=undoing)[0], TRUTH, rtol=1e-9)


def test_bad_bands_and_pixels_are_left_out():
    raw, white, good = TRUTH * LIGHT, LIGHT.repeat(6, 1), np.ones((24, 24), bool)
    white[0] = np.random.default_rng(0).normal(2, 5, (6, 24))
    white[5, :, 3] = raw[:, 0] = good[7, 7] = 0
    values, result = calibrated(raw, white, good_pixels=good, bad_bands_nm=[500])
    assert result.dropped_nm == (360, 500)
    expected = TRUTH.copy()
    expected[5, :, 3] = expected[:, 0] = expected[:, 7, 7] = np.nan
    assert_allclose(values, np.delete(expected, [0, 7], 0), rtol=1e-6)


@pytest.mark.parametrize(
    ("given", "cause"),
    [
        ({"white": LIGHT[..., :20]}, "20 pixels wide"),
        ({"white": DARK, "dark": LIGHT}, "swapped"),
        ({"white": LIGHT, "scale": 100}, "both a scale and a white"),
        ({"white_reflectance": 0.5}, "needs a white reference"),
        ({"white_region": (0, 0, 25, 5)}, "leaves the frame"),
        ({"bad_bands_nm": [510]}, "no band at 510"),
        ({"cross_talk": CrossTalk(matrix=np.eye(3).tolist())}, "16 bands are not the 3"),
    ],
)
def test_what_does_not_fit_is_refused(given, cause):
    with pytest.raises(InputError, match=cause):
        calibrated(TRUTH * LIGHT, **given)


def test_a_header_gives_its_scale_and_bad_bands(client, tmp_path):
    more = "reflectance scale factor = 100\nbbl = {0" + ", 1" * 15 + "}"
    cube = save_envi(tmp_path / "a.hdr", TRUTH * 100, more=more)
    view = client.hsi(cube)
    assert (view.cube.calibration, view.cube.dropped_nm) == ("scale", (360,))
    assert_allclose(view.spectra[0].mean, TRUTH[1:].mean((1, 2)), rtol=1e-5)
    with pytest.raises(InputError, match="15 bands are not the 16"):
        client.hsi(cube, white=save_envi(tmp_path / "w.hdr", LIGHT[1:], BANDS_NM[1:]))


def test_the_real_kernel_loses_only_its_noisy_bands(client, real_data, monkeypatch):
    monkeypatch.undo()
    files = sorted(real_data.glob("hsi/corn_kernel/*.raw"))
    view = client.hsi(files[0], HsiOptions(eyes=()), dark=files[1], white=files[2])
    assert 400 < max(view.cube.dropped_nm) < view.cube.wavelengths_nm[0] < 430
    raw, dark, white = (np.fromfile(f, "<u2").reshape(31, 580, 43)[:, 100:] + 0.0 for f in files)
    expected = ((raw - dark) / (white - dark)).mean((0, 2))
    assert_allclose(view.spectra[0].mean[-480:], expected, rtol=1e-4)
