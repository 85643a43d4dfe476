"""VGG Image Annotator 1 and 2: saved projects, and JSON and CSV exports."""

import json
from typing import Any

from phenolens.formats.tables import Table
from phenolens_services.io.labels.entries import Contents, Entry, text_of, texts_of
from phenolens_services.io.labels.regions import BOX, Outline, ellipse, rectangle, vertices_of

_LABEL_KEYS = {"name", "label", "class", "category", "type"}


def records_of(document: Any) -> list[Any]:
    """Give the photos' records, or none if the document is not VIA's."""
    if isinstance(document, dict):
        document = _values(document.get("_via_img_metadata", document))
    records = document if isinstance(document, list) else []
    return [record for record in records if isinstance(record, dict) and "filename" in record]


def read(records: list[Any]) -> Contents:
    """Read the records that `records_of` gave."""
    return Contents([_entry(record) for record in records])


def recognises_table(table: Table) -> bool:
    """Tell VIA's CSV export from other tables."""
    return table.find("region_shape_attributes") is not None


def read_table(table: Table) -> Contents:
    """Read the CSV export, which has a row for each region."""
    file = table.require("filename", "#filename")
    columns = [table.require(f"{name}_attributes") for name in ("file", "region_shape", "region")]
    records: dict[str, Any] = {}
    for row in table.rows:
        attributes, shape, labels = (json.loads(row.cells[column] or "{}") for column in columns)
        name = row.cells[file]
        records.setdefault(name, {"filename": name, "file_attributes": attributes, "regions": []})
        if shape:
            records[name]["regions"].append(
                {"shape_attributes": shape, "region_attributes": labels}
            )
    return read(list(records.values()))


def _entry(record: Any) -> Entry:
    entry = Entry(text_of(record["filename"]), attributes=texts_of(record.get("file_attributes")))
    for region in filter(None, _values(record["regions"])):
        label, shape = _label(region.get("region_attributes")), region["shape_attributes"]
        match shape["name"]:
            case "point":
                entry.add_point(label, shape["cx"], shape["cy"])
            case "polygon" | "polyline":
                pairs = list(zip(shape["all_points_x"], shape["all_points_y"], strict=True))
                entry.regions.append(Outline(label, vertices_of(pairs)))
            case "rect":
                corner, sides = vertices_of([shape[key] for key in ("x", "y", "width", "height")])
                box = rectangle(corner, corner + sides)
                entry.regions.append(Outline(label, box, on_corners=True, group=BOX))
            case "circle" | "ellipse":
                radii = [shape["r"]] * 2 if "r" in shape else [shape["rx"], shape["ry"]]
                oval = ellipse([shape["cx"], shape["cy"]], radii, float(shape.get("theta", 0)))
                entry.regions.append(Outline(label, oval))
            case other:
                entry.skipped.append(other)
    return entry


def _label(attributes: Any) -> str:
    """Take the attribute that sounds like a class, or else the first."""
    texts = texts_of(attributes)
    key = min(texts, key=lambda key: key.casefold() not in _LABEL_KEYS, default="")
    return texts.get(key, "")


def _values(collection: Any) -> list[Any]:
    """VIA 1 keeps in dictionaries what VIA 2 keeps in lists."""
    return list(collection.values() if isinstance(collection, dict) else collection or [])
