"""The one place where operations run, for the command, the in-process client and the server."""

from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path
from typing import Any

from pydantic import BaseModel

from phenolens import contract
from phenolens.contract import Files, Operation, ResultT, Upload
from phenolens.errors import InputError
from phenolens.options import Options
from phenolens.results import ModelInfo, Provenance, Record
from phenolens_services.io.photos import Photo, ReadOptions
from phenolens_services.io.photos.isolation import DecoderPool
from phenolens_services.operations.camouflage import camouflage
from phenolens_services.operations.corrected import Given
from phenolens_services.operations.embed import embed
from phenolens_services.operations.hsi import hsi
from phenolens_services.operations.landmarks import landmarks
from phenolens_services.operations.measure import measure
from phenolens_services.operations.models import Models
from phenolens_services.operations.plan import plan
from phenolens_services.operations.recalibrate import recalibrate
from phenolens_services.operations.saliency import saliency
from phenolens_services.operations.scene import SceneFiles
from phenolens_services.operations.segment import segment
from phenolens_services.operations.spectra import spectra
from phenolens_services.operations.texture import texture
from phenolens_services.runtime.cpu import usable_cores
from phenolens_services.settings import Settings

_WORKING_SIDE = 1600  # a specimen a third as long as the photo still fills most of SAM's input
_TRAINED_SIDE = 1024

_Handler = Callable[["Workbench", Files, Any], Record]


class Workbench:
    """Models and decoders, ready to run operations. Safe to share between threads.

    With `like`, each model that it lists gets the engine that it had then.
    """

    def __init__(
        self, model_folders: Iterable[Path] = (), *, like: Provenance | None = None
    ) -> None:
        self._settings = Settings.from_environment()
        self._decoders = DecoderPool(usable_cores())
        self.model_folders = tuple(folder.absolute() for folder in map(Path, model_folders))
        self.loaded = Models(self.model_folders, self._settings, like)

    def run(self, operation: Operation[ResultT], files: Files, options: BaseModel) -> ResultT:
        if not isinstance(options, operation.options):
            raise InputError(f"options: {operation.name} takes {operation.options.__name__}.")
        every_field = {field: files.get(field, ()) for field in operation.files}
        result = _HANDLERS[operation](self, every_field, options)
        assert isinstance(result, operation.result)
        return result

    def read(
        self,
        upload: Upload,
        options: Options,
        uv: Upload | None = None,
        *,
        response: bool = False,
        long_side: int | None = None,
    ) -> Photo:
        """Decode a photo, and its UV partner at the same time, at the size that operations use."""
        usual = _TRAINED_SIDE if self.loaded.trained_mask(options) else _WORKING_SIDE
        how = ReadOptions(
            long_side=long_side or usual,
            orientation=options.orientation,
            max_megapixels=self._settings.max_megapixels,
            detail=options.ruler_tick_mm is not None,
            response=bool(response or options.standards or uv),
        )
        if not uv:
            return self._decoders.read(upload, how)
        with ThreadPoolExecutor(1) as helper:
            reading = helper.submit(self._decoders.read, uv, replace(how, detail=False))
            photo, partner = self._decoders.read(upload, how), reading.result()
        # A camera that points straight down tags its photos at random.
        if partner.orientation != photo.orientation and partner.stored_size == photo.stored_size:
            turned = replace(how, detail=False, orientation=photo.orientation)
            partner = self._decoders.read(uv, turned)
        return replace(photo, uv=partner)

    def models(self) -> list[ModelInfo]:
        return [model.info for model in self.loaded.offered()]

    def close(self) -> None:
        self._decoders.close()


def _on_photo(operation: Callable[[Photo, Options, Models], Record]) -> _Handler:
    def handle(workbench: Workbench, files: Files, options: Options) -> Record:
        photo = workbench.read(files[contract.PHOTO][0], options, *files[contract.UV])
        return operation(photo, options, workbench.loaded)

    return handle


def _measure(workbench: Workbench, files: Files, options: Options) -> Record:
    photo = workbench.read(files[contract.PHOTO][0], options, *files[contract.UV])
    given = (Given.read(upload, photo.size) for upload in files[contract.GIVEN])
    return measure(photo, options, workbench.loaded, *given)


def _on_scene(operation: Callable[[Workbench, SceneFiles, Any], Record]) -> _Handler:
    return lambda workbench, files, options: operation(workbench, SceneFiles.of(files), options)


def _on_files(operation: Callable[..., Record]) -> _Handler:
    """Adapt one that needs no model, and whose parameters are named as its file fields."""
    return lambda _, files, options: operation(
        options=options, **{field.name: uploads for field, uploads in files.items()}
    )


_HANDLERS: dict[Operation[Any], _Handler] = {
    contract.SEGMENT: _on_photo(segment),
    contract.LANDMARKS: _on_photo(landmarks),
    contract.EMBED: _on_photo(embed),
    contract.MEASURE: _measure,
    contract.PLAN: lambda workbench, _, options: plan(options, workbench.loaded),
    contract.SPECTRA: lambda _, files, options: spectra(files[contract.SPECTRA_FILES], options),
    contract.SALIENCY: _on_scene(saliency),
    contract.CAMOUFLAGE: _on_scene(camouflage),
    contract.TEXTURE: _on_scene(texture),
    contract.HSI: _on_files(hsi),
    contract.RECALIBRATE: _on_files(recalibrate),
}
