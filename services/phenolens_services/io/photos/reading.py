"""From a file's bytes to a `Photo`. The content decides the format, not the name."""

from collections.abc import Callable
from pathlib import PurePath
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from phenolens.contract import Upload
from phenolens.errors import PhotoError
from phenolens_services.io.faults import decoding_photo
from phenolens_services.io.photos import arrays, jpeg, png, raw, tiff
from phenolens_services.io.photos.photo import Photo, ReadOptions, Stored
from phenolens_services.io.photos.profiles import convert_to_srgb
from phenolens_services.io.photos.rendering import encode_srgb
from phenolens_services.io.photos.response import Levels, Response, find_clipped
from phenolens_services.io.resizing import size_of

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
    with decoding_photo(upload.name):
        return _develop(_decode(upload, options), upload, options)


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
    reduced = _reduce(stored.size, options.reduction(width, height))
    asked = options.orientation
    orientation = stored.orientation if asked == "exif" else 1 if asked == "stored" else asked

    samples = _shrink(stored.samples, reduced)
    converted = convert_to_srgb(stored.sensor.render(samples) if stored.sensor else samples, stored)
    opaque = None
    if stored.alpha is not None:
        # A reduced pixel counts only if all that it covers can be seen.
        seen = (stored.alpha > np.iinfo(stored.alpha.dtype).max // 2).astype(np.uint8) * 255
        opaque = _turn_upright(_shrink(seen, reduced), orientation) == 255
    return Photo(
        name=upload.name,
        sha256=upload.sha256,
        pixels=_turn_upright(converted.pixels, orientation),
        size=(height, width) if orientation in range(5, 9) else (width, height),
        opaque=None if opaque is None or opaque.all() else opaque,
        colour_space=converted.source,
        orientation=orientation,
        detail=_turn_upright(_detail(stored, options), orientation) if options.detail else None,
        response=_response(stored, samples, orientation) if options.response else None,
        flags=stored.flags + converted.flags,
    )


def _detail(stored: Stored, options: ReadOptions) -> NDArray[np.uint8]:
    size = _reduce(stored.size, options.finest_reduction(*stored.size))
    green = min(1, stored.samples.shape[2] - 1)
    plane = _shrink(cv2.extractChannel(stored.samples, green), size)
    if plane.dtype == np.uint8:
        return plane
    if not stored.sensor:
        return cv2.convertScaleAbs(plane, alpha=1 / 257)
    light = stored.sensor.levels.shares(np.arange(65536)[:, None])[:, green]
    return np.rint(encode_srgb(light) * 255).astype(np.uint8).take(plane)


def _response(stored: Stored, codes: NDArray[Any], orientation: int) -> Response:
    if stored.sensor:
        levels, channels = stored.sensor.levels, stored.sensor.channels
    else:
        channels = "Y" if stored.mode == "gray" else stored.mode.upper()
        levels = Levels(black=(0,) * len(channels), white=np.iinfo(codes.dtype).max)
    is_raw = stored.sensor is not None
    clipped = _shrink(find_clipped(stored.samples, levels, raw=is_raw), size_of(codes))
    return Response(
        codes=np.atleast_3d(_turn_upright(codes, orientation)),
        levels=levels,
        clipped=np.atleast_3d(_turn_upright(clipped, orientation)),
        channels=channels,
        raw=is_raw,
    )


def _reduce(size: tuple[int, int], reduction: int) -> tuple[int, int]:
    return -(-size[0] // reduction), -(-size[1] // reduction)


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
