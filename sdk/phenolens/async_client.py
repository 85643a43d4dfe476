"""The asyncio client."""

import asyncio
import itertools
from collections import deque
from collections.abc import AsyncIterator, Awaitable, Callable, Iterable
from functools import partial
from typing import Any, Self, TypeVar

import httpx
from pydantic import BaseModel

from phenolens import _http, contract, uploads
from phenolens._local import ModelFolders, open_local_backend
from phenolens.camouflage import Camouflage, CamouflageOptions
from phenolens.contract import Files, Operation, ResultT
from phenolens.embedding import Embedding
from phenolens.errors import InputError
from phenolens.hsi import CubeView, HsiOptions, Recalibration, RecalibrationOptions
from phenolens.measurement import Measurement
from phenolens.options import Options
from phenolens.packing import unpack_result
from phenolens.plan import Plan
from phenolens.results import ModelInfo, Pose, Segmentation
from phenolens.saliency import Saliency, SaliencyOptions
from phenolens.texture import TextureDistance, TextureOptions
from phenolens.uploads import FileSource, ImageSource, PhotoSource, photo_files
from phenolens.vision import SpectraColours, SpectraOptions

T = TypeVar("T")


class AsyncClient:
    """`Client` for asyncio, with the same arguments. Files and in-process work use threads."""

    def __init__(
        self,
        url: str | None = None,
        *,
        models: ModelFolders = (),
        token: str | None = None,
        timeout_s: float = 300,
        retries: int = 6,
        transport: httpx.AsyncBaseTransport | None = None,
    ) -> None:
        self._retries = retries
        self._local = open_local_backend(url, models)
        if url is not None:
            settings = _http.session_settings(url, token, timeout_s)
            self._session = httpx.AsyncClient(transport=transport, **settings)

    async def segment(self, photo: PhotoSource, options: Options | None = None) -> Segmentation:
        """Find the specimen."""
        return await self._run(contract.SEGMENT, partial(photo_files, photo), options or Options())

    async def landmarks(self, photo: PhotoSource, options: Options | None = None) -> Pose:
        """Place the landmarks of a pose model."""
        return await self._run(
            contract.LANDMARKS, partial(photo_files, photo), options or Options()
        )

    async def embed(self, photo: PhotoSource, options: Options | None = None) -> Embedding:
        """Place the specimen in the phenotype space of an embedding model, or a pretrained one."""
        return await self._run(contract.EMBED, partial(photo_files, photo), options or Options())

    async def measure(self, photo: PhotoSource, options: Options | None = None) -> Measurement:
        """Find the specimen and measure it."""
        return await self._run(contract.MEASURE, partial(photo_files, photo), options or Options())

    async def plan(self, options: Options | None = None) -> Plan:
        """Say which models, engines and machine `measure` would use."""
        return await self._run(contract.PLAN, dict, options or Options())

    async def spectra(
        self, files: FileSource | Iterable[FileSource], options: SpectraOptions | None = None
    ) -> SpectraColours:
        """Give the colours of reflectance spectra to an eye, and the distances between them."""
        return await self._run(
            contract.SPECTRA, partial(uploads.spectra_files, files), options or SpectraOptions()
        )

    async def saliency(
        self,
        scene: PhotoSource,
        options: SaliencyOptions | None = None,
        *,
        target: ImageSource | None = None,
    ) -> Saliency:
        """Map where a scene draws attention, and how much of it a target draws."""
        files = partial(uploads.scene_files, scene, target)
        return await self._run(contract.SALIENCY, files, options or SaliencyOptions())

    async def camouflage(
        self,
        scene: PhotoSource,
        options: CamouflageOptions | None = None,
        *,
        target: ImageSource | None = None,
    ) -> Camouflage:
        """Measure a scene's clutter, and how a target's outline and pattern meet it."""
        files = partial(uploads.scene_files, scene, target)
        return await self._run(contract.CAMOUFLAGE, files, options or CamouflageOptions())

    async def texture(
        self,
        scene: PhotoSource,
        options: TextureOptions | None = None,
        *,
        target: ImageSource | None = None,
    ) -> TextureDistance:
        """Map how unlike one patch each part of a scene is."""
        files = partial(uploads.scene_files, scene, target)
        return await self._run(contract.TEXTURE, files, options or TextureOptions())

    async def hsi(
        self,
        cube: ImageSource,
        options: HsiOptions | None = None,
        *,
        target: ImageSource | None = None,
        white: ImageSource | None = None,
        dark: ImageSource | None = None,
        good_pixels: ImageSource | None = None,
    ) -> CubeView:
        """See a cube through some eyes. A path brings its header, data file or bands with it."""
        files = partial(uploads.hsi_files, cube, target, white, dark, good_pixels)
        return await self._run(contract.HSI, files, options or HsiOptions())

    async def recalibrate(
        self,
        charts: Iterable[ImageSource],
        reference: FileSource,
        options: RecalibrationOptions | None = None,
        *,
        dark: ImageSource | None = None,
    ) -> Recalibration:
        """Fit a camera's cross-talk to its cubes of a chart whose patches' spectra are known."""
        options = options or RecalibrationOptions()
        files, options = await asyncio.to_thread(
            uploads.recalibration_request, charts, reference, dark, options
        )
        return await self._run(contract.RECALIBRATE, lambda: files, options)

    async def models(self) -> list[ModelInfo]:
        """List the models that answer this client."""
        if self._local:
            return await asyncio.to_thread(self._local.models)
        return _http.MODEL_LIST.validate_json(await self._send("GET", "models"))

    async def map(
        self,
        call: Callable[[PhotoSource, Options | None], Awaitable[T]],
        photos: Iterable[PhotoSource],
        options: Options | None = None,
        *,
        concurrency: int = 4,
    ) -> AsyncIterator[T | InputError]:
        """Work as `Client.map` does."""

        async def attempt(photo: PhotoSource) -> T | InputError:
            try:
                return await call(photo, options)
            except InputError as error:
                return error

        pending: deque[asyncio.Task[T | InputError]] = deque()
        try:
            for photo in photos:
                pending.append(asyncio.create_task(attempt(photo)))
                if len(pending) >= concurrency:
                    yield await pending.popleft()
            while pending:
                yield await pending.popleft()
        finally:
            for task in pending:
                task.cancel()
            await asyncio.gather(*pending, return_exceptions=True)

    async def aclose(self) -> None:
        if self._local:
            await asyncio.to_thread(self._local.close)
        else:
            await self._session.aclose()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.aclose()

    async def _run(
        self, operation: Operation[ResultT], read: Callable[[], Files], options: BaseModel
    ) -> ResultT:
        files = await asyncio.to_thread(read)
        if self._local:
            return await asyncio.to_thread(self._local.run, operation, files, options)
        arguments = _http.operation_arguments(files, options)
        content = await self._send("POST", operation.name, **arguments)
        return await asyncio.to_thread(unpack_result, content, operation.result)

    async def _send(self, method: str, path: str, **arguments: Any) -> bytes:
        outcome: _http.Outcome
        for attempt in itertools.count():
            try:
                outcome = await self._session.request(method, path, **arguments)
            except httpx.RequestError as error:
                outcome = error
            if (delay := _http.retry_delay(outcome, attempt, self._retries)) is None:
                break
            await asyncio.sleep(delay)
        return _http.content_of(outcome)
