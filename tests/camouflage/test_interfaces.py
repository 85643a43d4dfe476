import json

import numpy as np
import pytest
import tifffile
from click.testing import CliRunner

from phenolens import Client, InputError
from phenolens.camouflage import CamouflageOptions
from phenolens.errors import OutputError
from phenolens.saliency import SaliencyOptions
from phenolens_cli.camouflage import camouflage
from phenolens_cli.saliency import saliency
from phenolens_cli.stats_weights import weights
from tests.camouflage.scenery import CHANNELS, photo, stack, triangle
from tests.support import encode, read_rows, serving


def invoke(command, *arguments, status=0):
    result = CliRunner().invoke(command, list(map(str, arguments)), catch_exceptions=False)
    assert result.exit_code == status, result.output
    return result.stdout


def write_scenes(root, names):
    for seed, name in enumerate(names):
        for folder, image in (("scenes", photo((40 * seed, 90, 90), seed)), ("masks", triangle())):
            (root / folder).mkdir(exist_ok=True)
            (root / folder / name).write_bytes(encode(image))
    return root / "scenes", "--target", root / "masks", "-o", root / "out"


def test_command_client_and_server_give_the_same_numbers(client, tmp_path):
    scene, mask = tmp_path / "scene.tif", tmp_path / "mask.png"
    tifffile.imwrite(scene, np.moveaxis(stack((1, 2, 1, 3, 1.4)), 2, 0))
    mask.write_bytes(encode(triangle()))
    cases = (
        (saliency, SaliencyOptions(channels=CHANNELS, grid_steps=2), ["--grid", 2], "saliency"),
        (camouflage, CamouflageOptions(channels=CHANNELS), [], "congestion"),
    )
    with serving() as url, Client(url) as remote:
        for command, options, more, field in cases:
            local, served = (
                getattr(caller, command.name)(scene, options, target=mask)
                for caller in (client, remote)
            )
            flags = "--target", mask, "--channels", CHANNELS, "-o", tmp_path / "out", "--json"
            printed = json.loads(invoke(command, scene, *flags, *more))
            del printed["provenance"]  # with -o it also asks for pictures
            assert served.model_dump() == local.model_dump()
            assert printed == local.model_dump(mode="json", exclude={"provenance"})
            for values in (
                getattr(served, f"{field}_map"),
                tifffile.imread(tmp_path / f"out/{field}.tif"),
            ):
                np.testing.assert_array_equal(values, getattr(local, f"{field}_map"))
        with pytest.raises(InputError, match="covers no pixel"):
            remote.saliency(scene, target=triangle() & False)


def test_a_folder_has_a_row_for_each_scene_whatever_is_wrong_with_it(client, tmp_path):
    arguments = write_scenes(tmp_path, ["=1+1.png", "bad.png", "lone.png", "été & 蛾.PNG"])
    (tmp_path / "scenes/bad.png").write_bytes(encode(photo())[:900])
    (tmp_path / "scenes/._bad.png").write_bytes(b"\0")
    (tmp_path / "masks/lone.png").unlink()
    invoke(saliency, *arguments, status=3)
    rows = {row["file"]: row for row in read_rows(tmp_path / "out/saliency.csv")}
    statuses = {"./=1+1.png": "ok", "bad.png": "failed", "lone.png": "failed", "été & 蛾.PNG": "ok"}
    assert {name: row["status"] for name, row in rows.items()} == statuses
    assert "no mask" in rows["lone.png"]["message"]
    expected = client.saliency(tmp_path / "scenes/=1+1.png", target=triangle()).target_salience
    assert float(rows["./=1+1.png"]["target_salience"]) == pytest.approx(expected, abs=1e-4)
    assert (tmp_path / "out/saliency/été & 蛾.PNG/saliency.png").is_file()


def test_mixed_scales_are_flagged_until_one_is_stated(tmp_path):
    for name, px_per_mm in (("far", 4), ("near", 5)):
        tifffile.imwrite(
            tmp_path / f"{name}.tif",
            stack()[..., 0],
            imagej=True,
            resolution=(px_per_mm,) * 2,
            metadata={"unit": "mm"},
        )
    arguments = tmp_path, "--metrics", "entropy", "--json"
    mixed = json.loads(invoke(camouflage, *arguments))
    assert mixed["flagged"] == 2
    assert "from 4 to 5 px per mm" in mixed["rows"][0]["message"]
    stated = json.loads(invoke(camouflage, *arguments, "--resample-px-per-mm", 4))
    assert [(row["status"], row["width_px"]) for row in stated["rows"]] == [
        ("ok", 200),
        ("ok", 160),
    ]


def test_results_replace_only_their_own_files(tmp_path):
    scene, mask = tmp_path / "scene.png", tmp_path / "saliency.png"
    scene.write_bytes(encode(photo()))
    mask.write_bytes(encode(triangle()))
    with pytest.raises(OutputError, match="did not write it"):
        invoke(saliency, scene, "--target", mask, "-o", tmp_path)
    assert mask.read_bytes() == encode(triangle())
    for more in (["--grid", 2], []):
        invoke(saliency, scene, "--target", mask, "-o", tmp_path / "out", *more)
        assert (tmp_path / "out/weights.csv").exists() == bool(more)


def test_from_scenes_to_the_weights_that_made_the_catch_times(tmp_path):
    arguments, out = write_scenes(tmp_path, [f"moth{n}.png" for n in range(6)]), tmp_path / "out"
    invoke(saliency, *arguments, "--grid", 2)
    invoke(camouflage, *arguments, "--metrics", "gabrat")
    random, lines = np.random.default_rng(0), ["file,bird,seconds"]
    for row in read_rows(out / "weights.csv")[4::8]:  # luminance alone
        for bird in range(5):
            log_time = 3 + bird / 5 - 4 * float(row["target_salience"]) + random.normal(0, 0.01)
            lines.append(f"{row['file'].removesuffix('.png')},{bird},{np.exp(log_time)}")
    (tmp_path / "trials.csv").write_text("\n".join(lines))
    flags = "--grid", out / "weights.csv", "--scenes", out / "camouflage.csv", "-o", out, "--json"
    printed = json.loads(
        invoke(weights, tmp_path / "trials.csv", "--time", "seconds", "--group", "bird", *flags)
    )
    assert printed["best_weights"] == {"luminance": 1, "colour": 0, "orientation": 0}
    assert printed["metrics"][0]["slope"] == pytest.approx(-4, abs=0.1)
    assert len(read_rows(out / "metric_comparison.csv")) == 3
    assert len(read_rows(out / "weight_search.csv")) == 8
    assert (out / "weight_search.png").read_bytes().startswith(b"\x89PNG")
