"""How a result's arrays travel beside its JSON, which is an array of bytes called `json`."""

import io
import json
import zipfile
from typing import Any

import numpy as np
from numpy.typing import NDArray

from phenolens.contract import ResultT
from phenolens.results import Record

NPZ_MEDIA_TYPE = "application/x-npz"
"""A compressed archive, which any language can read."""
STREAM_MEDIA_TYPE = "application/x-phenolens-arrays"
"""`.npy` files end to end, with their names first and a mask as runs of equal values.

On a fast network, an archive's compression and checksums take longer than the sending.
"""

Arrays = dict[str, NDArray[Any]]

_JSON = "json"
_RUNS = ("mask_ends", "mask_values", "mask_shape")
_IN_CACHE = 2**18


def pack_npz(result: Record) -> bytes:
    """Write a result as `NPZ_MEDIA_TYPE`."""
    buffer = io.BytesIO()
    # np.savez_compressed has no level; the lowest shrinks a mask 200-fold in a third of the time.
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        for name, array in _arrays_of(result).items():
            with archive.open(f"{name}.npy", "w") as member:
                np.save(member, array, allow_pickle=False)
    return buffer.getvalue()


def pack_stream(result: Record) -> bytes:
    """Write a result as `STREAM_MEDIA_TYPE`."""
    arrays, buffer = _arrays_of(result), io.BytesIO()
    if "mask" in arrays:
        arrays |= zip(_RUNS, _runs_of(arrays.pop("mask")), strict=True)
    for array in (np.array(list(arrays)), *arrays.values()):
        np.save(buffer, array, allow_pickle=False)
    return buffer.getvalue()


def unpack_result(content: bytes, result_type: type[ResultT]) -> ResultT:
    """Read either form."""
    first = np.load(stream := io.BytesIO(content))
    is_stream = isinstance(first, np.ndarray)
    arrays = {name: np.load(stream) for name in first.tolist()} if is_stream else dict(first)
    if _RUNS[0] in arrays:
        arrays["mask"] = _mask_of(*map(arrays.pop, _RUNS))
    fields = json.loads(arrays.pop(_JSON).tobytes())
    return result_type.model_validate(fields | arrays)


def _arrays_of(result: Record) -> Arrays:
    arrays = {name: value for name, value in result if isinstance(value, np.ndarray)}
    return arrays | {_JSON: np.frombuffer(result.model_dump_json().encode(), np.uint8)}


def _runs_of(mask: NDArray[Any]) -> tuple[NDArray[Any], ...]:
    flat, changes = mask.ravel(), []
    for start in range(0, flat.size, _IN_CACHE):
        piece = flat[start : start + _IN_CACHE + 1]
        changes.append(np.flatnonzero(piece[1:] != piece[:-1]) + start + 1)
    ends = np.concatenate([*changes, [flat.size]])
    return ends, flat[ends - 1], np.array(mask.shape)


def _mask_of(ends: NDArray[Any], values: NDArray[Any], shape: NDArray[Any]) -> NDArray[Any]:
    flat = np.zeros(ends[-1], values.dtype)  # which costs nothing until it is written to
    if len(runs := np.flatnonzero(values)):
        inner, lengths = slice(runs[0], runs[-1] + 1), np.diff(ends, prepend=0)
        start = ends[runs[0]] - lengths[runs[0]]
        flat[start : ends[runs[-1]]] = np.repeat(values[inner], lengths[inner])
    return flat.reshape(shape)
