"""One body for every error, whichever layer raised it."""

import logging

from fastapi import FastAPI, Request
from fastapi.exceptions import RequestValidationError
from starlette.exceptions import HTTPException
from starlette.responses import JSONResponse

from phenolens.contract import ErrorBody
from phenolens.errors import InputError, PhenolensError, describe_faults

_log = logging.getLogger(__name__)
_HEADERS = {401: {"WWW-Authenticate": "Bearer"}, 429: {"Retry-After": "1"}}


def error_response(error: PhenolensError, status: int | None = None) -> JSONResponse:
    """Answer with an error of ours, which the SDK raises again as the same class."""
    status = status or error.http_status
    body = ErrorBody(code=error.code, message=str(error))
    return JSONResponse(body.model_dump(), status, _HEADERS.get(status))


def translate_errors(app: FastAPI) -> None:
    """Make every failure inside `app` an `error_response`."""
    for kind in (PhenolensError, RequestValidationError, HTTPException, Exception):
        app.add_exception_handler(kind, _handle)


async def _handle(_request: Request, error: Exception) -> JSONResponse:
    match error:
        case PhenolensError():
            return error_response(error)
        case RequestValidationError():
            return error_response(InputError(describe_faults(error.errors())))
        case HTTPException():
            response = error_response(InputError(error.detail), error.status_code)
            response.headers.update(error.headers or {})
            return response
    _log.error("An operation failed", exc_info=error)
    return error_response(PhenolensError("The server failed. Its log has the cause."))
