"""Images of cone catches: TIFF files that ImageJ opens with named channels, and plain stacks."""

import io
import math
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path, PurePath
from typing import Any

import numpy as np
import tifffile
from numpy.typing import NDArray

from phenolens.contract import Upload
from phenolens.errors import LimitError, PhotoError
from phenolens.scenes import MAX_CHANNELS, MAX_SCENE_MEGAPIXELS
from phenolens_services.io.atomic import replacing
from phenolens_services.io.faults import decoding_photo
from phenolens_services.io.photos import raw, tiff

FORMAT_VERSION = 1
NPY_SIGNATURE = b"\x93NUMPY"

Planes = NDArray[np.float32]
"""Channels x rows x columns."""

_VERSION_KEY = "phenolens_cones"
_MOST_SAMPLES = 300_000_000
_MM_PER_UNIT = {"mm": 1, "cm": 10, "micron": 1e-3, "um": 1e-3}


@dataclass(frozen=True)
class ConeStack:
    """Linear catches, in which a perfect white is 1 and a missing value is NaN."""

    planes: Planes
    names: tuple[str, ...] = ()
    """Empty if the file has none."""
    px_per_mm: float | None = None
    own: bool = False
    """Whether Phenolens made it: the last channel is luminance, and it may have been halved."""


def write_cone_image(
    path: Path, catches: NDArray[np.float32], names: Sequence[str], *, px_per_mm: float | None
) -> None:
    """Write rows x columns x channels of linear catches, of which the last is luminance."""
    metadata = {"axes": "CYX", "Labels": list(names), _VERSION_KEY: FORMAT_VERSION}
    with replacing(path) as draft:
        tifffile.imwrite(
            draft,
            np.moveaxis(catches, 2, 0),
            imagej=True,
            resolution=(px_per_mm, px_per_mm) if px_per_mm else None,
            metadata=metadata | ({"unit": "mm"} if px_per_mm else {}),
        )


def read_cone_stack(upload: Upload, *, declared: bool = False) -> ConeStack | None:
    """Read a TIFF or a NumPy file as catches. Whole numbers are shares of their type's range.

    Gives None for a file that could be a photo, unless a TIFF or an array is `declared` a stack.

    Raises:
        PhotoError: The file is damaged, is not one image, or is from a later release.
        LimitError: It has too many pixels or channels.
    """
    with decoding_photo(upload.name):
        if upload.content.startswith(NPY_SIGNATURE):
            return _read_array(upload.content, declared)
        is_raw = PurePath(upload.name).suffix.lower() in raw.SUFFIXES
        if upload.content.startswith(tiff.SIGNATURES) and not is_raw:
            return _read_tiff(upload.content, declared)
    return None


def view_array(content: bytes) -> NDArray[Any]:
    """Give the array in a NumPy file as a read-only view, which takes no memory of its own."""
    file = io.BytesIO(content)
    np.lib.format.read_magic(file)
    shape, by_columns, dtype = np.lib.format.read_array_header_1_0(file)
    values = np.frombuffer(content, dtype, math.prod(shape), file.tell())
    return values.reshape(shape, order="F" if by_columns else "C")


def _read_array(content: bytes, declared: bool) -> ConeStack | None:
    samples = view_array(content)
    shape, dtype = samples.shape, samples.dtype
    if dtype in (np.uint8, np.uint16) and shape[2:] in ((), (1,), (3,), (4,)) and not declared:
        return None
    channels_first = len(shape) == 3 and shape[0] <= MAX_CHANNELS < shape[2]
    axes = "CYX" if channels_first else "YX".ljust(len(shape), "C")
    _check(shape, axes, dtype)
    return ConeStack(_planes(samples, axes))


def _read_tiff(content: bytes, declared: bool) -> ConeStack | None:
    if tiff.holds_sensor_data(content):
        return None
    with tifffile.TiffFile(io.BytesIO(content)) as file:
        first, metadata = file.pages.first, file.imagej_metadata or {}
        if (version := metadata.get(_VERSION_KEY, 0)) > FORMAT_VERSION:
            raise PhotoError(
                f"it has format version {version}, and this release reads up to "
                f"{FORMAT_VERSION}. Upgrade Phenolens."
            )
        pages = [page.aspage() for page in file.pages[: MAX_CHANNELS + 1]]
        pages = [page for page in pages if not page.is_reduced and page.shape == first.shape]
        grey = first.photometric == tifffile.PHOTOMETRIC.MINISBLACK
        bands = first.samplesperpixel - sum(map(bool, first.extrasamples))  # without alpha
        several = bands > 4 or (grey and len(pages) * bands > 1)
        if grey and _ends_early(file, content):
            raise ValueError("some of its channels are missing")
        if not (declared or several or first.dtype.kind == "f"):
            return None
        paged = len(pages) > 1
        axes = "C" * paged + first.axes
        _check((len(pages),) * paged + first.shape, axes, first.dtype)
        for page in pages:
            segments = zip(page.dataoffsets, page.databytecounts, strict=True)
            if any(not count or start + count > len(content) for start, count in segments):
                raise ValueError("part of the image is missing")  # tifffile would fill it
        if metadata.get("images", len(pages)) != len(pages):
            raise ValueError("some of its channels are missing")
        planes = _planes(np.squeeze([page.asarray() for page in pages], () if paged else 0), axes)
        labels = np.ravel(metadata.get("Labels", ())).tolist()
        unit = _MM_PER_UNIT.get(metadata.get("unit", ""))
        px_per_mm = first.resolution[0] / unit if unit else None
    names = tuple(labels) if len(set(labels)) == len(labels) == len(planes) else ()
    return ConeStack(planes, names, px_per_mm or None, own=bool(version))


def _ends_early(file: tifffile.TiffFile, content: bytes) -> bool:
    """Tell whether the last page points to another, which tifffile passes over in silence."""
    start = file.pages.next_page_offset
    return any(content[start : start + file.tiff.offsetsize])


def _check(shape: tuple[int, ...], axes: str, dtype: np.dtype[Any]) -> None:
    if len(shape) not in (2, 3) or not all(shape):
        raise PhotoError(f"its shape is {shape}. Give one image, with a plane for each channel.")
    if dtype.kind != "f" and (dtype.kind != "u" or dtype.itemsize > 2):
        raise PhotoError(f"{dtype} does not say what is white. Save floats, uint8 or uint16.")
    width, height = shape[axes.index("X")], shape[axes.index("Y")]
    if math.prod(shape) > MAX_CHANNELS * width * height:
        raise LimitError(f"it has over {MAX_CHANNELS} channels. Give an eye's catches, not bands.")
    if width * height > MAX_SCENE_MEGAPIXELS * 1e6 or math.prod(shape) > _MOST_SAMPLES:
        raise LimitError(
            f"a stack has at most {MAX_SCENE_MEGAPIXELS} megapixels and {_MOST_SAMPLES:,} values, "
            f"and its shape is {shape}. Reduce it."
        )


def _planes(samples: NDArray[Any], axes: str) -> Planes:
    samples = np.moveaxis(samples, (axes.index("Y"), axes.index("X")), (-2, -1))
    with np.errstate(over="ignore"):
        planes = samples.astype(np.float32, order="C").reshape(-1, *samples.shape[-2:])
    if samples.dtype.kind == "u":
        planes /= np.iinfo(samples.dtype).max
    return planes
