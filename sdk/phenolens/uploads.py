"""Turn what callers hold (paths, bytes, arrays) into what operations take."""

import io
import os
from collections.abc import Iterable
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from phenolens.contract import PHOTO, SPECTRA_FILES, UV, Files, Upload
from phenolens.errors import LimitError, PhotoError

FileSource = str | os.PathLike[str] | bytes
ImageSource = FileSource | NDArray[Any]

MAX_FILE_BYTES = 2 * 1024**3


class Pair(NamedTuple):
    """A visible photo, and a UV photo of the same scene."""

    visible: ImageSource
    uv: ImageSource


PhotoSource = ImageSource | Pair


def photo_files(photo: PhotoSource) -> Files:
    """Give the files of an operation on a photo or a pair."""
    if isinstance(photo, Pair):
        return {PHOTO: [as_upload(photo.visible)], UV: [as_upload(photo.uv, "UV photo")]}
    return {PHOTO: [as_upload(photo)]}


def spectra_files(files: FileSource | Iterable[FileSource]) -> Files:
    """Give the files of an operation on spectra."""
    sources = [files] if isinstance(files, str | os.PathLike | bytes) else files
    return {SPECTRA_FILES: [as_upload(file, f"file {n}") for n, file in enumerate(sources, 1)]}


def as_upload(photo: ImageSource, unnamed: str = "photo") -> Upload:
    """Read a path, or wrap a file's bytes or an array of sRGB pixels."""
    if isinstance(photo, bytes):
        return Upload(unnamed, photo)
    if isinstance(photo, np.ndarray):
        buffer = io.BytesIO()
        np.save(buffer, photo, allow_pickle=False)
        return Upload("array", buffer.getvalue())
    path = Path(photo)
    return read_upload(path, printable(path.name))


def read_upload(path: Path, name: str) -> Upload:
    """Read a file that messages will call `name`."""
    try:
        if path.stat().st_size > MAX_FILE_BYTES:
            raise LimitError(f"{name}: the file is over {MAX_FILE_BYTES >> 30} GiB. Reduce it.")
        return Upload(name, path.read_bytes())
    except OSError as error:
        raise PhotoError(
            f"{name}: cannot open the file ({error.strerror}). Check its path and permissions."
        ) from error


def printable(file_name: str) -> str:
    """Spell out the bytes of a file name that are not UTF-8."""
    return os.fsencode(file_name).decode(errors="backslashreplace")
