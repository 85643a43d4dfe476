"""LabelMe's JSON, one file a photo."""

import base64
import io
import math
import os
from pathlib import Path, PureWindowsPath
from typing import Any

import numpy as np
from PIL.PngImagePlugin import PngImageFile

from phenolens_services.io.labels.entries import Contents, Entry, text_of, texts_of
from phenolens_services.io.labels.regions import (
    BOX,
    Outline,
    Runs,
    ellipse,
    rectangle,
    run_lengths,
    vertices_of,
)
from phenolens_services.io.photos import ReadOptions


def read(document: Any, path: Path) -> Contents:
    """Read a file's shapes. Its `imagePath` is relative to the file."""
    image = PureWindowsPath(text_of(document.get("imagePath")))
    name = str(image) if image.anchor else os.path.normpath(path.parent / image.as_posix())
    entry = Entry(name) if image.name else Entry(str(path), named_by_file=True)
    entry.attributes = texts_of(document.get("flags"))
    entry.state_size(document.get("imageWidth"), document.get("imageHeight"))
    for shape in document["shapes"]:
        label, points = text_of(shape.get("label")), vertices_of(shape["points"])
        group = text_of(shape.get("group_id"))
        match shape.get("shape_type") or "polygon":
            case "point":
                entry.add_point(label, *points[0])
            case "polygon":
                entry.regions.append(Outline(label, points, group=group))
            case "rectangle" | "oriented_rectangle":
                box = rectangle(*points) if len(points) == 2 else points
                entry.regions.append(Outline(label, box, group=BOX))
            case "circle":
                circle = ellipse(points[0], [math.dist(*points)] * 2)
                entry.regions.append(Outline(label, circle, group=group))
            case "mask":
                left, top = map(int, points[0])
                entry.regions.append(_bitmap(label, shape["mask"], (left, top)))
            case other:
                entry.skipped.append(other)
    return Contents([entry])


def _bitmap(label: str, encoded: str, origin: tuple[int, int]) -> Runs:
    try:
        with PngImageFile(io.BytesIO(base64.b64decode(encoded))) as image:
            ReadOptions().reduction(*image.size)
            return Runs(label, run_lengths(np.asarray(image.convert("L")) > 0), image.size, origin)
    except (OSError, SyntaxError) as error:
        raise ValueError(f"the mask of {label!r} is not a whole PNG") from error
