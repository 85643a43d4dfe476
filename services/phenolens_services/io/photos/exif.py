"""The EXIF tags that change how pixels are read."""

from PIL import ExifTags, Image

SRGB = "sRGB"
ADOBE_RGB = "Adobe RGB"


def orientation_of(exif: Image.Exif) -> int:
    """Give the orientation tag, or 1 (upright) without one."""
    return exif.get(ExifTags.Base.Orientation, 1)


def colour_space_of(exif: Image.Exif) -> str | None:
    """Give the colour space that a camera recorded, if any.

    Cameras mark Adobe RGB as "uncalibrated" with the interoperability index R03; a few write 2.
    """
    tags = exif.get_ifd(ExifTags.IFD.Exif)
    interoperability = exif.get_ifd(ExifTags.IFD.Interop) if ExifTags.IFD.Interop in tags else {}
    code = tags.get(ExifTags.Base.ColorSpace)
    if code == 1:
        return SRGB
    if code == 2 or interoperability.get(ExifTags.Interop.InteropIndex) == "R03":
        return ADOBE_RGB
    return None
