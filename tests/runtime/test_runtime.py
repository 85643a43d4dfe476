import json
import subprocess
import sys

import numpy as np
import pytest
import torch

from phenolens import ModelError
from phenolens_services.export.graphs import export_graph
from phenolens_services.export.pretrained import fetch_pretrained
from phenolens_services.runtime import cpu, trials
from phenolens_services.runtime.network import Network
from phenolens_services.runtime.store import GRAPH, MANIFEST, Manifest, Model, seal_model
from phenolens_services.settings import Settings

PROBE = {"x": np.ones((1, 4), np.float32)}


def make_model(folder, weight=2.0):
    folder.mkdir()
    layer = torch.nn.Linear(4, 1, bias=False)
    torch.nn.init.constant_(layer.weight, weight)
    export_graph(layer, folder / GRAPH, probe=PROBE, outputs=["y"])
    seal_model(folder, Manifest(name="sum", task="test", input_size=(4, 1)), PROBE)
    return Model.open(folder)


def test_the_version_follows_the_content_not_the_place(tmp_path):
    first, same = make_model(tmp_path / "a"), make_model(tmp_path / "b")
    assert first.version == same.version != make_model(tmp_path / "c", weight=3).version


def test_a_damaged_model_is_refused(tmp_path):
    model = make_model(tmp_path / "a")
    model.graph.write_bytes(model.graph.read_bytes()[:-1])
    with pytest.raises(ModelError, match=r"model\.onnx has changed"):
        Model.open(model.folder)


def test_a_model_from_a_later_release_is_refused(tmp_path):
    (tmp_path / MANIFEST).write_text(json.dumps({"format_version": 99}))
    with pytest.raises(ModelError, match="Upgrade"):
        Model.open(tmp_path)


@pytest.mark.parametrize("engine", ["auto", "onnxruntime", "openvino"])
def test_each_engine_runs_a_graph(tmp_path, engine):
    network = Network(make_model(tmp_path / "a"), Settings(cache=tmp_path, engine=engine))
    assert network(**PROBE)["y"].tolist() == [[8]]


def test_a_damaged_or_unwritable_cache_costs_only_time(tmp_path):
    model = make_model(tmp_path / "a")
    Network(model, Settings(cache=tmp_path))
    (record,) = tmp_path.glob("engines/*.json")
    record.write_text("{}")
    for cache in (tmp_path, record / "under-a-file"):
        assert Network(model, Settings(cache=cache))(**PROBE)["y"].tolist() == [[8]]
    assert "onnxruntime" in record.read_text()


def test_a_fast_but_wrong_engine_is_never_used(tmp_path, monkeypatch):
    wrong = cpu.Engine("openvino", "bfloat16", lambda _graph: lambda _inputs: {"y": np.array(9.0)})
    monkeypatch.setitem(cpu.ENGINES, "openvino-bf16", wrong)
    model = make_model(tmp_path / "a")
    assert Network(model, Settings(cache=tmp_path)).info.precision == "float32"
    with pytest.raises(ModelError, match=r"differs from the reference by 12\.5%"):
        Network(model, Settings(cache=tmp_path, engine="openvino-bf16"))


def test_the_fastest_engine_wins_unless_it_is_close():
    timed = {name: trials.Trial(seconds=s) for name, s in {"a": 1, "b": 0.5, "c": 0.48}.items()}
    assert trials.fastest(timed) == "b"


def test_an_export_that_disagrees_with_torch_is_refused(tmp_path):
    class TwoFaced(torch.nn.Module):
        def forward(self, x):
            return x * (2 if torch.jit.is_tracing() else 3)

    with pytest.raises(ModelError, match="differs from torch"):
        export_graph(TwoFaced(), tmp_path / GRAPH, probe=PROBE, outputs=["y"])


def test_a_first_run_with_no_hub_says_what_to_do(tmp_path, monkeypatch):
    monkeypatch.setenv("HF_HUB_OFFLINE", "1")
    monkeypatch.setenv("HF_HUB_CACHE", str(tmp_path / "hub"))
    with pytest.raises(ModelError, match="phenolens doctor --fetch"):
        fetch_pretrained(tmp_path)


def test_measuring_imports_no_torch_and_reports_no_usage(sample):
    script = (
        "import os, sys, phenolens; phenolens.Client().measure(sys.argv[1]); "
        "print('torch' in sys.modules, os.environ['OPENVINO_TELEMETRY_OPTOUT'])"
    )
    command = ["env", "-u", "OPENVINO_TELEMETRY_OPTOUT", sys.executable, "-c", script]
    assert subprocess.check_output([*command, sample / "moth_001.jpg"]).split() == [b"False", b"1"]
