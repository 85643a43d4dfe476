"""Camera RAW, as linear samples in the camera's own channels."""

import io

import cv2
import numpy as np
import rawpy
from numpy.typing import NDArray

from phenolens.errors import PhotoError
from phenolens_services.io.photos.photo import ReadOptions, Stored
from phenolens_services.io.photos.rendering import XYZ_OF_LINEAR_SRGB, Sensor
from phenolens_services.io.photos.response import Levels

SUFFIXES = {
    ".3fr", ".arw", ".cr2", ".cr3", ".crw", ".dcr", ".dng", ".erf", ".iiq", ".kdc", ".mef", ".mos",
    ".mrw", ".nef", ".nrw", ".orf", ".pef", ".raf", ".raw", ".rw2", ".rwl", ".sr2", ".srf", ".srw",
}  # fmt: skip

_EXIF_ORIENTATION_OF_FLIP = (1, 2, 4, 3, 5, 8, 6, 7)


def decode(content: bytes, options: ReadOptions) -> Stored:
    """Read the sensor's data, never the embedded preview."""
    try:
        file = rawpy.imread(io.BytesIO(content))
    except rawpy.LibRawError as error:
        raise PhotoError(
            "this is not a JPEG, PNG, TIFF or WebP, nor a whole RAW file of a supported camera. "
            "Copy it again, or convert it to DNG or TIFF."
        ) from error
    with file:
        sizes = file.sizes
        # Half size needs no demosaicing. Sensors with oblong pixels or a diagonal layout change
        # size as they are rendered; at full size the result itself tells the frame.
        reduction = options.finest_reduction if options.detail else options.reduction
        halve = reduction(sizes.width, sizes.height) > 1 and _keeps_its_size(file)
        codes, levels = _bin(file) if halve and _is_bayer(file) else _interpolate(file, halve)
        count = codes.shape[2]
        sensor = Sensor(
            channels="Y" if count == 1 else file.color_desc.decode()[:count],
            levels=levels,
            balance=_balance(file, count),
            srgb_of_channels=_srgb_of_channels(file, count),
        )
    return Stored(
        samples=codes,
        size=(sizes.width, sizes.height) if halve else (codes.shape[1], codes.shape[0]),
        orientation=_EXIF_ORIENTATION_OF_FLIP[sizes.flip],
        declared_space="camera RAW",
        sensor=sensor,
    )


def _bin(file: rawpy.RawPy) -> tuple[NDArray[np.uint16], Levels]:
    """Make a pixel of each 2 x 2 block of a Bayer mosaic."""
    sizes, mosaic = file.sizes, file.raw_image_visible
    rows, columns = sizes.height // 2, sizes.width // 2
    planes = {}
    for row in (0, 1):
        pairs = mosaic[row : 2 * rows : 2, : 2 * columns].reshape(rows, columns, 2)
        for column, plane in enumerate(cv2.split(pairs)):
            planes[file.raw_color(sizes.top_margin + row, sizes.left_margin + column)] = plane
    green = cv2.addWeighted(planes[1], 0.5, planes[3], 0.5, 0)
    black = file.black_level_per_channel
    levels = Levels(black=(black[0], (black[1] + black[3]) / 2, black[2]), white=file.white_level)
    return cv2.merge([planes[0], green, planes[2]]), levels


def _interpolate(file: rawpy.RawPy, halve: bool) -> tuple[NDArray[np.uint16], Levels]:
    """Let LibRaw fill in each pixel's channels, with nothing that depends on the scene."""
    codes = file.postprocess(
        demosaic_algorithm=rawpy.DemosaicAlgorithm.LINEAR,
        half_size=halve,
        user_wb=[1, 1, 1, 1],
        output_color=rawpy.ColorSpace.raw,
        no_auto_bright=True,
        adjust_maximum_thr=0,
        gamma=(1, 1),
        output_bps=16,
        user_flip=0,
    )
    return codes, Levels(black=(0,) * codes.shape[2], white=65535)


def _balance(file: rawpy.RawPy, count: int) -> NDArray[np.float64]:
    for recorded in (file.camera_whitebalance, file.daylight_whitebalance):
        if (gains := np.array(recorded[:count])).min() > 0:
            return gains / gains.min()
    return np.ones(count)


def _srgb_of_channels(file: rawpy.RawPy, count: int) -> NDArray[np.float64]:
    """Use the file's matrix, else LibRaw's for the camera. Each keeps white white."""
    if count > 1 and file.color_matrix.any():
        return file.color_matrix[:, :count].astype(float)
    channels_of_srgb = file.rgb_xyz_matrix[:count] @ XYZ_OF_LINEAR_SRGB.astype(float)
    whites = channels_of_srgb.sum(axis=1, keepdims=True)
    if count > 1 and whites.all():
        return np.linalg.pinv(channels_of_srgb / whites)
    return np.eye(3) if count == 3 else np.full((3, count), 1 / count)


def _is_bayer(file: rawpy.RawPy) -> bool:
    pattern = file.raw_pattern
    return (
        pattern is not None
        and sorted(pattern.flat) == [0, 1, 2, 3]
        and file.color_desc == b"RGBG"
        and file.num_colors == 3
    )


def _keeps_its_size(file: rawpy.RawPy) -> bool:
    sizes = file.sizes
    return bool(
        sizes.pixel_aspect == 1
        and sizes.width <= sizes.raw_width
        and sizes.height <= sizes.raw_height
    )
