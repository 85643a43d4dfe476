"""What a scene is read from."""

from typing import NamedTuple, Protocol, Self

from phenolens.contract import Files, Upload
from phenolens.options import Options
from phenolens_services.io.photos import Photo
from phenolens_services.operations.models import Models


class Bench(Protocol):
    """What reading a scene needs of a `Workbench`."""

    loaded: Models

    def read(self, upload: Upload, options: Options, uv: Upload | None = None) -> Photo: ...


class SceneFiles(NamedTuple):
    """The files of one scene."""

    photo: Upload
    target: Upload | None = None
    uv: Upload | None = None

    @classmethod
    def of(cls, files: Files) -> Self:
        """Take them from the fields of the same names."""
        return cls(**{field.name: uploads[0] for field, uploads in files.items() if uploads})
