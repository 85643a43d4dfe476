"""The blocking client."""

import itertools
import time
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import Any, Self, TypeVar

import httpx
from pydantic import BaseModel

from phenolens import _http
from phenolens._local import ModelFolders, open_local_backend
from phenolens.concurrency import map_bounded
from phenolens.contract import (
    LANDMARKS,
    MEASURE,
    SEGMENT,
    SPECTRA,
    Backend,
    Files,
    Operation,
    ResultT,
    unpack_result,
)
from phenolens.errors import InputError
from phenolens.measurement import Measurement
from phenolens.options import Options
from phenolens.results import ModelInfo, Pose, Segmentation
from phenolens.uploads import FileSource, PhotoSource, photo_files, spectra_files
from phenolens.vision import SpectraColours, SpectraOptions

T = TypeVar("T")


class Client:
    """Runs operations on the server at `url`, or in this process if there is no URL.

    A photo is a path, the bytes of a file, or a uint8 or uint16 array of sRGB pixels
    (height x width, with 1, 3 or 4 channels), or a `Pair` of these. A client may be shared
    between threads.

    Args:
        url: The server, such as `http://127.0.0.1:3000`.
        models: With no URL, the folders of trained models to load.
        token: The bearer token; by default `PHENOLENS_TOKEN` from the environment.
        timeout_s: How long to wait for one answer.
        retries: How often to try again after a full queue or a lost connection.
        transport: An httpx transport, for a private certificate authority or a test.
    """

    def __init__(
        self,
        url: str | None = None,
        *,
        models: ModelFolders = (),
        token: str | None = None,
        timeout_s: float = 300,
        retries: int = 6,
        transport: httpx.BaseTransport | None = None,
    ) -> None:
        self._backend: Backend
        if local := open_local_backend(url, models):
            self._backend = local
        else:
            settings = _http.session_settings(str(url), token, timeout_s)
            self._backend = _Server(httpx.Client(transport=transport, **settings), retries)

    def segment(self, photo: PhotoSource, options: Options | None = None) -> Segmentation:
        """Find the specimen."""
        return self._backend.run(SEGMENT, photo_files(photo), options or Options())

    def landmarks(self, photo: PhotoSource, options: Options | None = None) -> Pose:
        """Place the landmarks of a pose model."""
        return self._backend.run(LANDMARKS, photo_files(photo), options or Options())

    def measure(self, photo: PhotoSource, options: Options | None = None) -> Measurement:
        """Find the specimen and measure it."""
        return self._backend.run(MEASURE, photo_files(photo), options or Options())

    def spectra(
        self, files: FileSource | Iterable[FileSource], options: SpectraOptions | None = None
    ) -> SpectraColours:
        """Give the colours of reflectance spectra to an eye, and the distances between them."""
        return self._backend.run(SPECTRA, spectra_files(files), options or SpectraOptions())

    def models(self) -> list[ModelInfo]:
        """List the models that answer this client."""
        return self._backend.models()

    def map(
        self,
        call: Callable[[PhotoSource, Options | None], T],
        photos: Iterable[PhotoSource],
        options: Options | None = None,
        *,
        concurrency: int = 4,
    ) -> Iterator[T | InputError]:
        """Run `call`, such as `client.measure`, on each photo, and yield results in order.

        At most `concurrency` photos are held at once. A bad photo yields its `InputError`
        in place of a result; any other error is raised, since it would recur for each photo.
        """

        def attempt(photo: PhotoSource) -> T | InputError:
            try:
                return call(photo, options)
            except InputError as error:
                return error

        with ThreadPoolExecutor(concurrency) as pool:
            yield from map_bounded(pool, attempt, photos, concurrency)

    def close(self) -> None:
        self._backend.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


class _Server:
    def __init__(self, session: httpx.Client, retries: int) -> None:
        self._session = session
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
