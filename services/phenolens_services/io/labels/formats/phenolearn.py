"""PhenoLearn's saved projects. Its CSV exports are plain tables."""

from typing import Any

from phenolens_services.io.labels.entries import Contents, Entry, text_of, texts_of
from phenolens_services.io.labels.regions import Outline, vertices_of


def read(document: Any) -> Contents:
    """Read named points, and each class's OpenCV contours."""
    entries = []
    for record in document:
        entry = Entry(text_of(record["file_name"]), attributes=texts_of(record.get("property")))
        for point in record.get("points") or []:
            if not point.get("absence"):
                entry.add_point(point["name"], point["x"], point["y"])
        for label, segmentation in (record.get("segmentations") or {}).items():
            contours = segmentation["contours"] or []
            entry.regions += [Outline(label, vertices_of(contour)) for contour in contours]
        entries.append(entry)
    return Contents(entries)
