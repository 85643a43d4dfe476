"""Deciding whether a model runs on the GPU, and proving that it gives the right answers there."""

import importlib
from importlib.util import find_spec
from typing import Any

from phenolens.errors import ModelError
from phenolens_services.runtime.cpu import ENGINES, REFERENCE, Engine
from phenolens_services.runtime.store import GRAPH, Model
from phenolens_services.runtime.tensorrt.batching import Batcher
from phenolens_services.runtime.tensorrt.cuda import Gpu
from phenolens_services.runtime.tensorrt.plans import (
    TARGETS,
    cached_plan,
    graph_for_gpu,
    import_target,
    largest_batch,
)
from phenolens_services.runtime.tensorrt.runner import Runner
from phenolens_services.runtime.trials import TOLERANCES, relative_error
from phenolens_services.settings import Settings


def gpu_engine(model: Model, settings: Settings) -> Engine | None:
    """Load a model with TensorRT, or give None if it is to run on the CPU."""
    if settings.engine not in ("auto", "tensorrt"):
        return None
    try:
        trt, gpu = _open_tensorrt()
    except ModelError:
        if settings.engine == "tensorrt":
            raise
        return None
    runner = Runner(
        trt, gpu, cached_plan(trt, model, gpu.name, settings.cache), largest_batch(model)
    )
    precision = "tf32" if graph_for_gpu(model) == GRAPH else "float16"
    probe = model.probe()
    error = relative_error(runner(probe), ENGINES[REFERENCE].load(model.graph)(probe))
    if error > TOLERANCES[precision]:
        raise ModelError(
            f"{model.manifest.name}: on {gpu.name}, its output differs from the CPU's by "
            f"{error:.1%}, so it will not be used. Set PHENOLENS_ENGINE=cpu."
        )
    batcher = Batcher(runner, runner.batch)
    return Engine(trt.__name__, precision, lambda _graph: batcher)


def describe_gpu() -> str:
    """Name the GPU that TensorRT can use, or say why there is none."""
    try:
        trt, gpu = _open_tensorrt()
    except ModelError as error:
        return f"none in use: {error}"
    return f"{gpu.name}, with {trt.__name__} {trt.__version__}"


def open_gpu() -> Gpu:
    """Open the first visible GPU."""
    try:
        return Gpu(importlib.import_module("cuda.bindings.runtime"))
    except (ImportError, RuntimeError) as error:  # the latter without a driver
        raise ModelError(f"CUDA is not usable ({error}).") from None


def _open_tensorrt() -> tuple[Any, Gpu]:
    for target, module in TARGETS.items():
        if find_spec(module):
            gpu = open_gpu()  # first, as TensorRT is slow to import
            return import_target(target), gpu
    raise ModelError("TensorRT is not installed. Install the tensorrt or tensorrt-rtx extra.")
