"""The XML of "CVAT for images 1.1"."""

import math
from xml.etree.ElementTree import Element

import numpy as np

from phenolens.errors import InputError
from phenolens_services.io.labels.entries import Contents, Entry, text_of
from phenolens_services.io.labels.model import Points
from phenolens_services.io.labels.regions import BOX, Outline, Runs, ellipse, rectangle, vertices_of


def read(root: Element) -> Contents:
    """Read every image's shapes."""
    if root.find("track") is not None:
        raise InputError('these are video tracks. Export them as "CVAT for images 1.1".')
    entries = []
    for image in root.iterfind("image"):
        entry = Entry(image.attrib["name"])
        entry.state_size(image.get("width"), image.get("height"))
        for element in image:
            for shape in element.iterfind("points") if element.tag == "skeleton" else [element]:
                _add_shape(entry, shape)
        entries.append(entry)
    classes = [text_of(name.text) for name in root.iterfind("meta/*/labels/label/name")]
    return Contents(entries, classes)


def _add_shape(entry: Entry, shape: Element) -> None:
    label = text_of(shape.get("label"))
    radians = math.radians(float(shape.get("rotation", 0)))

    def numbers(*keys: str) -> list[float]:
        return [float(shape.attrib[key]) for key in keys]

    def add_outline(vertices: Points, group: str | None = shape.get("group_id")) -> None:
        entry.regions.append(Outline(label, vertices, on_corners=True, group=group))

    match shape.tag:
        case "points":
            points = _vertices(shape) * (math.nan if shape.get("outside") == "1" else 1)
            for number, (x, y) in enumerate(points, 1):
                entry.add_point(f"{label}_{number}" if len(points) > 1 else label, x, y)
        case "polygon":
            add_outline(_vertices(shape))
        case "box":
            add_outline(rectangle(numbers("xtl", "ytl"), numbers("xbr", "ybr"), radians), BOX)
        case "ellipse":
            add_outline(ellipse(numbers("cx", "cy"), numbers("rx", "ry"), radians))
        case "mask":
            left, top, width, height = map(int, numbers("left", "top", "width", "height"))
            lengths = np.array(shape.attrib["rle"].split(","), np.int64)
            entry.regions.append(Runs(label, lengths, (width, height), (left, top)))
        case "tag":
            entry.attributes[label] = "True"
        case other:
            entry.skipped.append(other)


def _vertices(shape: Element) -> Points:
    return vertices_of([pair.split(",") for pair in shape.attrib["points"].split(";")])
