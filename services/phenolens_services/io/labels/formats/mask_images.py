"""One mask image, of any depth or colour mode, as a whole number for each pixel."""

import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import imagecodecs
import numpy as np
import tifffile
from numpy.typing import NDArray
from PIL import Image, ImageOps

from phenolens.errors import InputError
from phenolens.options import Orientation
from phenolens_services.io.photos import ReadOptions, tiff

SIGNATURE = re.compile(
    rb"\x89PNG|\xff\xd8\xff|II[*+]\0|MM\0[*+]|GIF8[79]a|BM.{4}\0{4}|RIFF", re.DOTALL
)
TRANSPARENT = -(1 << 40)
_COLOUR = 1 << 48
"""Added to 0xRRGGBB, to keep colours apart from grey levels."""
_MOST_GREYS = 64
_MOST_MID_TONES = 0.25


@dataclass(frozen=True)
class MaskImage:
    """A mask's values, which are places in `palette` if it has one."""

    values: NDArray[Any]
    palette: NDArray[Any] | None = None
    """The value of each of the palette's colours."""

    def resolved(self, *, by_index: bool) -> NDArray[Any]:
        return self.values if by_index or self.palette is None else self.palette[self.values]


def read_mask(path: Path, orientation: Orientation) -> MaskImage:
    """Decode a mask. One with soft edges or JPEG noise is cut at half its range."""
    try:
        samples, palette, lossy = _decode(path, orientation)
        if palette is not None:
            return MaskImage(samples, _values(palette[None])[0])
        return MaskImage(_harden(_values(samples), lossy))
    except InputError as error:
        raise type(error)(f"{path.name}: {error}") from error
    except Exception as error:  # decoders meet damage with errors of every type
        raise InputError(
            f"{path.name}: cannot read the mask ({error}). Export it again."
        ) from error


def name_of(value: int) -> str:
    """Name a value: its number, or `#rrggbb` for a colour."""
    if value == TRANSPARENT:
        return "transparent"
    return f"#{value - _COLOUR:06x}" if value >= _COLOUR else str(value)


def count_values(values: NDArray[Any]) -> dict[int, int]:
    """Count each value's pixels by runs, which are far fewer."""
    flat = values.ravel()
    if not flat.size:
        return {}
    starts = np.append(0, np.flatnonzero(flat[1:] != flat[:-1]) + 1)
    distinct, which = np.unique(flat[starts], return_inverse=True)
    counts = np.bincount(which, np.diff(starts, append=flat.size)).astype(int)
    return dict(zip(distinct.tolist(), counts.tolist(), strict=True))


def _decode(path: Path, orientation: Orientation) -> tuple[NDArray[Any], NDArray[Any] | None, bool]:
    """Give the samples, the palette's colours, and whether the format is lossy."""
    with path.open("rb") as file:
        header = file.read(26)
    if header.startswith(tiff.SIGNATURES):
        with tifffile.TiffFile(path) as pages:
            page = pages.pages.first
            ReadOptions().reduction(page.imagewidth, page.imagelength)
            if len(pages.series[0]) > 1 or page.samplesperpixel > 4 or page.imagedepth > 1:
                raise InputError("this is a stack. Save one image with a value for each class.")
            samples = page.asarray()
            if page.photometric == tifffile.PHOTOMETRIC.PALETTE:
                colours = page.colormap.T
                return (
                    samples.astype(np.uint16),
                    colours >> 8 if colours.max() > 255 else colours,
                    False,
                )
            return np.moveaxis(samples, 0, -1) if page.axes[0] == "S" else samples, None, False
    with Image.open(path, formats=["PNG", "JPEG", "GIF", "BMP", "WEBP"]) as image:
        ReadOptions().reduction(*image.size)
        if image.format == "PNG" and header[24] == 16 and image.mode.startswith("RGB"):
            return imagecodecs.png_decode(path.read_bytes()), None, False  # Pillow keeps 8 bits
        if orientation == "exif":
            ImageOps.exif_transpose(image, in_place=True)
        if image.mode == "P":
            palette = np.zeros((256, 3), np.uint8)
            colours = np.reshape(image.getpalette() or [], (-1, 3))
            palette[: len(colours)] = colours
            return np.asarray(image), palette, False
        lossy = image.format == "JPEG"
        return np.asarray(image.convert("L") if lossy else image), None, lossy


def _values(samples: NDArray[Any]) -> NDArray[Any]:
    if samples.dtype == bool:
        return samples.astype(np.uint8) * 255
    if samples.dtype.kind == "f":
        if (samples != np.rint(samples)).any():
            raise InputError("the mask holds fractions. Save a whole number for each class.")
        samples = samples.astype(np.int32)
    if samples.ndim == 2:
        return samples
    channels = samples.shape[2]
    colour, values = samples[..., : 3 if channels > 2 else 1], samples[..., 0]
    if (coloured := (colour != colour[..., :1]).any(axis=2)).any():
        eight_bits = colour >> 8 if colour.dtype == np.uint16 else colour
        values = np.where(coloured, eight_bits @ np.array([1 << 16, 1 << 8, 1]) + _COLOUR, values)
    if channels in (2, 4) and (clear := samples[..., -1] <= samples[..., -1].max() // 2).any():
        values = np.where(clear, np.int64(TRANSPARENT), values)
    return values


def _harden(values: NDArray[Any], lossy: bool) -> NDArray[Any]:
    if values.dtype not in (np.uint8, np.uint16):
        return values
    full = np.iinfo(values.dtype).max
    if not lossy and (values.max() <= full // 2 or len(count_values(values)) <= _MOST_GREYS):
        return values
    mid_tones = np.count_nonzero((values > 0.15 * full) & (values < 0.85 * full))
    light = values > full // 2
    lesser = min(np.count_nonzero(light), np.count_nonzero(~light))
    if mid_tones > _MOST_MID_TONES * values.size or (
        lossy and mid_tones > _MOST_MID_TONES * lesser
    ):
        raise InputError(
            "this is a photo, or a JPEG that is not black and white. Save masks as PNG, with one "
            "value for each class."
        )
    return light.astype(np.uint8) * 255
