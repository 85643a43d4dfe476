"""PNG and WebP, which hold grey or RGB with optional alpha."""

import io

import imagecodecs
import numpy as np
from PIL import PngImagePlugin
from PIL.PngImagePlugin import PngImageFile
from PIL.WebPImagePlugin import WebPImageFile

from phenolens_services.io.photos.exif import SRGB, Tags, read_tags
from phenolens_services.io.photos.photo import ReadOptions, Stored


def decode(content: bytes, options: ReadOptions) -> Stored:
    """Decode a PNG at its full depth, or a WebP."""
    PngImagePlugin.MAX_TEXT_CHUNK = PngImagePlugin.MAX_TEXT_MEMORY  # editors write long histories
    is_png = content.startswith(b"\x89PNG")
    header = (PngImageFile if is_png else WebPImageFile)(io.BytesIO(content))
    options.reduction(*header.size)
    # Pillow would cut 16-bit colour to 8 bits. libpng expands palettes and transparent colours.
    samples = np.atleast_3d(imagecodecs.png_decode(content) if is_png else np.asarray(header))
    # Pillow decodes a whole PNG to look for late EXIF, so ask only if there is some.
    tags = read_tags(header.getexif) if not is_png or b"eXIf" in content else Tags()
    colours = 1 if samples.shape[2] < 3 else 3
    return Stored(
        samples=samples[..., :colours],
        size=header.size,
        mode="gray" if colours == 1 else "rgb",
        alpha=samples[..., colours] if samples.shape[2] > colours else None,
        orientation=tags.orientation,
        icc_profile=header.info.get("icc_profile"),
        declared_space=SRGB if "srgb" in header.info else tags.colour_space,
        flags=tags.flags,
    )
