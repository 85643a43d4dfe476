"""TIFF, by its declared colour mode and bit depth."""

import io
from functools import partial
from typing import Any

import numpy as np
import tifffile
from numpy.typing import NDArray
from PIL import Image
from tifffile import COMPRESSION, EXTRASAMPLE, PHOTOMETRIC

from phenolens.errors import PhotoError
from phenolens_services.io.photos.exif import Tags, read_tags
from phenolens_services.io.photos.photo import ColourMode, ReadOptions, Stored

SIGNATURES = (b"II*\0", b"MM\0*", b"II+\0", b"MM\0+")

_MODES: dict[int, tuple[ColourMode, int]] = {
    PHOTOMETRIC.MINISBLACK: ("gray", 1),
    PHOTOMETRIC.MINISWHITE: ("gray", 1),
    PHOTOMETRIC.PALETTE: ("rgb", 1),
    PHOTOMETRIC.RGB: ("rgb", 3),
    PHOTOMETRIC.SEPARATED: ("cmyk", 4),
}
_MOST_CHANNELS = 8


def holds_sensor_data(content: bytes) -> bool:
    """Tell a camera's RAW file from an ordinary TIFF."""
    if content[8:10] == b"CR":  # Canon's CR2
        return True
    with tifffile.TiffFile(io.BytesIO(content)) as file:
        first = file.pages.first
        return "DNGVersion" in first.tags or any(
            page.photometric in (PHOTOMETRIC.CFA, PHOTOMETRIC.LINEAR_RAW)
            for page in (first, *(first.pages or ()))
        )


def decode(content: bytes, options: ReadOptions) -> Stored:
    """Decode the first image of a TIFF that is not a thumbnail."""
    with tifffile.TiffFile(io.BytesIO(content)) as file:
        pages = [*file.pages, *(file.pages.first.pages or ())]
        images = [page for page in pages if not page.is_reduced]
        if not images:
            raise PhotoError("it holds only a thumbnail. Export the photo again.")
        page = images[0]
        size = (page.imagewidth, page.imagelength)
        options.reduction(*size)
        mode, colours = _colour_mode(page)
        segments = zip(page.dataoffsets, page.databytecounts, strict=True)
        if any(not count or offset + count > len(content) for offset, count in segments):
            raise ValueError("part of the image is missing")  # tifffile would fill it with zeros
        planes, _, height, width, interleaved = page.shaped
        samples = page.asarray(squeeze=False)[:, 0].transpose(1, 2, 0, 3)
        samples = samples.reshape(height, width, planes * interleaved)

    if page.photometric == PHOTOMETRIC.PALETTE:
        colour = page.colormap.T[samples[..., 0].astype(np.intp)]
        colour = colour.astype(np.uint8) if page.colormap.max() < 256 else colour  # old writers
    else:
        colour = _fill_range(samples[..., :colours], page.bitspersample)
    alpha = None
    for index, meaning in enumerate(page.extrasamples, colours):
        if meaning != EXTRASAMPLE.UNSPECIFIED:
            alpha = _fill_range(samples[..., index], page.bitspersample)
    tags = Tags() if file.is_bigtiff else read_tags(partial(_open_exif, content))
    others = (f"only the first of the file's {len(images)} images was read",) * (len(images) > 1)
    return Stored(
        samples=~colour if page.photometric == PHOTOMETRIC.MINISWHITE else colour,
        size=size,
        mode=mode,
        alpha=alpha,
        orientation=page.tags.valueof("Orientation", 1),
        icc_profile=page.iccprofile,
        declared_space=tags.colour_space,
        flags=tags.flags + others,
    )


def _open_exif(content: bytes) -> Image.Exif:
    exif = Image.Exif()
    exif.load_from_fp(io.BytesIO(content))
    return exif


def _colour_mode(page: Any) -> tuple[ColourMode, int]:
    photometric = page.photometric
    if photometric == PHOTOMETRIC.YCBCR and page.compression == COMPRESSION.JPEG:
        photometric = PHOTOMETRIC.RGB  # the JPEG codec converts it
    remedy = "Export it as 8- or 16-bit RGB."
    if photometric not in _MODES:
        raise PhotoError(f"the colour mode {photometric!r} is not supported. {remedy}")
    if page.dtype.kind not in "ub" or page.bitspersample > 16:
        raise PhotoError(f"{page.dtype} pixels do not say what value is white. {remedy}")
    if page.samplesperpixel > _MOST_CHANNELS or page.imagedepth > 1:
        raise PhotoError(f"this is a stack of bands or slices, not a photo. {remedy}")
    return _MODES[photometric]


def _fill_range(samples: NDArray[Any], bits: int) -> NDArray[Any]:
    """Scale depths such as 1 or 12 bits to 16, by the format's range."""
    if bits in (8, 16):
        return samples
    return np.rint(samples * np.float32(65535 / (2**bits - 1))).astype(np.uint16)
