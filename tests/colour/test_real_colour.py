import json

import cv2
import numpy as np
import pytest
import rawpy

from phenolens import Options, Pair, Standards
from phenolens.uploads import as_upload
from phenolens_services.io.photos import ReadOptions, list_photos, read_photo
from tests.support import run

CHART = "raw/canon_550d_colorchecker.dng"
GREYS = (90, 59.1, 36.2, 19.8, 9, 3.1)  # nominal


@pytest.mark.parametrize("long_side", [None, 400])
@pytest.mark.parametrize(
    "name", ["nikon_d1.NEF", "canon_550d_colorchecker.dng", "canon_g1_cmyg.CRW"]
)
def test_raw_agrees_with_libraw_whether_binned_or_interpolated(real_data, name, long_side):
    path = real_data / "raw" / name
    photo = read_photo(as_upload(path), ReadOptions(long_side=long_side, response=True))
    means = photo.response.levels.shares(photo.response.codes).mean((0, 1), dtype=float) * 65535
    expected = json.loads((path.parent / "expected.json").read_text())[name]
    np.testing.assert_allclose(means, expected["linear_channel_means"], rtol=0.003)

    with rawpy.imread(str(path)) as file:
        theirs = file.postprocess(
            half_size=True,
            use_camera_wb=True,
            no_auto_bright=True,
            adjust_maximum_thr=0,
            gamma=(2.4, 12.92),
        )
    views = [cv2.resize(v, (60, 40), interpolation=cv2.INTER_AREA) for v in (theirs, photo.view)]
    assert cv2.absdiff(*views).mean() < 2


def test_a_plateau_under_the_stated_white_is_clipped(real_data):
    upload = as_upload(real_data / "raw/nikon_d1.NEF")
    response = read_photo(upload, ReadOptions(long_side=1000, response=True)).response
    assert (response.clipped[response.codes >= 4020] > 0).all()
    assert 0 < (response.clipped > 0).mean() < 0.05


def test_the_greys_of_a_real_colorchecker_are_linear(client, real_data):
    standards = Standards(reflectance_percent=GREYS, kind="colorchecker")
    result = client.measure(real_data / CHART, Options(method="threshold", standards=standards))
    assert [standard.fault for standard in result.standards] == [None] * 6
    for channel in ("vR", "vG", "vB"):
        responses = [standard.response[channel] for standard in result.standards]
        assert np.corrcoef(responses, GREYS)[0, 1] ** 2 > 0.999
        fitted = [standard.fitted_percent[channel] for standard in result.standards]
        np.testing.assert_allclose(fitted, GREYS, atol=3)


@pytest.mark.parametrize("stride", [6, pytest.param(1, marks=pytest.mark.target)])
def test_every_bird_has_its_standards_and_its_ruler(client, real_data, stride):
    options = Options(ruler_tick_mm=1, standards=Standards(reflectance_percent=(2, 20, 40, 80, 99)))
    photos = [*list_photos(real_data / "photos/birds-project-plumage").photos.values()][::stride]
    results = list(client.map(client.measure, photos, options))
    assert len(results) == 18 // stride
    for result in results:
        assert [standard.fault for standard in result.standards] == [None] * 4 + ["clipped"]
        assert result.calibrated.encoding == "linearised"
        assert result.calibrated.residual_percent < 2.5
        # The standards stand in one holder, so their spacing checks the scale.
        first, *_, last = result.standards
        assert abs(last.x - first.x) / result.scale.px_per_mm == pytest.approx(175, rel=0.03)


def test_a_real_uv_photo_is_aligned_after_a_known_displacement(client, real_data):
    visible, uv = (real_data / f"photos/colour-standards/moth_{n}.jpg" for n in ("visible", "uv"))
    pixels = cv2.imread(str(uv), cv2.IMREAD_GRAYSCALE)
    shift = np.array([[1, 0, 7.4], [0, 1, -4.7]])
    moved = cv2.warpAffine(pixels, shift, pixels.shape[::-1], borderMode=cv2.BORDER_REPLICATE)
    first, second = (
        client.measure(Pair(visible, partner), Options(method="threshold")).alignment
        for partner in (uv, moved)
    )
    found = second.shift_x_px - first.shift_x_px, second.shift_y_px - first.shift_y_px
    assert found == pytest.approx((7.4, -4.7), abs=0.3)


def test_a_mapping_is_fitted_to_a_photo_of_a_chart(real_data, tmp_path):
    spectra = real_data / "camera/xrite_passport_400-700.csv"
    arguments = ("mapping", "--chart", real_data / CHART, "--spectra", spectra, "-o", tmp_path)
    fitted = json.loads(run(*arguments, "--eye", "human", "--json").stdout)
    assert (fitted["samples"], fitted["linearised"]) == (24, False)
    assert min(fitted["held_out_r2"].values()) > 0.95
    assert "UV" in run(*arguments, "--eye", "avian-uv").stderr
