"""JPEG, reduced while it is decoded."""

import io
import re

import numpy as np
import simplejpeg
from PIL.JpegImagePlugin import JpegImageFile

from phenolens_services.io.photos.exif import read_tags
from phenolens_services.io.photos.photo import ColourMode, ReadOptions, Stored

_MODES: dict[str, ColourMode] = {"L": "gray", "RGB": "rgb", "CMYK": "cmyk"}
_GREATEST_REDUCTION = 8
_PADDING = 128
# After these warnings libjpeg carries on with grey or misplaced blocks, and Pillow says nothing.
_LOST_DATA = re.compile("premature end|bad (huffman|arithmetic) code|instead of RST", re.IGNORECASE)


def decode(content: bytes, options: ReadOptions) -> Stored:
    """Decode a JPEG, refusing one that has lost any of its pixels."""
    header = JpegImageFile(io.BytesIO(content))
    reduction = min(options.finest_reduction(*header.size), _GREATEST_REDUCTION)
    mode = _MODES[header.mode]
    request = {
        "colorspace": mode,
        "min_width": -(-header.width // reduction),
        "min_height": -(-header.height // reduction),
    }
    flags: tuple[str, ...] = ()
    try:
        samples = simplejpeg.decode_jpeg(content, strict=True, **request)
    except ValueError as warning:
        if _LOST_DATA.search(str(warning)):
            raise
        if "corrupt" in str(warning).lower():
            flags = (f"the file may be damaged ({warning})",)
        samples = np.atleast_3d(np.asarray(header))  # Pillow forgives harmless oddities
        if (samples[-4:, -4:] == _PADDING).all():  # a loss that the first warning hid
            raise ValueError("premature end of the image") from None
    else:
        if mode == "cmyk":
            samples = 255 - samples  # stored inverted, as Photoshop writes it
    tags = read_tags(header.getexif)
    return Stored(
        samples=samples,
        size=header.size,
        mode=mode,
        orientation=tags.orientation,
        icc_profile=header.info.get("icc_profile"),
        declared_space=tags.colour_space,
        flags=flags + tags.flags,
    )
