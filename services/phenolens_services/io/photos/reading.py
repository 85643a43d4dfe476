"""From a file's bytes to a `Photo`. The content decides the format, not the name."""

import hashlib
from collections.abc import Callable
from pathlib import PurePath
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from phenolens.contract import Upload
from phenolens.errors import InputError, PhotoError
from phenolens_services.io.photos import arrays, jpeg, png, raw, tiff
from phenolens_services.io.photos.photo import Photo, ReadOptions, Stored
from phenolens_services.io.photos.profiles import convert_to_srgb

_DECODERS: dict[tuple[bytes, ...], Callable[[bytes, ReadOptions], Stored]] = {
    (b"\xff\xd8\xff",): jpeg.decode,
    (b"\x89PNG", b"RIFF"): png.decode,
    tiff.SIGNATURES: tiff.decode,
    (b"\x93NUMPY",): arrays.decode,
}
_SMALLEST_SIDE = 8


def read_photo(upload: Upload, options: ReadOptions) -> Photo:
    """Decode a photo once, no larger than `options` asks for.

    Raises:
        PhotoError: The file is damaged or of an unsupported kind.
        LimitError: It has too many pixels.
    """
    try:
        return _develop(_decode(upload, options), upload, options)
    except InputError as error:
        raise type(error)(f"{upload.name}: {error}") from error
    except Exception as error:  # decoders meet damage with errors of every type
        raise PhotoError(
            f"{upload.name}: the file is damaged ({error}). Copy or export it again."
        ) from error


def _decode(upload: Upload, options: ReadOptions) -> Stored:
    content = upload.content
    if not content:
        raise PhotoError("the file is empty. Copy it again.")
    # Many RAW formats are TIFF files whose first image is a preview, which must not be measured.
    if content.startswith(tiff.SIGNATURES) and (
        PurePath(upload.name).suffix.lower() in raw.SUFFIXES or tiff.holds_sensor_data(content)
    ):
        return raw.decode(content, options)
    for signatures, decode in _DECODERS.items():
        if content.startswith(signatures):
            return decode(content, options)
    return raw.decode(content, options)


def _develop(stored: Stored, upload: Upload, options: ReadOptions) -> Photo:
    width, height = stored.size
    if min(width, height) < _SMALLEST_SIDE:
        raise PhotoError(f"{width} x {height} pixels is too small to hold a specimen.")
    reduction = options.reduction(width, height)
    reduced = (-(-width // reduction), -(-height // reduction))
    orientation = stored.orientation if options.orientation == "exif" else 1

    converted = convert_to_srgb(_shrink(stored.samples, reduced), stored)
    opaque = None
    if stored.alpha is not None:
        # A reduced pixel counts only if all that it covers can be seen.
        seen = (stored.alpha > np.iinfo(stored.alpha.dtype).max // 2).astype(np.uint8) * 255
        opaque = _turn_upright(_shrink(seen, reduced), orientation) == 255
    return Photo(
        name=upload.name,
        sha256=hashlib.sha256(upload.content).hexdigest(),
        pixels=_turn_upright(converted.pixels, orientation),
        size=(height, width) if orientation in range(5, 9) else (width, height),
        opaque=None if opaque is None or opaque.all() else opaque,
        colour_space=converted.source,
        flags=stored.flags + converted.flags,
    )


def _shrink(samples: NDArray[Any], size: tuple[int, int]) -> NDArray[Any]:
    if samples.shape[1::-1] == size:
        return samples
    shrunk = cv2.resize(samples, size, interpolation=cv2.INTER_AREA)
    return shrunk.reshape(size[1], size[0], *samples.shape[2:])


def _turn_upright(samples: NDArray[Any], orientation: int) -> NDArray[Any]:
    """Apply an EXIF orientation, 1 to 8; any other value means none."""
    if orientation in range(5, 9):
        samples = cv2.transpose(samples)
    flip = {2: 1, 3: -1, 4: 0, 6: 1, 7: -1, 8: 0}.get(orientation)
    return np.ascontiguousarray(samples) if flip is None else cv2.flip(samples, flip)
