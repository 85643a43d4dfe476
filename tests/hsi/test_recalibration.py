"""A known cross-talk matrix comes back from pictures of a chart."""

import json

import numpy as np
import pytest
from numpy.testing import assert_allclose

from phenolens import InputError, RecalibrationOptions
from phenolens.contract import Upload
from phenolens.hsi import Chart
from phenolens_services.colour.library import generated_spectra
from phenolens_services.io.cubes.matrices import read_cross_talk
from tests.hsi import cubes
from tests.support import read_rows

SPECTRA = cubes.chart_spectra()
PATCHES = cubes.in_bands(SPECTRA)
MIXING = cubes.shifted(np.eye(16), np.random.default_rng(0))
CORNERS = " ".join(f"{x},{y}" for x, y in cubes.CORNERS)


@pytest.fixture(scope="module")
def charts(tmp_path_factory):
    folder, random = tmp_path_factory.mktemp("charts"), np.random.default_rng(1)
    cubes.save_spectra(folder / "known.csv", SPECTRA)
    for name, level in (("bright", 4000), ("dim", 1000)):
        cubes.save_envi(folder / f"{name}.hdr", cubes.chart_picture(PATCHES, MIXING, level, random))
    return [folder / "bright.hdr", folder / "dim.hdr"], folder / "known.csv"


def test_the_matrix_is_recovered_at_two_exposures_and_applied(command, client, charts, tmp_path):
    pictures, known = charts
    given = (*pictures, "--reference", known, "--corners", CORNERS, "--units", "fraction")
    fit = command("recalibrate", *given, "-o", tmp_path, "--json")
    assert (fit["fitted"], fit["status"]) == ("matrix", "ok")
    assert fit["held_out_error"] < 0.02 < 0.05 < fit["vendor_error"]
    assert fit["charts"][1]["gain"] == pytest.approx(0.25, rel=0.002)
    assert len(read_rows(tmp_path / "patches.csv")) == 48
    options = RecalibrationOptions(charts=[Chart(corners=cubes.CORNERS)] * 2, units="fraction")
    assert client.recalibrate(pictures, known, options).model_dump(mode="json") == fit

    unseen = cubes.in_bands(generated_spectra(29, seed=8).values.clip(0.03, 0.9))
    truth = np.vstack([np.ones(16), unseen]).T[:, None]
    cube = cubes.save_envi(tmp_path / "scene.hdr", np.tensordot(MIXING * 77, truth, 1))
    matrix = tmp_path / "recalibration.json"
    applying = ("--cross-talk", matrix, "--white-region", "0,0,1,1", "--eye", "none")
    command("hsi", cube, *applying, "--save-cube", "-o", tmp_path)
    found = np.fromfile(tmp_path / "cube.raw", "<f4").reshape(truth.shape)
    assert (np.linalg.norm(found - truth, axis=0) / np.linalg.norm(truth, axis=0)).mean() < 0.02


def test_a_colorchecker_is_found_without_corners(command, real_data, tmp_path):
    known = real_data / "camera/xrite_passport_400-700.csv"
    table = np.loadtxt(known, delimiter=",", skiprows=1)
    patches, random = cubes.in_bands(table[:, 1:].T, table[:, 0]), np.random.default_rng(0)
    mixing = np.eye(16) + 0.1 * np.eye(16, k=1)
    picture = np.rot90(cubes.chart_picture(patches, mixing, 4000, random), axes=(1, 2))
    chart = cubes.save_envi(tmp_path / "chart.hdr", picture.repeat(2, 1).repeat(2, 2))
    assert command("recalibrate", chart, "--reference", known, "--json")["held_out_error"] < 0.02


def test_neutrals_fit_gains_only(command, tmp_path):
    vendor, drift = np.linalg.inv(MIXING), np.linspace(1, 2, 16)
    np.savetxt(tmp_path / "vendor.txt", vendor)
    mislabelled = np.add(cubes.BANDS_NM, 3)
    table = cubes.save_spectra(tmp_path / "a.csv", PATCHES[18:] * drift @ MIXING.T, mislabelled)
    fit = command(
        *(
            "recalibrate",
            table,
            "--reference",
            cubes.save_spectra(tmp_path / "k.csv", SPECTRA[18:]),
        ),
        *("--vendor", tmp_path / "vendor.txt", "--json"),
        *("--wavelengths", "\n".join(map(str, cubes.BANDS_NM))),
    )
    assert fit["fitted"] == "gains"
    assert any("only gains were fitted" in flag for flag in fit["flags"])
    assert_allclose(fit["cross_talk"]["matrix"], vendor / drift[:, None], atol=1e-9)
    assert tuple(fit["cross_talk"]["wavelengths_nm"]) == cubes.BANDS_NM


def test_clipped_patches_and_a_wrong_order_are_flagged(command, charts):
    (bright, _), known = charts
    given = ("recalibrate", bright, "--reference", known, "--json", "--corners")
    assert "p18" in command(*given, CORNERS, "--saturation", 3400)["flags"][-1]
    assert "check their order" in command(*given, " ".join(CORNERS.split()[::-1]))["flags"][-1]
    with pytest.raises(InputError, match="outside its 210 x 150 pixels"):
        command(*given, "0,0 900,0 900,90 0,90")


@pytest.mark.parametrize(
    "text", ["1 -0.5\n0 2", "\ufeff1,-0.5\r\n\r\n0,2\r\n", "1;-0,5\n0;2", "1e0\n-5e-001\n0\n2\n"]
)
def test_a_matrix_as_people_save_one(text):
    assert read_cross_talk(Upload("m.txt", text.encode())).matrix == ((1, -0.5), (0, 2))


@pytest.mark.parametrize(
    ("text", "cause"),
    [("1 2 3", "not a square"), (json.dumps({"format_version": 2}), "Upgrade"), ("{", "JSON")],
)
def test_a_faulty_matrix_is_refused(text, cause):
    with pytest.raises(InputError, match=cause):
        read_cross_talk(Upload("m.txt", text.encode()))


def test_real_matrices_are_put_in_order_of_wavelength(real_data):
    files = sorted(real_data.glob("hsi/soc716/calibration/deconvolution*"))
    order = [9, 6, 5, 13, 3, 10, 14, 15, 4, 8, 0, 11, 12, 1, 7, 2]
    assert len(files) == 3
    for file in files:
        matrix = read_cross_talk(Upload(file.name, file.read_bytes())).matrix
        assert_allclose(matrix, np.loadtxt(file).reshape(16, 16)[:, order])
