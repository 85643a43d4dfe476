"""The EXIF tags that change how pixels are read."""

from collections.abc import Callable
from typing import NamedTuple

from PIL import ExifTags, Image

SRGB = "sRGB"
ADOBE_RGB = "Adobe RGB"


class Tags(NamedTuple):
    """What EXIF says, or the defaults without it."""

    orientation: int = 1
    colour_space: str | None = None
    flags: tuple[str, ...] = ()


def read_tags(open_exif: Callable[[], Image.Exif]) -> Tags:
    """Read the tags. Damaged EXIF flags a photo; its pixels are still good."""
    try:
        exif = open_exif()
        return Tags(exif.get(ExifTags.Base.Orientation, 1), _colour_space_of(exif))
    except Exception:  # Pillow meets damage with errors of every type
        return Tags(flags=("the EXIF data is damaged, and was ignored",))


def _colour_space_of(exif: Image.Exif) -> str | None:
    """Cameras mark Adobe RGB as "uncalibrated" with the interoperability index R03, or as 2."""
    tags = exif.get_ifd(ExifTags.IFD.Exif)
    interoperability = exif.get_ifd(ExifTags.IFD.Interop) if ExifTags.IFD.Interop in tags else {}
    code = tags.get(ExifTags.Base.ColorSpace)
    if code == 1:
        return SRGB
    if code == 2 or interoperability.get(ExifTags.Interop.InteropIndex) == "R03":
        return ADOBE_RGB
    return None
