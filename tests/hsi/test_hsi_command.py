"""From files to tables and figures, with the same numbers from every interface."""

import json

import numpy as np
import pytest
import tifffile
from click.testing import CliRunner
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image
from scipy import stats

from phenolens import Client, HsiOptions, InputError, OutputError, RecalibrationOptions
from phenolens.hsi import MID_GREY
from phenolens_cli.camouflage import camouflage
from phenolens_cli.saliency import saliency
from tests.hsi import cubes
from tests.support import read_mask, read_rows, serving

FISH = ("pollock", "seabass", "flounder")
EYES = [word for eye in FISH for word in ("--eye", eye)]


@pytest.fixture(scope="module")
def remote():
    with serving() as url, Client(url) as client:
        yield client


def save_scene(path, mask, **how):
    values, target = cubes.scene(**how)
    mask.parent.mkdir(parents=True, exist_ok=True)
    Image.fromarray(target).save(mask)
    return cubes.save_envi(path, values), mask


def assert_interfaces_agree(clients, printed, out, cube, options, **files):
    for client in clients:
        view = client.hsi(cube, options, **files)
        assert view.model_dump(mode="json") == printed
        assert_array_equal(read_mask(out / "figure.png"), view.figure)
        written = np.moveaxis(tifffile.imread(out / "pollock_catches.tif"), 0, -1)
        assert_array_equal(written, view.catches_of("pollock", background=MID_GREY))


def test_command_client_and_server_agree(command, client, remote, tmp_path):
    cube, mask = save_scene(tmp_path / "a.hdr", tmp_path / "mask.png")
    flags = ("--scale", 1, "--region", "stone", "1,2,9,9", "--scan", 2, "--scan-step", 50)
    printed = command("hsi", cube, "--target", mask, *flags, "-o", tmp_path / "out", "--json")
    options = HsiOptions(
        scale=1,
        regions=[{"name": "stone", "box": (1, 2, 9, 9)}],
        scan={"receptors": 2, "step_nm": 50},
        figure=True,
    )
    assert_interfaces_agree((client, remote), printed, tmp_path / "out", cube, options, target=mask)
    (row,) = read_rows(tmp_path / "out/hsi.csv")
    assert float(row["kl_colour_bits"]) == pytest.approx(printed["kl_colour_bits"], rel=1e-3)
    assert len(read_rows(tmp_path / "out/spectra.csv")) == 3 * 16
    best = read_rows(tmp_path / "out/scan.csv")[0]
    assert float(best["peak_2_nm"]) == printed["scan"]["best"]["peaks_nm"][1]


def test_the_server_recalibrates_and_refuses_as_this_process_does(client, remote, tmp_path):
    spectra = cubes.chart_spectra()
    chart = cubes.save_spectra(tmp_path / "a.csv", cubes.in_bands(spectra) * 9, cubes.BANDS_NM)
    given = [chart], cubes.save_spectra(tmp_path / "known.csv", spectra), RecalibrationOptions()
    assert remote.recalibrate(*given) == client.recalibrate(*given)
    with pytest.raises(InputError, match="16 bands and 2 wavelengths"):
        remote.hsi(cubes.scene()[0], HsiOptions(wavelengths_nm=(400, 500), band_axis="first"))


def test_the_real_flounder_from_files_to_figure(command, remote, real_data, tmp_path):
    cube, white = (real_data / f"hsi/soc716/{n}" for n in ("flounder", "white_standard_crop.tif"))
    Image.fromarray(cubes.ellipse((512, 512), *cubes.FLOUNDER)).save(mask := tmp_path / "m.png")
    flags = ("--target", mask, "--white", white, "--white-region", "39,40,94,95")
    printed = command("hsi", cube, *EYES, *flags, "-o", tmp_path, "--json")
    options = HsiOptions(eyes=FISH, white_region=(39, 40, 94, 95), figure=True)
    assert_interfaces_agree([remote], printed, tmp_path, cube, options, target=mask, white=white)
    assert printed["bad_px"] == 3 * 512
    assert all(e["colour"]["kl"]["bits"] < e["luminance"]["kl"]["bits"] for e in printed["eyes"])


def test_catch_images_feed_saliency_and_camouflage(command, tmp_path):
    values, target = cubes.scene(side=256)
    cube = cubes.save_envi(tmp_path / "a.hdr", values * np.float32(1 + 2 * target))
    Image.fromarray(target).save(mask := tmp_path / "m.png")
    assert "kl_luminance_bits" in command("hsi", cube, "--target", mask, "-o", tmp_path)
    assert_array_equal(read_mask(tmp_path / "target_mask.png") > 0, target)
    scene = [f"{tmp_path}/pollock_catches.tif", f"--target={tmp_path}/target_mask.png", "--json"]
    salience, disguise = (
        json.loads(CliRunner().invoke(measure, scene, catch_exceptions=False).stdout)
        for measure in (saliency, camouflage)
    )
    assert salience["scene"]["luminance"] == ["luminance"]
    assert salience["target_salience"] > 0
    assert disguise["gabrat"] < 0.2


def test_a_folder_gives_a_row_for_each_cube_and_eye_and_compares_eyes(command, tmp_path):
    for seed, name in enumerate(("=a", "day 2/b")):
        save_scene(tmp_path / f"{name}.hdr", tmp_path / f"masks/{name}.png", seed=seed)
    values, target = cubes.scene(seed=2, tint=0.5)
    (tmp_path / "c.1").mkdir()
    for nm, band in zip(cubes.BANDS_NM, values, strict=True):
        tifffile.imwrite(tmp_path / f"c.1/shot_{nm}nm.tif", band)
    Image.fromarray(target).save(tmp_path / "masks/c.1_mask.png")
    save_scene(tmp_path / "cut.hdr", tmp_path / "masks/cut.png")
    (tmp_path / "cut.raw").write_bytes(b"short")
    cubes.save_envi(tmp_path / "unmasked.hdr", values)
    white = cubes.save_envi(tmp_path / "white.hdr", np.ones_like(values[:, :2]))
    given = ("hsi", tmp_path, "--target", tmp_path / "masks", "--white", white, "--json")
    eyes = ("--eye", "seabass", "--eye", "flounder", "--scan", 2, "--scan-step", 60)

    summary = command(*given, *eyes, "-o", tmp_path / "out", status=3)
    assert command(*given, *eyes, status=3)["rows"] == summary["rows"]  # our maps are no cubes
    rows = read_rows(tmp_path / "out/hsi.csv")
    assert [(row["file"], row["eye"]) for row in rows] == [
        *(("./=a.hdr", "seabass"), ("./=a.hdr", "flounder"), ("c.1", "seabass")),
        *(("c.1", "flounder"), ("cut.hdr", ""), ("day 2/b.hdr", "seabass")),
        *(("day 2/b.hdr", "flounder"), ("unmasked.hdr", "")),
    ]
    assert "has 5 bytes" in rows[4]["message"]
    assert "no mask" in rows[-1]["message"]
    assert "seabass" not in rows[1]["message"]
    bass, flounder = (
        [row["kl_colour_bits"] for row in summary["rows"] if row.get("eye") == eye]
        for eye in FISH[1:]
    )
    mean, pair = (read_rows(tmp_path / f"out/eye_{table}.csv")[0] for table in ("means", "pairs"))
    assert_allclose(
        np.array([mean["mean_bits"], mean["se_bits"], pair["paired_p"]], float),
        [np.mean(bass), stats.sem(bass), stats.ttest_rel(bass, flounder).pvalue],
        rtol=1e-3,
    )
    assert summary["best_eye"]["peaks_nm"][1] > 580
    assert read_mask(tmp_path / "out/comparison.png").std() > 0
    assert (tmp_path / "out/hsi/day 2/b.hdr/seabass_catches.tif").exists()


def test_results_never_replace_a_users_files(command, tmp_path):
    cube = cubes.save_envi(tmp_path / "cube.hdr", cubes.scene()[0])
    before = cube.read_bytes()
    with pytest.raises(OutputError, match=r"cube\.hdr"):
        command("hsi", cube, "--eye", "none", "--save-cube", "-o", tmp_path)
    assert cube.read_bytes() == before


def test_a_polygon_an_eye_of_peaks_and_a_range_of_wavelengths(command, tmp_path):
    np.save(tmp_path / "a.npy", cubes.scene()[0])
    printed = command(
        *("hsi", tmp_path / "a.npy", "--wavelengths", "380:680:20", "--json"),
        *("--polygon", "9.5,9.5 39.5,9.5 39.5,29.5 9.5,29.5"),
        *("--peaks", "450,550", "--weber", "0.1,0.2"),
    )
    assert printed["cube"]["wavelengths_nm"] == list(range(380, 681, 20))
    assert printed["target_px"] == 600
    assert [eye["visual_model"]["noise"] for eye in printed["eyes"]] == [[0.1, 0.2]]


@pytest.mark.parametrize(
    "flags", [("--wavelengths", "400:700:7"), ("--eye", "cod"), ("--save-cube",), ("--polygon", 1)]
)
def test_wrong_usage(command, tmp_path, flags):
    assert flags[0] in command("hsi", tmp_path, *flags, status=2)
