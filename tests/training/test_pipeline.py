"""From a clean copy of the pipeline, through `dvc repro`, to a served prediction."""

import json
import os
import re
import shutil
import subprocess
import sys
import sysconfig
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import pytest
import yaml

from phenolens import Client, InputError, Options
from phenolens.formats.tps import read_tps
from phenolens_services.runtime.store import GRAPH, GRAPH_FLOAT16, MANIFEST, Model
from phenolens_services.settings import Settings
from phenolens_training.sample import draw_scene, write_sample
from tests.manual import ROOT, follow, page
from tests.support import free_port, iou, read_rows, run, serving

TOKEN = "a-long-enough-secret"
BENTOML_SERVE = (sys.executable, "-m", "bentoml", "serve")
QUICK = {"steps": 50, "input_size": [192, 128]}
ENGINES = ["tensorrt-rtx"] if find_spec("tensorrt_rtx") else []


def dvc(folder, *arguments):
    path = os.pathsep.join([sysconfig.get_path("scripts"), os.environ["PATH"]])
    result = subprocess.run(
        ["dvc", *arguments],
        cwd=folder,
        env=os.environ | {"PATH": path},
        capture_output=True,
        text=True,
    )
    assert result.returncode == 0, result.stderr
    return result.stdout


def stages_run(output):
    return re.findall(r"Running stage '(.*)'", output)


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    folder = tmp_path_factory.mktemp("clone")
    subprocess.run(["git", "init", "-q", folder], check=True)
    (folder / ".dvc").mkdir()
    for name in (
        "dvc.yaml",
        "data.dvc",
        ".dvc/config",
        ".dvc/.gitignore",
        ".dvcignore",
        ".gitignore",
    ):
        shutil.copy(ROOT / name, folder / name)
    params = yaml.safe_load((ROOT / "params.yaml").read_text()) | {"engines": ENGINES}
    for model in params["models"].values():
        model["train"] |= QUICK
    params["models"]["points"]["train"]["architecture"] = "resnet"
    (folder / "params.yaml").write_text(yaml.safe_dump(params))
    write_sample(folder / "data", count=10)
    dvc(folder, "repro")
    return folder


@pytest.fixture(scope="module")
def unseen():
    return draw_scene(99)


def test_metrics_come_from_held_out_photos_and_reach_the_manifest(project):
    masks = Model.open(project / "models/masks").manifest
    assert [row["file"] for row in read_rows(project / "reports/masks/photos.csv")] == [
        "moth_005.jpg",
        "moth_010.jpg",
    ]
    assert masks.names == ("wings", "body")
    assert (
        masks.training.metrics["iou"]
        > 0.9
        > masks.training.metrics["baselines"]["region-growing"]["iou"]
    )
    assert GRAPH_FLOAT16 in masks.files
    assert "pck_length" in dvc(project, "metrics", "show", "--json")


@pytest.mark.skipif(not ENGINES, reason="TensorRT-RTX is not installed")
def test_an_engine_is_built_from_each_model(project):
    for name in ("masks", "points"):
        assert (project / f"engines/{name}/tensorrt-rtx.plan").stat().st_size > 1e6


@pytest.fixture(scope="module")
def bento(project, tmp_path_factory):
    folder = tmp_path_factory.mktemp("packed") / "bento"
    (private := project / "models/masks/.env").write_text(TOKEN)
    built = run("bento", "--model", project, "-o", folder, PHENOLENS_TOKEN=TOKEN)
    private.unlink()
    assert built.returncode == 0, built.stderr
    return folder


def test_a_bento_holds_no_photo_and_no_secret(bento):
    assert {path.name for path in bento.glob("src/trained/*/*")} == {MANIFEST, GRAPH, GRAPH_FLOAT16}
    small = [path for path in bento.rglob("*") if path.is_file() and path.suffix != ".onnx"]
    assert not [path for path in small if TOKEN.encode() in path.read_bytes()]


def test_the_dockerfile_installs_what_serving_needs_and_drops_root(bento):
    dockerfile = (bento / "env/docker/Dockerfile").read_text()
    for line in ("FROM python:", "ARG BENTOML_DO_NOT_TRACK=true", "USER bentoml", "EXPOSE 3000"):
        assert f"\n{line}" in dockerfile
    sources = re.findall(r"^COPY --\S+ (\S+)", dockerfile, re.MULTILINE)
    assert (all((bento / source).exists() for source in sources), sources[-1]) == (True, ".")
    requirements = (bento / "env/python/requirements.txt").read_text()
    assert f"numpy=={np.__version__}" in requirements.split()
    assert not re.search("torch|phenolens|tensorrt|://", requirements)


def test_a_bento_does_not_start_without_a_token(bento):
    command = [*BENTOML_SERVE, bento, "--host", "127.0.0.1", "--port", str(free_port())]
    refused = subprocess.run(command, capture_output=True, text=True, timeout=120)
    assert (refused.returncode, "PHENOLENS_TOKEN" in refused.stderr) == (1, True)


@pytest.fixture(scope="module")
def url(bento, tmp_path_factory):
    cache = tmp_path_factory.mktemp("cache")
    (cache / "engines").symlink_to(Settings().cache / "engines")  # timings, but no models
    offline = {"PHENOLENS_CACHE": str(cache), "HF_HUB_CACHE": str(cache), "HF_HUB_OFFLINE": "1"}
    with serving(bento, program=BENTOML_SERVE, PHENOLENS_TOKEN=TOKEN, **offline) as url:
        yield url


@pytest.mark.parametrize("guide", ["collection", "pipelines"])
def test_a_guide_runs(guide, project, url, tmp_path, monkeypatch):
    """The fixtures stand in for its steps that take minutes, or never end."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PHENOLENS_TOKEN", TOKEN)
    Path("my-project").symlink_to(project)
    text = page(f"guides/{guide}")
    follow(
        text.replace("http://127.0.0.1:3000", url), skipping={"train", "review", "serve", "bento"}
    )
    rows = read_rows(tmp_path / "results/measurements.csv")
    assert [Model.open(project / "models/masks").label in row["models"] for row in rows] == [
        True
    ] * 2


@pytest.mark.usefixtures("workplace")
@pytest.mark.parametrize("name", ["README", "measuring", "review", "training"])
def test_a_page_on_measuring_runs(name, project, url, sample, monkeypatch):
    monkeypatch.setenv("PHENOLENS_TOKEN", TOKEN)
    Path("my-project").symlink_to(project)
    for copy in ("moth.jpg", "PHOTOS/moth.jpg", "my-photos/moth.jpg"):
        Path(copy).parent.mkdir(exist_ok=True)
        shutil.copy(sample / "moth_001.jpg", copy)
    text = page(name).replace("http://127.0.0.1:3000", url)
    follow(text, skipping={"train", "review", "labels", "serve"})
    (table,) = Path().glob("*/measurements.csv")
    assert float(read_rows(table)[0]["area_px"]) > 0


def test_a_bento_serves_offline_with_the_models_and_names_them(url, project, unseen):
    with Client(url, token=TOKEN) as remote, Client(models=[project]) as local:
        listed = {model.name: model.version for model in remote.models()}
        result = remote.measure(unseen.pixels, Options(models=(f"masks@{listed['masks']}",)))
        assert result.model_dump() == local.measure(unseen.pixels).model_dump()
        pose = remote.landmarks(unseen.pixels, Options(heatmaps=True))
        with pytest.raises(InputError, match=f"choices are masks@{listed['masks']}"):
            remote.measure(unseen.pixels, Options(models=("masks@0000",)))
        untrained = remote.segment(unseen.pixels, Options(models=("pretrained",)))

    assert {model.name: model.version for model in result.provenance.models} == listed
    assert (iou(result.mask, unseen.mask) > 0.9, untrained.classes) == (True, ("specimen",))
    assert sum(result.class_areas_px.values()) == result.outline.area_px
    assert np.linalg.norm(pose.points - unseen.points, axis=1).max() < 40
    row, column = np.unravel_index(pose.heatmaps[0].argmax(), pose.heatmaps.shape[1:])
    assert np.multiply((column, row), 1800 / pose.heatmaps.shape[2]) == pytest.approx(
        pose.points[0], abs=25
    )


def test_measure_writes_classes_and_landmarks(project, sample, tmp_path):
    assert run("measure", sample, "-o", tmp_path, "--model", project).returncode == 0
    row, points = read_rows(tmp_path / "measurements.csv")[0], read_rows(tmp_path / "landmarks.csv")
    assert int(row["area_wings_px"]) + int(row["area_body_px"]) == int(row["area_px"])
    assert [point["point"] for point in points[:2]] == ["head", "abdomen_tip"]
    first = read_tps(tmp_path / "landmarks.tps")[0]
    assert first.points[0] == pytest.approx((float(points[0]["x"]), 1200 - float(points[0]["y"])))

    assert (
        run("measure", sample, "-o", tmp_path, "--model", project / "models/masks").returncode == 0
    )
    assert not (tmp_path / "landmarks.csv").exists()
    idle = run("measure", sample, "-o", tmp_path, "--model", project, "--method", "threshold")
    assert "would not be used" in idle.stderr


def test_a_changed_parameter_reruns_only_what_depends_on_it(project):
    params = yaml.safe_load((project / "params.yaml").read_text()) | {"engines": []}
    params["models"]["points"]["export"]["float16_tolerance"] = 0
    (project / "params.yaml").write_text(yaml.safe_dump(params))
    assert stages_run(dvc(project, "repro")) == ["export@points"]
    assert GRAPH_FLOAT16 not in Model.open(project / "models/points").manifest.files


def test_a_model_comes_back_from_a_remote(project, tmp_path):
    version = Model.open(project / "models/masks").version
    dvc(project, "remote", "add", "--default", "store", str(tmp_path))
    dvc(project, "push")
    for lost in (".dvc/cache", "models"):
        shutil.rmtree(project / lost)
    dvc(project, "pull")
    assert Model.open(project / "models/masks").version == version


def test_train_makes_a_project_with_no_labels(sample, tmp_path):
    settings = [
        "-S",
        "train.steps=30",
        "-S",
        "train.input_size=[192, 128]",
        "-S",
        "train.architecture=resnet",
        "-S",
        "train.holdout=3",
        "-S",
        "evaluate.baselines=false",
    ]
    result = run("train", "segmentation", sample, "-o", tmp_path, "--json", *settings)
    assert result.returncode == 0, result.stderr
    summary = json.loads(result.stdout)
    assert (summary["against"], list(summary["classes"])) == ("model-labelled masks", ["specimen"])
    assert summary["iou"] > 0.8
    assert (tmp_path / "dvc.yaml").read_text() == (ROOT / "dvc.yaml").read_text()

    again = run("train", "segmentation", sample, "-o", tmp_path, "--json")
    assert (stages_run(again.stderr), json.loads(again.stdout)["version"]) == (
        [],
        summary["version"],
    )


def test_train_refuses_a_wrong_parameter_before_it_writes(sample, tmp_path):
    result = run("train", "segmentation", sample, "-o", tmp_path, "-S", "train.stpes=3")
    assert (result.returncode, "stpes" in result.stderr, list(tmp_path.iterdir())) == (1, True, [])
