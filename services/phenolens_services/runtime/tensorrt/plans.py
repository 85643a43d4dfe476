"""Building TensorRT plans, and keeping them in a per-machine cache."""

import contextlib
import hashlib
import importlib
import logging
import platform
from functools import cache
from pathlib import Path
from typing import Any

from phenolens.errors import ModelError
from phenolens_services.io.atomic import write_atomically
from phenolens_services.runtime.store import FREE_SIDES, GRAPH, GRAPH_FLOAT16, TEXTURE_TASK, Model

_log = logging.getLogger(__name__)

TARGETS = {"tensorrt": "tensorrt", "tensorrt-rtx": "tensorrt_rtx"}
"""The module of each target, in order of preference."""

MAX_BATCH = 8
_MAX_PROMPT = 256
_USUAL_SIDE = 1024
_DIGEST_BYTES = 32


def import_target(target: str) -> Any:
    """Import one of `TARGETS`."""
    try:
        return importlib.import_module(TARGETS[target])
    except (ImportError, OSError) as error:
        raise ModelError(
            f"{target} does not import ({error}). Install the {target} extra."
        ) from None


@cache
def logger_of(trt: Any) -> Any:
    """Give the one logger that TensorRT allows a process, which must outlive all its objects."""
    return trt.Logger(trt.Logger.WARNING)


def graph_for_gpu(model: Model) -> str:
    """Name the graph to build. Precision lives in the graph, so prefer a float16 one."""
    return GRAPH_FLOAT16 if GRAPH_FLOAT16 in model.manifest.files else GRAPH


def largest_batch(model: Model) -> int:
    """Count the pictures that a model's plan takes at once. Memory is kept for its largest."""
    return 1 if model.manifest.task == TEXTURE_TASK else MAX_BATCH


def cached_plan(trt: Any, model: Model, gpu_name: str, cache: Path) -> bytes:
    """Give a model's plan, building it unless the cache holds it whole.

    TensorRT does not notice a damaged plan, so each is stored after its own hash.
    """
    # TensorRT-RTX compiles for the GPU only when a plan is loaded.
    device = "any" if trt.__name__ == TARGETS["tensorrt-rtx"] else gpu_name
    facts = (trt.__name__, trt.__version__, platform.system(), platform.machine(), device)
    key = hashlib.sha256(repr((*facts, MAX_BATCH, _MAX_PROMPT)).encode()).hexdigest()[:12]
    path = cache / "engines" / f"{model.version}-{key}.plan"
    with contextlib.suppress(OSError):
        stored = path.read_bytes()
        if hashlib.sha256(stored[_DIGEST_BYTES:]).digest() == stored[:_DIGEST_BYTES]:
            return stored[_DIGEST_BYTES:]
    plan = build_plan(trt, model.folder / graph_for_gpu(model))
    try:
        write_atomically(path, hashlib.sha256(plan).digest() + plan)
    except OSError as error:
        _log.warning(
            "%s cannot be written (%s), so it is built at each start.", path, error.strerror
        )
    return plan


def build_plan(trt: Any, graph: Path) -> bytes:
    """Build a graph that takes any number of pictures or prompt points, or any picture size."""
    builder = trt.Builder(logger_of(trt))
    network = builder.create_network(0)
    parser = trt.OnnxParser(network, logger_of(trt))
    if not parser.parse(graph.read_bytes()):
        faults = "; ".join(str(parser.get_error(index)) for index in range(parser.num_errors))
        raise ModelError(f"{graph}: TensorRT cannot read it ({faults}). Set PHENOLENS_ENGINE=cpu.")
    profile = builder.create_optimization_profile()
    for tensor in map(network.get_input, range(network.num_inputs)):
        first, *rest = tensor.shape
        if min(rest, default=0) < 0:
            sides = FREE_SIDES[0], _USUAL_SIDE, FREE_SIDES[-1]
            profile.set_shape(tensor.name, *((1, side, side, rest[-1]) for side in sides))
        elif first < 0:
            most = MAX_BATCH if tensor.name == "pictures" else _MAX_PROMPT
            profile.set_shape(tensor.name, (1, *rest), (1, *rest), (most, *rest))
    config = builder.create_builder_config()
    config.add_optimization_profile(profile)
    if (plan := builder.build_serialized_network(network, config)) is None:
        raise ModelError(f"{graph}: TensorRT could not build it. Set PHENOLENS_ENGINE=cpu.")
    return bytes(plan)
