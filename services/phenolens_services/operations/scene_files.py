"""What a scene is read from, and how a fault comes to name its file."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import NamedTuple, Protocol, Self

from phenolens.contract import Files, Upload
from phenolens.errors import InputError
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


@contextmanager
def naming(file: str) -> Iterator[None]:
    """Put a file's name before the faults that are found in its arrays."""
    try:
        yield
    except InputError as error:
        raise type(error)(f"{file}: {error}") from error
