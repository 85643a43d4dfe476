"""A float16 copy of a graph, for GPUs."""

import logging
import warnings
from collections.abc import Iterable
from pathlib import Path

import onnx

from phenolens_services.runtime.cpu import ENGINES, REFERENCE
from phenolens_services.runtime.store import Tensors
from phenolens_services.runtime.trials import relative_error


def export_float16(
    graph: Path, copy: Path, checks: Iterable[Tensors], *, tolerance: float
) -> float:
    """Write the copy and give its worst relative error. Past `tolerance` it is not kept."""
    exact = ENGINES[REFERENCE].load(graph)
    # Imported after an engine has loaded, and so after its usage reports are off.
    from onnxruntime.transformers.float16 import convert_float_to_float16
    from onnxruntime.transformers.onnx_model import OnnxModel

    with warnings.catch_warnings(action="ignore"):
        converted = OnnxModel(convert_float_to_float16(onnx.load(graph), keep_io_types=True))
    converted.topological_sort(is_deterministic=True)
    onnx.save(converted.model, copy)
    reduced = ENGINES[REFERENCE].load(copy)
    error = max(relative_error(reduced(inputs), exact(inputs)) for inputs in checks)
    if error > tolerance:
        logging.getLogger(__name__).warning("No float16 graph: its error is %.1f%%.", 100 * error)
        copy.unlink()
    return error
