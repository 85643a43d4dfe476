"""What a client and a service agree on: the operations, and how their results travel."""

import io
import json
import zipfile
from dataclasses import dataclass
from typing import Generic, Protocol, TypeVar

import numpy as np

from phenolens.options import Options
from phenolens.results import Measurement, ModelInfo, Pose, Record, Segmentation

API_PREFIX = "/v1"
NPZ_MEDIA_TYPE = "application/x-npz"
_JSON_MEMBER = "json"

ResultT = TypeVar("ResultT", bound=Record)


@dataclass(frozen=True)
class Operation(Generic[ResultT]):
    """Something that can be asked about a photo."""

    name: str
    result: type[ResultT]
    summary: str


SEGMENT = Operation("segment", Segmentation, "Find the specimen in a photo")
MEASURE = Operation("measure", Measurement, "Find the specimen and measure it")
LANDMARKS = Operation("landmarks", Pose, "Place the landmarks of a pose model")
OPERATIONS = (SEGMENT, LANDMARKS, MEASURE)


@dataclass(frozen=True)
class Upload:
    """A file's content, and the name that messages call it by. The name is never opened."""

    name: str
    content: bytes


class Backend(Protocol):
    """Whatever runs operations for a client: a server, or this process."""

    def run(self, operation: Operation[ResultT], photo: Upload, options: Options) -> ResultT: ...

    def models(self) -> list[ModelInfo]: ...

    def close(self) -> None: ...


class ErrorBody(Record):
    """The body of every HTTP error."""

    code: str
    message: str


def pack_result(result: Record) -> bytes:
    """Write a result as an npz archive: one member for each array, and the rest as `json`."""
    arrays = {name: value for name, value in result if isinstance(value, np.ndarray)}
    arrays[_JSON_MEMBER] = np.frombuffer(result.model_dump_json().encode(), np.uint8)
    buffer = io.BytesIO()
    # np.savez_compressed has no level; the lowest shrinks a mask 200-fold in a third of the time.
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        for name, array in arrays.items():
            with archive.open(f"{name}.npy", "w") as member:
                np.lib.format.write_array(member, array, allow_pickle=False)
    return buffer.getvalue()


def unpack_result(content: bytes, result_type: type[ResultT]) -> ResultT:
    """Read what `pack_result` wrote."""
    with np.load(io.BytesIO(content), allow_pickle=False) as archive:
        arrays = dict(archive)
    fields = json.loads(arrays.pop(_JSON_MEMBER).tobytes())
    return result_type.model_validate(fields | arrays)
