"""A file that was uploaded or that lies on this machine, read the same way."""

import io
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path, PureWindowsPath
from typing import BinaryIO

from phenolens.contract import Upload
from phenolens.errors import InputError, PhenolensError
from phenolens.hsi import InputFile
from phenolens.uploads import printable, read_upload
from phenolens_services.io.cones import NPY_SIGNATURE
from phenolens_services.io.hashing import hash_file
from phenolens_services.io.photos import tiff

File = Upload | Path

_SIGNATURES: dict[str, bytes | tuple[bytes, ...]] = {
    ".npy": NPY_SIGNATURE,
    ".npz": b"PK\3\4",
    ".mat": b"MATLAB",
    ".tif": tiff.SIGNATURES,
}


def name_of(file: File) -> str:
    """Give what messages call a file."""
    return printable(file.name)


def suffix_of(file: File) -> str:
    """Give a file's extension in lower case or, for bare bytes, the one that they begin as."""
    if (suffix := PureWindowsPath(file.name).suffix.lower()) or not isinstance(file, Upload):
        return suffix
    return next((kind for kind, start in _SIGNATURES.items() if file.content.startswith(start)), "")


def opened(file: File) -> BinaryIO:
    """Open a file for reading. An upload's name is never taken for a path."""
    if isinstance(file, Upload):
        return io.BytesIO(file.content)
    try:
        return file.open("rb")
    except OSError as error:
        raise InputError(
            f"{name_of(file)}: cannot open the file ({error.strerror}). "
            "Check its path and permissions."
        ) from error


def whole(file: File) -> Upload:
    """Read a small file into memory."""
    return file if isinstance(file, Upload) else read_upload(file, name_of(file))


def describe(files: Mapping[str, Sequence[File]]) -> tuple[InputFile, ...]:
    """Name and hash the files of each role."""
    return tuple(
        InputFile(role=role, name=name_of(file), sha256=_sha256(file))
        for role, listed in files.items()
        for file in listed
    )


@contextmanager
def decoding(name: str, kind: str) -> Iterator[None]:
    """Turn whatever a library raises on a damaged file into an `InputError`."""
    try:
        yield
    except PhenolensError:
        raise
    except Exception as error:
        raise InputError(
            f"{name}: cannot read this as {kind} ({error}). Copy or export it again."
        ) from error


def _sha256(file: File) -> str:
    if isinstance(file, Upload):
        return file.sha256
    return hash_file(file)
