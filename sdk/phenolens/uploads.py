"""Turn what callers hold (paths, bytes, arrays) into what operations take."""

import io
import os
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from phenolens.contract import Upload
from phenolens.errors import LimitError, PhotoError

PhotoSource = str | os.PathLike[str] | bytes | NDArray[Any]

MAX_FILE_BYTES = 2 * 1024**3


def as_upload(photo: PhotoSource) -> Upload:
    """Read a path, or wrap a file's bytes or an array of sRGB pixels."""
    if isinstance(photo, bytes):
        return Upload("photo", photo)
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
