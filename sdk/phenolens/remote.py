"""The backend that calls a server, and waits for its answers."""

import itertools
import time
from typing import Any

import httpx
from pydantic import BaseModel

from phenolens import _http
from phenolens.contract import Files, Operation, ResultT
from phenolens.packing import unpack_result
from phenolens.results import ModelInfo


class Remote:
    """A `Backend` over HTTP. Its arguments are those of `Client`."""

    def __init__(
        self,
        url: str,
        *,
        token: str | None = None,
        timeout_s: float,
        retries: int,
        transport: httpx.BaseTransport | None = None,
    ) -> None:
        settings = _http.session_settings(url, token, timeout_s)
        self._session = httpx.Client(transport=transport, **settings)
        self._retries = retries

    def run(self, operation: Operation[ResultT], files: Files, options: BaseModel) -> ResultT:
        content = self._send("POST", operation.name, **_http.operation_arguments(files, options))
        return unpack_result(content, operation.result)

    def models(self) -> list[ModelInfo]:
        return _http.MODEL_LIST.validate_json(self._send("GET", "models"))

    def close(self) -> None:
        self._session.close()

    def _send(self, method: str, path: str, **arguments: Any) -> bytes:
        outcome: _http.Outcome
        for attempt in itertools.count():
            try:
                outcome = self._session.request(method, path, **arguments)
            except httpx.RequestError as error:
                outcome = error
            if (delay := _http.retry_delay(outcome, attempt, self._retries)) is None:
                break
            time.sleep(delay)
        return _http.content_of(outcome)
