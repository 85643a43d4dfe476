"""Camera RAW, rendered to sRGB with no adjustment that depends on the scene."""

import io

import rawpy

from phenolens.errors import PhotoError
from phenolens_services.io.photos.photo import ReadOptions, Stored

SUFFIXES = {
    ".3fr", ".arw", ".cr2", ".cr3", ".crw", ".dcr", ".dng", ".erf", ".iiq", ".kdc", ".mef", ".mos",
    ".mrw", ".nef", ".nrw", ".orf", ".pef", ".raf", ".raw", ".rw2", ".rwl", ".sr2", ".srf", ".srw",
}  # fmt: skip

_EXIF_ORIENTATION_OF_FLIP = (1, 2, 4, 3, 5, 8, 6, 7)
_SRGB_CURVE = (2.4, 12.92)


def decode(content: bytes, options: ReadOptions) -> Stored:
    """Render the sensor's data, never the embedded preview."""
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
        halve = options.reduction(sizes.width, sizes.height) > 1 and _keeps_its_size(file)
        samples = file.postprocess(
            half_size=halve,
            # With no recorded balance LibRaw would guess one from the scene.
            use_camera_wb=file.camera_whitebalance[0] > 0,
            no_auto_bright=True,
            adjust_maximum_thr=0,
            gamma=_SRGB_CURVE,
            output_bps=16,
            user_flip=0,
        )
    return Stored(
        samples=samples,
        size=(sizes.width, sizes.height) if halve else (samples.shape[1], samples.shape[0]),
        mode="gray" if samples.shape[2] == 1 else "rgb",
        orientation=_EXIF_ORIENTATION_OF_FLIP[sizes.flip],
        declared_space="camera RAW",
    )


def _keeps_its_size(file: rawpy.RawPy) -> bool:
    sizes = file.sizes
    return bool(
        sizes.pixel_aspect == 1
        and sizes.width <= sizes.raw_width
        and sizes.height <= sizes.raw_height
    )
