"""COCO polygons, run-length masks and keypoints."""

import json
import math
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from phenolens_services.io.atomic import write_atomically
from phenolens_services.io.labels.entries import Contents, Entry, text_of, texts_of
from phenolens_services.io.labels.model import Labels, PhotoLabels
from phenolens_services.io.labels.regions import (
    UNNAMED,
    Outline,
    Region,
    Runs,
    run_lengths,
    vertices_of,
)


def read(document: Any) -> Contents:
    """Read instances. Boxes are not read, since every annotation has one."""
    categories = {str(category["id"]): category for category in document.get("categories", [])}
    entries: dict[str, Entry] = {}
    for image in document["images"]:
        entry = Entry(text_of(image["file_name"]), attributes=texts_of(image.get("attributes")))
        entry.state_size(image.get("width"), image.get("height"))
        if entries.setdefault(str(image["id"]), entry) is not entry:
            raise ValueError(f"two images have the id {image['id']}")
    for number, annotation in enumerate(document["annotations"]):
        if (owner := entries.get(str(annotation["image_id"]))) is None:
            raise ValueError(f"no image has the id {annotation['image_id']}")
        category = categories.get(str(annotation.get("category_id")), {})
        label = text_of(category.get("name", annotation.get("category_id")))
        owner.regions += _regions(annotation.get("segmentation") or [], label, number)
        if keypoints := annotation.get("keypoints"):
            triples = np.array(keypoints, np.float64).reshape(-1, 3)
            names = category.get("keypoints") or [""] * len(triples)
            if len(names) != len(triples):
                raise ValueError(
                    f"{owner.name} has {len(triples)} keypoints for {len(names)} names"
                )
            for name, (x, y, placed) in zip(names, triples, strict=True):
                owner.add_point(name, *((x, y) if placed else (math.nan, math.nan)))
    classes = [text_of(category.get("name")) for category in categories.values()]
    return Contents(list(entries.values()), classes)


def write_coco(labels: Labels, path: Path) -> None:
    """Write masks as run lengths, which keep holes and every pixel, and points as keypoints."""
    categories: list[dict[str, Any]] = [{"name": name} for name in labels.classes]
    if labels.point_names:
        categories.append({"name": UNNAMED, "keypoints": labels.point_names, "skeleton": []})
    images = [
        {
            "file_name": name,
            "width": photo.size[0],
            "height": photo.size[1],
            "attributes": photo.attributes,
        }
        for name, photo in labels.photos.items()
    ]
    annotations = [
        {"image_id": image, "iscrowd": 0, **annotation}
        for image, photo in enumerate(labels.photos.values(), 1)
        for annotation in (*_mask_annotations(photo), *_point_annotations(photo, len(categories)))
    ]
    sections = {"images": images, "categories": categories, "annotations": annotations}
    numbered = {
        section: [{"id": number, **record} for number, record in enumerate(records, 1)]
        for section, records in sections.items()
    }
    write_atomically(path, json.dumps({"info": {}, **numbered}, allow_nan=False))


def _regions(segmentation: Any, label: str, group: int) -> list[Region]:
    if isinstance(segmentation, dict):
        counts, (height, width) = segmentation["counts"], segmentation["size"]
        lengths = np.array(_unpack(counts) if isinstance(counts, str) else counts, np.int64)
        return [Runs(label, lengths, (int(width), int(height)), by_column=True)]
    flat = segmentation and not isinstance(segmentation[0], list)
    return [
        Outline(label, vertices_of(polygon), on_corners=True, group=group)
        for polygon in ([segmentation] if flat else segmentation)
        if polygon
    ]


def _unpack(counts: str) -> list[int]:
    """Undo COCO's text form: signed numbers in 5-bit digits, each a change from two runs back."""
    lengths: list[int] = []
    value = shift = 0
    for digit in (ord(character) - 48 for character in counts):
        value |= (digit & 0x1F) << shift
        shift += 5
        if shift > 40:
            raise ValueError("a mask has a run that is too long")
        if not digit & 0x20:
            value -= (1 << shift) if digit & 0x10 else 0
            lengths.append(value + (lengths[-2] if len(lengths) > 2 else 0))
            value = shift = 0
    return lengths


def _mask_annotations(photo: PhotoLabels) -> Iterator[dict[str, Any]]:
    if (mask := photo.mask()) is None:
        return
    # An empty mask is written too: it says that there is no specimen.
    for number in np.unique(mask[mask > 0]).tolist() or [1]:
        inside = mask == number
        yield {
            "category_id": number,
            "segmentation": {"size": mask.shape, "counts": run_lengths(inside.T).tolist()},
            "area": int(inside.sum()),
            "bbox": cv2.boundingRect(inside.view(np.uint8)),
        }


def _point_annotations(photo: PhotoLabels, category: int) -> Iterator[dict[str, Any]]:
    if photo.points is None:
        return
    placed = ~np.isnan(photo.points).any(axis=1)
    extent = photo.points[placed] if placed.any() else np.zeros((1, 2))
    width, height = np.ptp(extent, axis=0).tolist()
    yield {
        "category_id": category,
        "keypoints": [
            value
            for x, y in photo.points.tolist()
            for value in ((0, 0, 0) if math.isnan(x + y) else (x, y, 2))
        ],
        "num_keypoints": int(placed.sum()),
        "area": width * height,
        "bbox": [*extent.min(axis=0).tolist(), width, height],
    }
