"""The size of a photo, from its header where it has a plain one."""

from pathlib import Path

import tifffile
from PIL.JpegImagePlugin import JpegImageFile
from PIL.PngImagePlugin import PngImageFile

from phenolens.options import Orientation
from phenolens.uploads import read_upload
from phenolens_services.io.faults import decoding_photo
from phenolens_services.io.labels.model import Size
from phenolens_services.io.photos import ReadOptions, raw, read_photo, tiff
from phenolens_services.io.photos.exif import read_tags


def photo_size(name: str, path: Path, orientation: Orientation) -> Size:
    """Give the size that `read_photo` would.

    Raises:
        InputError: The photo is damaged or too large.
    """
    options = ReadOptions(long_side=256, orientation=orientation)
    with decoding_photo(name):
        header = _read_header(path)
        if header:
            (width, height), tag = header
            options.reduction(width, height)
            turned = orientation == "exif" and tag in range(5, 9)
            return (height, width) if turned else (width, height)
    return read_photo(read_upload(path, name), options).size


def _read_header(path: Path) -> tuple[Size, int] | None:
    """Give the stored size and orientation tag of a JPEG, PNG or TIFF."""
    with path.open("rb") as file:
        signature = file.read(4)
    if signature.startswith(b"\xff\xd8\xff"):
        with JpegImageFile(path) as jpeg:
            return jpeg.size, read_tags(jpeg.getexif).orientation
    if signature == b"\x89PNG":
        with PngImageFile(path) as png:
            # Pillow decodes a whole PNG to look for late EXIF, so ask only if there is some.
            tagged = b"eXIf" in path.read_bytes()
            return png.size, read_tags(png.getexif).orientation if tagged else 1
    if signature in tiff.SIGNATURES and path.suffix.lower() not in raw.SUFFIXES:
        with tifffile.TiffFile(path) as pages:
            page = pages.pages.first
            if not page.is_reduced:  # the preview of a RAW file under another name
                return (page.imagewidth, page.imagelength), page.tags.valueof("Orientation", 1)
    return None
