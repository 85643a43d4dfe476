import json
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path
from typing import get_args

import pytest

from phenolens import Client
from phenolens.options import Method
from phenolens_cli.measure import _METHODS
from phenolens_training.sample import draw_scene
from tests.manual import ROOT, follow, page
from tests.support import iou, read_mask, read_rows, run


def build_wheel(project, folder):
    subprocess.run([sys.executable, "-m", "build", "-w", "-o", folder, project], check=True)
    with zipfile.ZipFile(next(folder.glob("*.whl"))) as wheel:
        wheel.extractall(folder / "site")
    return folder / "site"


def test_the_wheel_runs_the_demo_outside_the_checkout(tmp_path, monkeypatch):
    site = build_wheel(ROOT, tmp_path)
    monkeypatch.chdir(tmp_path)

    result = run("demo", "--json", PYTHONPATH=str(site))

    assert len(list(site.glob("*/py.typed"))) == 4
    summary = json.loads(result.stdout)
    assert (result.returncode, summary["ok"], Path(summary["report"]).is_file()) == (0, 8, True)
    spectra = Client().spectra("phenolens-demo/sample/spectra.csv").spectra
    for seed, (row, truth) in enumerate(
        zip(read_rows(Path(summary["table"])), spectra, strict=True), 1
    ):
        mask = read_mask(f"phenolens-demo/results/masks/{row['file']}.png")
        assert iou(mask, draw_scene(seed).mask) > 0.97
        assert float(row["px_per_mm"]) == pytest.approx(14, rel=0.002)
        assert float(row["catch_u"]) == pytest.approx(truth.catches[0], abs=0.012)


def test_the_sdk_builds_alone_and_imports_only_its_own_needs(tmp_path):
    site = build_wheel(ROOT / "sdk", tmp_path)
    assert [path.name for path in site.iterdir() if path.suffix != ".dist-info"] == ["phenolens"]
    script = "import sys, phenolens; print(phenolens.__file__, *sys.modules)"
    origin, *modules = subprocess.check_output(
        [sys.executable, "-c", script], cwd=site, text=True
    ).split()
    assert Path(origin).is_relative_to(site)
    assert not {"cv2", "phenolens_services", "scipy"} & set(modules)


def test_the_demo_leaves_other_files_alone(tmp_path):
    (tmp_path / "sample").mkdir()
    (tmp_path / "sample/mine.jpg").touch()
    result = run("demo", "-o", tmp_path)
    assert (result.returncode, "already holds other files" in result.stderr) == (1, True)


def test_help_imports_nothing_heavy():
    result = run("--help", PYTHONPROFILEIMPORTTIME="1")
    assert "measure" in result.stdout
    assert not [name for name in ("numpy", "pydantic", "httpx") if name in result.stderr]


def test_the_command_offers_every_method():
    assert get_args(Method) == _METHODS


def test_wrong_usage_is_2_and_failure_is_1(tmp_path):
    assert run("measure", tmp_path, "-o", tmp_path / "out", "--box", "1,2").returncode == 2
    result = run("measure", tmp_path, "-o", tmp_path / "out")
    assert (result.returncode, result.stderr.count("\n")) == (1, 1)


def test_doctor_fetches_only_when_asked(tmp_path):
    empty = json.loads(run("doctor", "--json", PHENOLENS_CACHE=str(tmp_path)).stdout)
    assert ([model["version"] for model in empty["models"]], list(tmp_path.iterdir())) == (
        [None] * 5,
        [],
    )
    fetched = json.loads(run("doctor", "--fetch", "--json").stdout)
    assert all(model["engine"] and model["trials"] for model in fetched["models"])


def test_the_sdk_example_in_the_docs_runs(sample, tmp_path, monkeypatch, capsys):
    shutil.copytree(sample, tmp_path / "sample/photos")
    monkeypatch.chdir(tmp_path)
    follow(page("sdk"), skipping={"serve"})
    first, *confidences = capsys.readouterr().out.splitlines()
    assert (first.startswith("ok"), min(map(float, confidences)) > 0.8) == (True, True)
