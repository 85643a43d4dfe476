"""Turn what callers hold (paths, bytes, arrays) into what operations take."""

import io
import os
from collections.abc import Iterable
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from phenolens import contract
from phenolens.contract import PHOTO, SPECTRA_FILES, TARGET, UV, Files, Upload
from phenolens.errors import InputError, LimitError, PhotoError
from phenolens.hsi import Chart, RecalibrationOptions, cube_files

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


def scene_files(scene: PhotoSource, target: ImageSource | None) -> Files:
    """Give the files of an operation on a scene."""
    return {**photo_files(scene), TARGET: _optional(target, "target")}


def hsi_files(
    cube: ImageSource,
    target: ImageSource | None,
    white: ImageSource | None,
    dark: ImageSource | None,
    good_pixels: ImageSource | None,
) -> Files:
    """Give the files of an operation on a cube."""
    return {
        contract.CUBE: _cube(cube, "cube"),
        TARGET: _optional(target, "target"),
        contract.WHITE: _cube(white, "white"),
        contract.DARK: _cube(dark, "dark"),
        contract.GOOD_PIXELS: _optional(good_pixels, "good_pixels"),
    }


def recalibration_request(
    charts: Iterable[ImageSource],
    reference: FileSource,
    dark: ImageSource | None,
    options: RecalibrationOptions,
) -> tuple[Files, RecalibrationOptions]:
    """Give the files of a recalibration, and options that say how many are each chart's."""
    cubes = [_cube(chart, f"chart {n}") for n, chart in enumerate(charts, 1)]
    layouts = options.charts or (Chart(),) * len(cubes)
    if len(layouts) != len(cubes):
        raise InputError(f"options: {len(layouts)} charts are described, and {len(cubes)} given.")
    counted = tuple(
        layout.model_copy(update={"files": len(cube)})
        for layout, cube in zip(layouts, cubes, strict=True)
    )
    files = {
        contract.CHARTS: [upload for cube in cubes for upload in cube],
        contract.REFERENCE: [as_upload(reference, "reference")],
        contract.DARK: _cube(dark, "dark"),
    }
    return files, options.model_copy(update={"charts": counted})


def _optional(source: ImageSource | None, unnamed: str) -> list[Upload]:
    return [] if source is None else [as_upload(source, unnamed)]


def _cube(source: ImageSource | None, unnamed: str) -> list[Upload]:
    if isinstance(source, str | os.PathLike):
        return [as_upload(file) for file in cube_files(source)]
    return _optional(source, unnamed)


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
