import gc
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import torch

from phenolens import ModelError
from phenolens_services.export.graphs import export_graph
from phenolens_services.export.pretrained import fetch_pretrained
from phenolens_services.runtime.network import Network
from phenolens_services.runtime.store import GRAPH, Manifest, Model, seal_model
from phenolens_services.runtime.tensorrt import engine, plans
from phenolens_services.runtime.tensorrt.cuda import Gpu
from phenolens_services.runtime.tensorrt.runner import Runner
from phenolens_services.settings import Settings
from tests.runtime import stand_ins

PICTURES = np.random.default_rng(0).integers(0, 9, (19, 4, 6, 3), np.uint8)


class Halve(torch.nn.Module):
    def forward(self, pictures):
        return pictures.float() / 2


@pytest.fixture
def model(tmp_path):
    (folder := tmp_path / "model").mkdir()
    probe, batched = {"pictures": PICTURES[:1]}, {"pictures": {0: "batch"}, "y": {0: "batch"}}
    export_graph(Halve(), folder / GRAPH, probe=probe, outputs=["y"], free_axes=batched)
    seal_model(folder, Manifest(name="halve", task="test", input_size=(6, 4)), probe)
    return Model.open(folder)


@pytest.fixture
def settings(tmp_path):
    return Settings(cache=tmp_path, engine="auto")


@pytest.fixture
def trt(monkeypatch):
    trt = stand_ins.TensorRT(stand_ins.Cuda())
    trt.built = []
    monkeypatch.setattr(engine, "_open_tensorrt", lambda: (trt, Gpu(trt.cuda)))
    monkeypatch.setattr(
        plans, "build_plan", lambda _, graph: trt.built.append(graph) or graph.read_bytes()
    )
    return trt


def test_a_usable_gpu_is_chosen_and_runs_any_batch(trt, model, settings):
    network = Network(model, settings)
    assert network.info.engine == "tensorrt"
    results = {count: network(pictures=PICTURES[-count:])["y"] for count in (1, 19, 3)}
    for count, result in results.items():
        np.testing.assert_array_equal(result, PICTURES[-count:] / 2)


def test_calls_that_arrive_while_the_gpu_is_busy_share_a_batch(trt, model, settings, monkeypatch):
    def slowly(runner, inputs):
        sizes.append(len(inputs["pictures"]))
        time.sleep(0.3 if len(sizes) == 1 else 0)
        return run(runner, inputs)

    network, sizes, run = Network(model, settings), [], Runner._run
    monkeypatch.setattr(Runner, "_run", slowly)
    with ThreadPoolExecutor(20) as pool:
        calls = [pool.submit(network, pictures=picture[None]) for picture in PICTURES]
        misshapen = pool.submit(network, pictures=PICTURES[:1, :2])
    np.testing.assert_array_equal([call.result()["y"][0] for call in calls], PICTURES / 2)
    assert (max(sizes), sum(sizes), type(misshapen.exception())) == (8, 20, ModelError)


def test_buffers_are_reused_and_freed(trt, model, settings):
    network = Network(model, settings)
    network(pictures=PICTURES[:8])
    allocations = trt.cuda.allocations
    network(pictures=PICTURES)
    assert (trt.cuda.allocations, len(trt.cuda.device)) == (allocations, 2)
    del network
    gc.collect()
    assert (trt.cuda.device, trt.cuda.pinned) == ({}, {})


def test_a_plan_is_built_again_only_if_damaged_or_outdated(trt, model, settings):
    for _ in range(2):
        Network(model, settings)
    assert len(trt.built) == 1
    (plan,) = settings.cache.glob("engines/*.plan")
    plan.write_bytes(plan.read_bytes()[:-1])
    Network(model, settings)
    trt.__version__ = "11.5"
    Network(model, settings)
    plans.cached_plan(trt, model, "Another GPU", settings.cache)
    assert len(trt.built) == 4


def test_an_engine_that_disagrees_with_the_cpu_does_not_serve(trt, model, settings):
    trt.bias = 1
    with pytest.raises(ModelError, match="differs from the CPU's"):
        Network(model, settings)
    assert Network(model, Settings(cache=settings.cache, engine="cpu")).info.engine != "tensorrt"


def test_failures_are_raised(trt, model, settings):
    network = Network(model, settings)
    with pytest.raises(ModelError, match="could not take pictures of shape"):
        network(pictures=PICTURES[:1, :2])
    trt.cuda.full = True
    with pytest.raises(ModelError, match="cudaErrorMemoryAllocation"):
        network(pictures=PICTURES)


@pytest.mark.skipif(not engine.describe_gpu().startswith("none"), reason="there is a GPU")
def test_a_gpu_that_was_asked_for_must_be_usable(model, settings):
    assert Network(model, settings).info.precision in ("float32", "bfloat16")
    with pytest.raises(ModelError):
        Network(model, Settings(cache=settings.cache, engine="tensorrt"))


def test_tensorrt_rtx_builds_every_pretrained_graph():
    trt = pytest.importorskip("tensorrt_rtx")
    for model in fetch_pretrained(Settings().cache):
        assert len(plans.build_plan(trt, model.graph)) > model.graph.stat().st_size / 4
