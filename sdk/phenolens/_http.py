"""The parts of calling a server that the blocking and the asynchronous client share."""

import contextlib
import io
import os
import random
from typing import Any

import httpx
from pydantic import BaseModel, TypeAdapter, ValidationError

from phenolens.contract import API_PREFIX, ErrorBody, Files
from phenolens.errors import InputError, PhenolensError, UnreachableError
from phenolens.packing import NPZ_MEDIA_TYPE, STREAM_MEDIA_TYPE
from phenolens.results import ModelInfo

MODEL_LIST = TypeAdapter(list[ModelInfo])

# Operations change nothing on the server, so any of them is safe to send again.
_PASSING_STATUSES = {429, 502, 503}
_PASSING_FAULTS = (httpx.NetworkError, httpx.RemoteProtocolError, httpx.ConnectTimeout)
_FIRST_DELAY_S = 0.25
_LONGEST_DELAY_S = 10.0

Outcome = httpx.Response | httpx.RequestError


def session_settings(url: str, token: str | None, timeout_s: float) -> dict[str, Any]:
    """Give the arguments for an httpx client."""
    if not url.startswith(("http://", "https://")):
        raise InputError(f"{url}: a server's URL starts with http:// or https://.")
    token = token or os.environ.get("PHENOLENS_TOKEN")
    return {
        "base_url": url.rstrip("/") + API_PREFIX,
        "headers": {"Authorization": f"Bearer {token}"} if token else {},
        "timeout": timeout_s,
    }


def operation_arguments(files: Files, options: BaseModel) -> dict[str, Any]:
    """Give the arguments of the request that runs an operation."""
    return {
        # As streams, which httpx sends in pieces. It copies whole bytes again at each write.
        "files": [
            (field.name, (upload.name, io.BytesIO(upload.content)))
            for field, uploads in files.items()
            for upload in uploads
        ],
        "data": {"options": options.model_dump_json(exclude_defaults=True)},
        "headers": {"Accept": f"{STREAM_MEDIA_TYPE}, {NPZ_MEDIA_TYPE}"},
    }


def retry_delay(outcome: Outcome, attempt: int, retries: int) -> float | None:
    """Give the seconds to wait before trying again, or None if the outcome is final."""
    asked = 0
    if isinstance(outcome, httpx.Response):
        passing = outcome.status_code in _PASSING_STATUSES
        with contextlib.suppress(ValueError):
            asked = int(outcome.headers.get("Retry-After", ""))
    else:
        passing = isinstance(outcome, _PASSING_FAULTS)
    if not passing or attempt >= retries:
        return None
    return min(asked + _FIRST_DELAY_S * 2**attempt * random.uniform(0.5, 1), _LONGEST_DELAY_S)


def content_of(outcome: Outcome) -> bytes:
    """Give the body of a success, or raise the error that the server raised."""
    if isinstance(outcome, httpx.RequestError):
        raise UnreachableError(
            f"No answer from {outcome.request.url.netloc.decode()} ({outcome!r}). "
            "Check the URL, and that `phenolens serve` is running."
        ) from outcome
    if outcome.is_success:
        return outcome.content
    try:
        body = ErrorBody.model_validate_json(outcome.content)
    except ValidationError:
        raise UnreachableError(
            f"{outcome.url.netloc.decode()} answered {outcome.status_code} "
            f"{outcome.reason_phrase}, but not as Phenolens does. Check the URL and any proxy."
        ) from None
    raise PhenolensError.by_code.get(body.code, PhenolensError)(body.message)
