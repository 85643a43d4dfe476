"""Pictures and fields as files."""

import io
from typing import Any

import cv2
import numpy as np
import tifffile
from numpy.typing import NDArray

from phenolens_services.io.photos import Pixels


def encode_jpeg(picture: Pixels, quality: int) -> bytes:
    """Give a picture's JPEG file."""
    bgr = cv2.cvtColor(picture, cv2.COLOR_RGB2BGR)
    return cv2.imencode(".jpg", bgr, (cv2.IMWRITE_JPEG_QUALITY, quality))[1].tobytes()


def encode_png(picture: Pixels) -> bytes:
    """Give a picture's PNG file."""
    return cv2.imencode(".png", cv2.cvtColor(picture, cv2.COLOR_RGB2BGR))[1].tobytes()


def encode_field(field: NDArray[Any]) -> bytes:
    """Give a field's TIFF file, in 32-bit floats."""
    buffer = io.BytesIO()
    tifffile.imwrite(buffer, np.asarray(field, np.float32), photometric="minisblack")
    return buffer.getvalue()
