"""The one place where operations run, for the command, the in-process client and the server."""

from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

from phenolens.contract import LANDMARKS, MEASURE, SEGMENT, Operation, ResultT, Upload
from phenolens.options import Options
from phenolens.results import ModelInfo, Record
from phenolens_services.io.photos import Photo, ReadOptions
from phenolens_services.io.photos.isolation import DecoderPool
from phenolens_services.operations.landmarks import landmarks
from phenolens_services.operations.measure import measure
from phenolens_services.operations.models import Models
from phenolens_services.operations.segment import segment
from phenolens_services.runtime.cpu import usable_cores
from phenolens_services.settings import Settings

_WORKING_SIDE = 1600  # a specimen a third as long as the photo still fills most of SAM's input
_TRAINED_SIDE = 1024

_IMPLEMENTATIONS: dict[Operation[Any], Callable[[Photo, Options, Models], Record]] = {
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

    def run(self, operation: Operation[ResultT], photo: Upload, options: Options) -> ResultT:
        result = _IMPLEMENTATIONS[operation](self.read(photo, options), options, self.loaded)
        assert isinstance(result, operation.result)
        return result

    def read(self, upload: Upload, options: Options) -> Photo:
        """Decode a photo at the size that operations work at."""
        how = ReadOptions(
            long_side=_TRAINED_SIDE if self.loaded.trained_mask(options) else _WORKING_SIDE,
            orientation=options.orientation,
            max_megapixels=self._settings.max_megapixels,
        )
        return self._decoders.read(upload, how)

    def models(self) -> list[ModelInfo]:
        return [network.info for network in self.loaded.offered()]

    def close(self) -> None:
        self._decoders.close()
