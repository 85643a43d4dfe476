import json
import re
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import pytest
import yaml
from click.testing import CliRunner
from dvc.repo import Repo

from phenolens import InputError
from phenolens.texture import LAYERS, TextureOptions
from phenolens_cli.texture import texture, texture_stage
from phenolens_services.runtime.store import Model
from phenolens_training.texture.evaluate import balanced_weights
from phenolens_training.texture.sample import Samples
from tests.manual import ROOT
from tests.support import encode, read_rows
from tests.texture.thesis import square, two_textures


def invoke(command, *arguments):
    return CliRunner().invoke(command, arguments, catch_exceptions=False).stdout


@pytest.fixture
def params(cache, tmp_path, monkeypatch):
    """The entry in the manual, in a project with three scenes and one that no patch fits."""
    monkeypatch.chdir(tmp_path)
    params = yaml.safe_load(
        re.search(r"```yaml\n(.*?)```", (ROOT / "docs/texture.md").read_text(), re.S)[1]
    )
    params |= {"models": {}, "engines": ["tensorrt-rtx"] if find_spec("tensorrt_rtx") else []}
    sample = params["textures"]["reef"]["sample"]
    sample["positions"] = 24
    for seed, side in enumerate((75, 80, 90, 30)):
        for folder, pixels in (("photos", two_textures(seed=seed)), ("targets", square(side))):
            Path(sample[folder]).mkdir(exist_ok=True)
            Path(sample[folder], f"{seed}.png").write_bytes(encode(pixels))
    Path("dvc.yaml").write_bytes((ROOT / "dvc.yaml").read_bytes())
    Path("params.yaml").write_text(yaml.safe_dump(params))
    return params


def test_the_stages_make_a_model_that_the_command_uses(params, small):
    with Repo.init(no_scm=True) as repo:
        for stage in repo.index.stages:  # in this process, which has the small weights
            assert not [dep for dep in stage.deps if not dep.exists]
            assert all(dep.get_hash() for dep in stage.params)
            invoke(texture_stage, *stage.cmd.split()[2:])
            assert not [out for out in stage.outs if not out.exists]
        assert len(repo.index.stages) == 4 + len(params["engines"])

    manifest = Model.open(Path("models/reef")).manifest
    metrics = manifest.training.metrics
    assert (metrics["scenes"], metrics["skipped"], manifest.layer_weights) == (3, 1, (1,) * 5)
    assert 0.8 < metrics["least_rank_correlation"] <= metrics["median_rank_correlation"] < 1
    assert "the largest that does is 30" in read_rows(Path("reports/reef/scenes.csv"))[3]["message"]

    params["textures"]["reef"]["evaluate"]["weights"] = "balanced"
    Path("params.yaml").write_text(yaml.safe_dump(params))
    for step in ("evaluate", "export"):
        invoke(texture_stage, step, "reef")
    manifest = Model.open(Path("models/reef")).manifest
    means = Samples.open(Path("work/reef/samples.npz")).patch.mean(axis=2)
    held_out = balanced_weights(means[1:]) * means[0]
    row = read_rows(Path("reports/reef/scenes.csv"))[0]
    shares = [float(row[f"{layer}_share"]) for layer in LAYERS]
    assert shares == pytest.approx(held_out / held_out.sum(), rel=1e-3)

    used = json.loads(invoke(texture, "scenes/0.png", "--at", "64,94", "--model", ".", "--json"))
    assert list(used["layer_weights"].values()) == pytest.approx(balanced_weights(means), rel=1e-4)
    options = TextureOptions(at=(64, 94), layer_weights=manifest.layer_weights)
    expected = small.texture("scenes/0.png", options).background.mean
    assert used["background"]["mean"] == pytest.approx(expected, rel=1e-4)


def test_balanced_weights_equalise_the_layers_and_keep_the_scale():
    weights = balanced_weights(np.array([[0.5, 1.5], [2, 6]]))
    assert weights == pytest.approx([2, 2 / 3])


def test_a_wrong_entry_is_named(params):
    with pytest.raises(InputError, match="no 'kelp' under"):
        invoke(texture_stage, "trunk", "kelp")
    params["textures"]["reef"]["evaluate"] = {"wieghts": "equal"}
    Path("params.yaml").write_text(yaml.safe_dump(params))
    with pytest.raises(InputError, match=r"textures\.reef: evaluate\.wieghts"):
        invoke(texture_stage, "trunk", "reef")
