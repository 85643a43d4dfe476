"""Results as npz archives: one member for each array, and the rest as `json`.

Nothing is compressed, which would take longer than sending it on a fast network. A mask can travel
as runs of equal values instead.
"""

import io
import json
from typing import Any

import numpy as np
from numpy.typing import NDArray

from phenolens.contract import ResultT
from phenolens.results import Record

NPZ_MEDIA_TYPE = "application/x-npz"
RUNS = "mask=runs"
"""The parameter of that type that asks for `mask_ends`, `mask_values` and `mask_shape`."""

_JSON_MEMBER = "json"


def pack_result(result: Record, *, runs: bool) -> bytes:
    """Write a result."""
    arrays = {name: value for name, value in result if isinstance(value, np.ndarray)}
    if runs and "mask" in arrays:
        arrays |= _runs_of(arrays.pop("mask"))
    arrays[_JSON_MEMBER] = np.frombuffer(result.model_dump_json().encode(), np.uint8)
    buffer = io.BytesIO()
    np.savez(buffer, allow_pickle=False, **arrays)
    return buffer.getvalue()


def unpack_result(content: bytes, result_type: type[ResultT]) -> ResultT:
    """Read what `pack_result` wrote."""
    with np.load(io.BytesIO(content), allow_pickle=False) as archive:
        arrays = dict(archive)
    if "mask_ends" in arrays:
        arrays["mask"] = _mask_of(*(arrays.pop(f"mask_{n}") for n in ("ends", "values", "shape")))
    fields = json.loads(arrays.pop(_JSON_MEMBER).tobytes())
    return result_type.model_validate(fields | arrays)


def _runs_of(mask: NDArray[Any]) -> dict[str, NDArray[Any]]:
    flat = mask.ravel()
    ends = np.append(np.flatnonzero(flat[1:] != flat[:-1]) + 1, flat.size).astype(np.uint32)
    return {"mask_ends": ends, "mask_values": flat[ends - 1], "mask_shape": np.array(mask.shape)}


def _mask_of(ends: NDArray[Any], values: NDArray[Any], shape: NDArray[Any]) -> NDArray[Any]:
    flat = np.zeros(ends[-1], values.dtype)  # which costs nothing until it is written to
    if len(runs := np.flatnonzero(values)):
        inner, lengths = slice(runs[0], runs[-1] + 1), np.diff(ends, prepend=0)
        start = ends[runs[0]] - lengths[runs[0]]
        flat[start : ends[runs[-1]]] = np.repeat(values[inner], lengths[inner])
    return flat.reshape(shape)
