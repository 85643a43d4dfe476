"""Cubes kept as images: one grey TIFF or PNG for each band, or one TIFF with them all."""

import logging
import re
from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from itertools import chain
from typing import Any

import imagecodecs
import numpy as np
import tifffile
from numpy.typing import NDArray
from PIL.PngImagePlugin import PngImageFile

from phenolens.errors import InputError
from phenolens_services.io.cubes.files import File, decoding, name_of, opened, suffix_of
from phenolens_services.io.cubes.raw import Layout, Raw, check_decoded, unpack
from phenolens_services.io.cubes.stored import Stored
from phenolens_services.io.cubes.wavelengths import in_names


def read_bands(files: Sequence[File], stack: ExitStack) -> Stored:
    """Open an image for each band, in the order of the numbers in their names."""
    files = sorted(files, key=lambda file: _natural(file.name))
    names = [name_of(file) for file in files]
    first = _band(files[0])

    def others() -> Iterator[NDArray[Any]]:
        for file in files[1:]:
            band = _band(file)
            if (band.shape, band.dtype) != (first.shape, first.dtype):
                raise InputError(
                    f"{name_of(file)}: it is {_kind(band)}, but {names[0]} is {_kind(first)}. "
                    "Give the bands of one cube."
                )
            yield band

    layout = Layout("brc", (len(files), *first.shape), first.dtype)
    raw = unpack(names[0], layout, chain([first], others()), stack)
    return Stored("band images", raw, in_names(names), "names")


def read_tiff(file: File, stack: ExitStack) -> Stored:
    """Open a TIFF whose bands are its pages, or the samples of its one page."""
    name, stream = name_of(file), stack.enter_context(opened(file))
    with decoding(name, "a TIFF"), _tiff(stream) as tiff:
        series, page = tiff.series[0], tiff.pages.first
        labels = (tiff.imagej_metadata or {}).get("Labels", ())
        dtype = series.dtype.newbyteorder(tiff.byteorder)
        if series.ndim == 3 and series.dataoffset is not None:
            layout = Layout("rcb" if series.axes[:2] == "YX" else "brc", series.shape, dtype)
            layout.check(name)
            raw = Raw(name, stream, layout, series.dataoffset)
        elif page.ndim == 2:
            pages = [p for p in tiff.pages if p.shape == page.shape and p.dtype == page.dtype]
            layout = Layout("brc", (len(pages), *page.shape), dtype)
            raw = unpack(name, layout, (p.asarray() for p in pages), stack)
        elif series.ndim == 3:
            check_decoded(name, page.nbytes)
            layout = Layout("rcb" if page.axes[:2] == "YX" else "brc", page.shape, dtype)
            raw = unpack(name, layout, page.asarray(), stack)
        else:
            raise InputError(f"{name}: it has {series.ndim} axes. Save rows, columns and bands.")
    return Stored("TIFF", raw, in_names(labels), "names")


def is_one_band(file: File) -> bool:
    """Tell an image of one band from a TIFF that holds a whole cube."""
    if suffix_of(file) == ".png":
        return True
    with decoding(name_of(file), "a TIFF"), opened(file) as stream, _tiff(stream) as tiff:
        return bool(tiff.series[0].ndim == 2 and len(tiff.pages) == 1)


def _band(file: File) -> NDArray[Any]:
    name = name_of(file)
    with decoding(name, "an image"), opened(file) as stream:
        if suffix_of(file) == ".png":
            header = PngImageFile(stream)
            check_decoded(name, 2 * header.width * header.height * len(header.getbands()))
            stream.seek(0)
            pixels = imagecodecs.png_decode(stream.read())
        else:
            with _tiff(stream) as tiff:
                check_decoded(name, tiff.series[0].nbytes)
                pixels = tiff.asarray()
    if pixels.ndim == 3 and pixels.shape[2] in (3, 4) and not np.ptp(pixels[..., :3], axis=2).any():
        return pixels[..., 0]  # grey, saved as colour
    if pixels.ndim != 2:
        raise InputError(f"{name}: it is {_kind(pixels)}, and not one band. Give grey images.")
    return pixels


def _tiff(stream: Any) -> Any:
    # tifffile logs each malformed tag that it passes over, and vendors write some in every file.
    logging.getLogger("tifffile").setLevel(logging.CRITICAL)
    return tifffile.TiffFile(stream, is_ome=False)  # OME metadata can name other files to open


def _natural(name: str) -> list[str | int]:
    parts = re.split(r"([0-9]{1,18})", name.casefold())
    return [int(part) if place % 2 else part for place, part in enumerate(parts)]


def _kind(pixels: NDArray[Any]) -> str:
    return f"{' x '.join(map(str, pixels.shape))} {pixels.dtype}"
