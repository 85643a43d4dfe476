"""The engines that run ONNX graphs on a CPU. Each library is imported only when it is used."""

import os
from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache, partial
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from threadpoolctl import threadpool_limits

from phenolens.errors import ModelError
from phenolens_services.runtime.store import Tensors
from phenolens_services.settings import Settings, disable_usage_reports

Run = Callable[[Tensors], Tensors]
"""Runs a graph, for one thread at a time. The caller owns the arrays that come back."""


@dataclass(frozen=True)
class Engine:
    """A way to run graphs."""

    library: str
    precision: str
    load: Callable[[Path], Run]


def usable_cores() -> int:
    """Count the cores that this process may use, which on a cluster is not all of them."""
    allowed = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return min(filter(None, (allowed, Settings.from_environment().cores)), default=1)


def leave_cores_to_engines() -> None:
    """Stop OpenCV's and NumPy's idle threads from spinning, in a process that is ours."""
    cv2.setNumThreads(1)
    use_one_blas_thread()


def use_one_blas_thread() -> None:
    """Keep NumPy and SciPy to one thread: theirs stall each other whenever a core is busy."""
    threadpool_limits(1, user_api="blas")
    os.environ["OPENBLAS_NUM_THREADS"] = "1"  # for SciPy's own copy, which loads on first use


def _load_onnxruntime(graph: Path) -> Run:
    disable_usage_reports()
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.log_severity_level = 3
    options.intra_op_num_threads = usable_cores()
    # Several graphs take turns, and an idle one must not spin on the cores.
    options.add_session_config_entry("session.force_spinning_stop", "1")
    session = onnxruntime.InferenceSession(graph, options, providers=["CPUExecutionProvider"])
    names = [output.name for output in session.get_outputs()]
    return lambda inputs: dict(zip(names, session.run(names, inputs), strict=True))


def _load_openvino(graph: Path, *, precision: str) -> Run:
    disable_usage_reports()
    import openvino

    core = openvino.Core()
    if precision == "bf16" and "BF16" not in core.get_property("CPU", "OPTIMIZATION_CAPABILITIES"):
        raise ModelError("this CPU has no bfloat16")
    config: dict[str, Any] = {
        "PERFORMANCE_HINT": "LATENCY",
        "INFERENCE_PRECISION_HINT": precision,
        "ENABLE_CPU_PINNING": False,  # decoders share the cores
    }
    if Settings.from_environment().cores:  # otherwise OpenVINO leaves out hyperthreads
        config["INFERENCE_NUM_THREADS"] = usable_cores()
    if precision == "bf16":
        # Its fused kernels raise the SAM encoder's error from 1.4% to 16%, and save no time.
        config["SNIPPETS_MODE"] = "DISABLE"
    model = core.read_model(graph)
    if model.inputs[0].partial_shape[1].is_dynamic and "pictures" in model.inputs[0].names:
        return _for_each_size(lambda: core.compile_model(model, "CPU", config), model)
    if "pictures" in (first := model.inputs[0]).names:  # one at a time: fixed shapes are faster
        model.reshape({first: [1, *first.partial_shape[1:]]})
    request = core.compile_model(model, "CPU", config).create_infer_request()
    return lambda inputs: {
        name: array for port, array in request.infer(inputs).items() for name in port.names
    }


def _for_each_size(compile_model: Callable[[], Any], model: Any) -> Run:
    """Run a graph that takes pictures of any size, and whose outputs may fill a gigabyte."""
    import openvino

    @lru_cache(maxsize=4)  # a scene, a batch of patches, and one alone and surrounded
    def request_for(shape: tuple[int, ...]) -> Any:
        model.reshape(list(shape))
        return compile_model().create_infer_request()

    def run(inputs: Tensors) -> Tensors:
        request = request_for(inputs["pictures"].shape)
        outputs = {}
        for port in request.model_outputs:  # written in place, so never copied
            outputs[port.any_name] = array = np.empty(tuple(port.shape), np.float32)
            request.set_tensor(port, openvino.Tensor(array, shared_memory=True))
        request.infer(inputs, share_outputs=True)
        return outputs

    return run


REFERENCE = "onnxruntime"
ENGINES = {
    REFERENCE: Engine("onnxruntime", "float32", _load_onnxruntime),
    "openvino": Engine("openvino", "float32", partial(_load_openvino, precision="f32")),
    "openvino-bf16": Engine("openvino", "bfloat16", partial(_load_openvino, precision="bf16")),
}
