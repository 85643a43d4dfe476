"""Writing a torch module as an ONNX graph that is known to agree with it."""

import warnings
from collections.abc import Mapping, Sequence
from pathlib import Path

import torch

from phenolens.errors import ModelError
from phenolens_services.runtime.cpu import ENGINES, REFERENCE
from phenolens_services.runtime.store import Tensors
from phenolens_services.runtime.trials import TOLERANCES, relative_error

_OPSET = 18


def run_eagerly(module: torch.nn.Module, inputs: Tensors, outputs: Sequence[str]) -> Tensors:
    """Run a module as an engine would run its graph."""
    device = next(module.parameters(), torch.empty(0)).device
    with torch.inference_mode():
        results = module(*(torch.from_numpy(array).to(device) for array in inputs.values()))
    results = results if isinstance(results, tuple) else (results,)
    return {name: result.cpu().numpy() for name, result in zip(outputs, results, strict=True)}


def export_graph(
    module: torch.nn.Module,
    path: Path,
    *,
    probe: Tensors,
    outputs: Sequence[str],
    free_axes: Mapping[str, Mapping[int, str]] | None = None,
) -> float:
    """Export a module, check the graph against it on `probe`, and give their relative error."""
    module.eval()
    with warnings.catch_warnings(action="ignore"), torch.no_grad():
        # Tracing is several times quicker than torch.export, and first use waits for it.
        torch.onnx.export(
            module,
            tuple(map(torch.from_numpy, probe.values())),
            path,
            input_names=list(probe),
            output_names=list(outputs),
            dynamic_axes=free_axes,
            opset_version=_OPSET,
            dynamo=False,
        )
    exported = ENGINES[REFERENCE].load(path)(probe)
    error = relative_error(exported, run_eagerly(module, probe, outputs))
    if error > TOLERANCES["float32"]:
        raise ModelError(f"{path}: the exported graph differs from torch by {error:.2%}.")
    return error
