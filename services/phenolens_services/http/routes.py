"""A route for each operation.

These are FastAPI routes, not BentoML's own: those take a URL in place of a file, and fetch it.
"""

import sys
import time
from collections.abc import Callable
from inspect import Parameter, Signature
from typing import Any

from anyio import CapacityLimiter, to_thread
from fastapi import FastAPI, File, Form, Header, Response, UploadFile
from pydantic import ValidationError
from starlette.formparsers import MultiPartParser

from phenolens._version import __version__
from phenolens.contract import (
    OPERATIONS,
    Backend,
    ErrorBody,
    FileField,
    Operation,
    Upload,
)
from phenolens.errors import InputError, describe_faults
from phenolens.packing import NPZ_MEDIA_TYPE, STREAM_MEDIA_TYPE, pack_npz, pack_stream
from phenolens.results import ModelInfo
from phenolens_services.http.errors import translate_errors
from phenolens_services.runtime.cpu import usable_cores

_PACKERS = {STREAM_MEDIA_TYPE: pack_stream, NPZ_MEDIA_TYPE: pack_npz}
_RESPONSES: dict[int | str, dict[str, Any]] = {
    200: {
        "description": f"JSON without arrays or, with `Accept: {NPZ_MEDIA_TYPE}`, an npz archive "
        "of the arrays and a `json` member.",
        "content": {NPZ_MEDIA_TYPE: {"schema": {"type": "string", "format": "binary"}}},
    },
    **{status: {"model": ErrorBody} for status in (400, 401, 413, 422, 429, 500)},
}


def create_app(backend: Callable[[], Backend]) -> FastAPI:
    """Make the routes, which ask `backend` for the workbench when a request arrives."""
    app = FastAPI(
        title="Phenolens",
        version=__version__,
        docs_url=None,
        redoc_url=None,
        servers=[{"url": "."}],
        root_path_in_servers=False,
    )
    translate_errors(app)
    # The guard bounds uploads. In memory they are neither written to disk nor copied again.
    MultiPartParser.spool_max_size = sys.maxsize
    # Requests past these wait as uploads, which are smaller than decoded photos.
    running = CapacityLimiter(usable_cores() + 1)
    for operation in OPERATIONS:
        app.post(
            f"/{operation.name}",
            operation_id=operation.name,
            summary=operation.summary,
            response_model=operation.result,
            responses=_RESPONSES,
        )(_endpoint(operation, backend, running))

    @app.get("/models", operation_id="models", summary="List the models and their versions")
    def models() -> list[ModelInfo]:
        return backend().models()

    return app


def _endpoint(
    operation: Operation[Any], backend: Callable[[], Backend], running: CapacityLimiter
) -> Callable[..., Any]:
    async def endpoint(options: str, accept: str, **sent: Any) -> Response:
        try:
            parsed = operation.options.model_validate_json(options)
        except ValidationError as error:
            raise InputError(f"options: {describe_faults(error.errors())}") from None
        workbench = backend()

        def answer() -> Response:
            files = {field: _read(field, sent[field.name]) for field in operation.files}
            start = time.perf_counter()
            result = workbench.run(operation, files, parsed)
            timing = {"Server-Timing": f"operation;dur={1000 * (time.perf_counter() - start):.1f}"}
            for media_type, pack in _PACKERS.items():
                if media_type in accept:
                    return Response(pack(result), headers=timing, media_type=media_type)
            return Response(result.model_dump_json(), headers=timing, media_type="application/json")

        return await to_thread.run_sync(answer, limiter=running)

    endpoint.__signature__ = _signature(operation)  # type: ignore[attr-defined]
    return endpoint


def _signature(operation: Operation[Any]) -> Signature:
    """Give the parameters from which FastAPI parses a request, and documents it."""
    schema = operation.options.model_json_schema()
    options = Form(
        "{}",
        description="A JSON object, with any of: " + ", ".join(schema["properties"]),
        json_schema_extra={"contentMediaType": "application/json", "contentSchema": schema},
    )
    fields: dict[str, tuple[Any, Any]] = {
        field.name: (
            list[UploadFile] if field.repeated else UploadFile,
            File(... if field.required else None, description=field.description),
        )
        for field in operation.files
    }
    fields |= {"options": (str, options), "accept": (str, Header("", include_in_schema=False))}
    return Signature(
        [
            Parameter(name, Parameter.KEYWORD_ONLY, annotation=kind, default=source)
            for name, (kind, source) in fields.items()
        ]
    )


def _read(field: FileField, sent: UploadFile | list[UploadFile] | None) -> list[Upload]:
    parts = sent if isinstance(sent, list) else [sent] if sent else []
    return [Upload(part.filename or field.name, _content(part.file)) for part in parts]


def _content(spooled: Any) -> bytes:
    return spooled._file.getvalue()  # tempfile documents `_file`; `read` would make a copy
