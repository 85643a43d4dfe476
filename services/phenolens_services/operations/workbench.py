"""The one place where operations run, for the command, the in-process client and the server."""

from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path
from typing import Any

from pydantic import BaseModel

from phenolens.contract import (
    LANDMARKS,
    MEASURE,
    PHOTO,
    SEGMENT,
    SPECTRA,
    SPECTRA_FILES,
    UV,
    Files,
    Operation,
    ResultT,
    Upload,
)
from phenolens.errors import InputError
from phenolens.options import Options
from phenolens.results import ModelInfo, Record
from phenolens.vision import SpectraOptions
from phenolens_services.io.photos import Photo, ReadOptions
from phenolens_services.io.photos.isolation import DecoderPool
from phenolens_services.operations.landmarks import landmarks
from phenolens_services.operations.measure import measure
from phenolens_services.operations.models import Models
from phenolens_services.operations.segment import segment
from phenolens_services.operations.spectra import spectra
from phenolens_services.runtime.cpu import usable_cores
from phenolens_services.settings import Settings

_WORKING_SIDE = 1600  # a specimen a third as long as the photo still fills most of SAM's input
_TRAINED_SIDE = 1024

_ON_PHOTOS: dict[Operation[Any], Callable[[Photo, Options, Models], Record]] = {
    SEGMENT: segment,
    LANDMARKS: landmarks,
    MEASURE: measure,
}


class Workbench:
    """Models and decoders, ready to run operations. Safe to share between threads."""

    def __init__(self, model_folders: Iterable[Path] = ()) -> None:
        self._settings = Settings.from_environment()
        self._decoders = DecoderPool(usable_cores())
        self.loaded = Models(model_folders, self._settings)

    def run(self, operation: Operation[ResultT], files: Files, options: BaseModel) -> ResultT:
        result: Record
        if isinstance(options, SpectraOptions) and operation is SPECTRA:
            result = spectra(files[SPECTRA_FILES], options)
        elif isinstance(options, Options) and operation in _ON_PHOTOS:
            photo = self.read(files[PHOTO][0], options, *files.get(UV, ()))
            result = _ON_PHOTOS[operation](photo, options, self.loaded)
        else:
            raise InputError(f"options: {operation.name} takes {operation.options.__name__}.")
        assert isinstance(result, operation.result)
        return result

    def read(
        self, upload: Upload, options: Options, uv: Upload | None = None, *, response: bool = False
    ) -> Photo:
        """Decode a photo, and its UV partner at the same time, at the size that operations use."""
        how = ReadOptions(
            long_side=_TRAINED_SIDE if self.loaded.trained_mask(options) else _WORKING_SIDE,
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
