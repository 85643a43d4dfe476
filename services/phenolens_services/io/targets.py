"""The target in a scene, from a mask as people save one or from a polygon."""

import math
import tempfile
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from phenolens.contract import Upload
from phenolens.errors import InputError
from phenolens.options import Orientation, Point
from phenolens_services.io.cones import NPY_SIGNATURE, view_array
from phenolens_services.io.labels.drawing import draw_regions
from phenolens_services.io.labels.formats.mask_images import (
    SIGNATURE,
    TRANSPARENT,
    MaskImage,
    count_values,
    read_mask,
)
from phenolens_services.io.labels.regions import UNNAMED, Outline, vertices_of
from phenolens_services.io.photos import ReadOptions
from phenolens_services.io.resizing import border_of, resize, size_of

Target = NDArray[np.bool_]

_MOST_CLASSES = 8  # more greys than this, up to white, are a soft edge
_MOST_COLOURS = 1024


def read_target(
    upload: Upload,
    size: tuple[int, int],
    *,
    orientation: Orientation = "exif",
    halved: bool = False,
) -> Target:
    """Read the mask of a scene of this width and height. All its classes are the target.

    The background is what is transparent; failing that, black or 0; failing that, a palette's
    first colour or the commonest one along the border. A `halved` scene may be smaller than its
    mask by a power of two, and then so is the result.

    Raises:
        InputError: The mask cannot be read, has another size, or is empty or full.
    """
    is_array = upload.content.startswith(NPY_SIGNATURE)
    target = _read_array(upload) if is_array else _marked(_decode(upload, orientation), upload.name)
    found = size_of(target)
    factor = 2 ** max(round(math.log2(found[0] / size[0])), 0) if halved else 1
    if tuple(-(-side // factor) for side in found) != size:
        remedy = "Turn it upright" if found[::-1] == size else "Draw it on the whole scene"
        raise InputError(
            f"{upload.name}: the mask is {found[0]} x {found[1]} pixels, and its scene is "
            f"{size[0]} x {size[1]}. {remedy}, at the same size."
        )
    return fit_target(target, size, f"{upload.name}: the mask")


def draw_target(polygon: Sequence[Point], size: tuple[int, int], scene: str) -> Target:
    """Mark the pixels whose centres lie inside a polygon, in the scene that has this name."""
    outline = Outline(UNNAMED, vertices_of(polygon) + 0.5, on_corners=True)
    target = draw_regions([outline], size, {UNNAMED: 1}).view(bool)
    return fit_target(target, size, f"{scene}: the polygon")


def fit_target(target: Target, size: tuple[int, int], subject: str) -> Target:
    """Bring a target to a size, and refuse it, as `subject`, if it is then empty or full."""
    if size_of(target) != size:
        target = resize(target.view(np.uint8) * np.uint8(255), size) > 127
    if not target.any():
        raise InputError(f"{subject} covers no pixel. Mark the target, inside the scene.")
    if target.all():
        raise InputError(f"{subject} covers every pixel. Leave some background to compare with.")
    return target


def looks_inverted(target: Target) -> bool:
    """Tell a mask that marks most of the border, as one of a black animal on white does."""
    return bool(border_of(target).mean() > 0.5)


def _read_array(upload: Upload) -> Target:
    try:
        values = view_array(upload.content)
        shape, dtype = values.shape, values.dtype
        if len(shape) != 2 or not all(shape) or dtype.kind not in "buif":
            raise ValueError(f"it holds {dtype} in the shape {shape}")
        ReadOptions().reduction(*shape)
    except Exception as error:  # a damaged header fails in NumPy's parser, with any type
        raise InputError(
            f"{upload.name}: cannot read the mask ({error}). Give rows x columns of booleans."
        ) from error
    return np.ascontiguousarray(values > (0.5 if dtype.kind == "f" else 0))


def _decode(upload: Upload, orientation: Orientation) -> MaskImage:
    if not SIGNATURE.match(upload.content):
        raise InputError(f"{upload.name}: the mask is not an image. Save it as PNG or TIFF.")
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "mask")
        path.write_bytes(upload.content)
        try:
            return read_mask(path, orientation)
        except InputError as error:
            raise type(error)(upload.name + str(error).removeprefix(path.name)) from error


def _marked(mask: MaskImage, name: str) -> Target:
    values = mask.resolved(by_index=False)
    present = count_values(values)
    if TRANSPARENT in present:
        return values != TRANSPARENT
    if len(present) > _MOST_COLOURS:
        raise InputError(f"{name}: this is a photo. Give a mask, with the target white on black.")
    if len(present) > _MOST_CLASSES and max(present) == 255:
        return values > 127
    if 0 in present or len(present) == 1:
        return values != 0
    if mask.palette is not None and not mask.values.all():
        return mask.values != 0
    edge = count_values(border_of(values))
    return values != max(edge, key=edge.__getitem__)
