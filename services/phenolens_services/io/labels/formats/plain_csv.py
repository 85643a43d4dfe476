"""Plain tables: a row for each point, a row for each photo, or outlines written in cells."""

import csv
import io
import json
import math
import re
from collections.abc import Iterator
from pathlib import Path, PurePosixPath
from typing import Any

from phenolens.errors import InputError
from phenolens.formats.cells import format_number, protect_path, protect_text
from phenolens.formats.tables import Row, Table
from phenolens_services.io.atomic import write_atomically
from phenolens_services.io.labels.entries import Contents, Entry, Point, text_of
from phenolens_services.io.labels.model import Labels, Points
from phenolens_services.io.labels.notes import some_of
from phenolens_services.io.labels.regions import Outline, vertices_of
from phenolens_services.io.photos.folders import SUFFIXES

_FILE = ("file", "file_name", "image", "image_name", "photo", "path")
_POINT = ("point", "landmark", "keypoint", "bodypart", "lm", "name", "label")
_AXIS_COLUMNS = [
    re.compile(pattern, re.IGNORECASE)
    for pattern in (
        r"(?P<name>.+)[-_. ](?P<axis>[xy])",
        r"(?P<axis>[xy])[-_. ](?P<name>.+)",
        r"(?P<axis>[xy])(?P<name>\d+)",
        r"(?P<name>.*\d)(?P<axis>[xy])",
    )
]


def read(table: Table, path: Path) -> Contents:
    """Read points and outlines. The other columns become attributes."""
    file = _file_column(table)
    x, y = table.find("x"), table.find("y")
    long_form = x is not None and y is not None
    pairs = {"": (x, y)} if x is not None and y is not None else _axis_pairs(table)
    point = _point_column(table, file) if long_form else None
    outlines = [
        column
        for column in range(len(table.columns))
        if any(re.match(r"\[[\s\[]*-?[\d.]+\s*,", row.cells[column]) for row in table.rows)
    ]
    if not (pairs or outlines) or (file is None and not long_form):
        raise InputError(
            f"found the columns {some_of(column[:40] for column in table.columns)}, but no labels. "
            "Use file, point, x, y; or file, then name_x, name_y or X1, Y1 for each point."
        )
    used = {
        file,
        point,
        table.find("confidence"),
        *outlines,
        *(c for p in pairs.values() for c in p),
    }
    others = {name: i for i, name in enumerate(table.columns) if name and i not in used}

    entries: list[Entry] = []
    for row in table.rows:
        if file is not None and not row.cells[file]:
            raise table.fault(row, file, "the photo is not named. Name it on every row.")
        entry = Entry(str(path), named_by_file=True) if file is None else Entry(row.cells[file])
        entry.attributes = {name: row.cells[column] for name, column in others.items()}
        entry.points = [
            read_point(table, row, name if point is None else row.cells[point], *columns)
            for name, columns in pairs.items()
        ]
        entry.regions = [shape for column in outlines for shape in _outlines(table, row, column)]
        entries.append(entry)
    return Contents(_join(entries) if long_form else entries, [table.columns[c] for c in outlines])


def read_point(table: Table, row: Row, name: str, x: int, y: int) -> Point:
    """Read a point from two cells, which are both numbers or both empty."""
    point = Point(text_of(name), table.number(row, x), table.number(row, y))
    if math.isnan(point.x) != math.isnan(point.y):
        empty = x if math.isnan(point.x) else y
        raise table.fault(row, empty, "the point has only one coordinate. Give both or neither.")
    return point


def write_csv(labels: Labels, path: Path) -> None:
    """Write `file,point,x,y`, with empty cells for absent points."""
    text = io.StringIO()
    writer = csv.writer(text)
    writer.writerow(["file", "point", "x", "y"])
    for file, photo in labels.photos.items():
        if photo.points is not None:
            for name, place in zip(labels.point_names, photo.points, strict=True):
                writer.writerow(
                    [protect_path(file), protect_text(name), *map(format_number, place)]
                )
    write_atomically(path, text.getvalue())


def _file_column(table: Table) -> int | None:
    """Take the column named as a file's, else the first to hold a photo's name, else an ID."""
    holding = (
        column
        for row in table.rows[:1]
        for column, cell in enumerate(row.cells)
        if PurePosixPath(cell).suffix.lower() in SUFFIXES
    )
    named = table.find(*_FILE)
    return (
        named if named is not None else next(holding, table.find("id", "specimen", "specimen_id"))
    )


def _point_column(table: Table, file: int | None) -> int | None:
    return next((c for name in _POINT if (c := table.find(name)) not in (None, file)), None)


def _axis_pairs(table: Table) -> dict[str, tuple[int, int]]:
    """Give the x and y columns of each point of a wide table."""
    found: dict[str, tuple[str, dict[str, int]]] = {}
    for column, heading in enumerate(table.columns):
        if match := next(filter(None, (form.fullmatch(heading) for form in _AXIS_COLUMNS)), None):
            _, axes = found.setdefault(match["name"].casefold(), (match["name"], {}))
            if axes.setdefault(match["axis"].lower(), column) != column:
                raise InputError(f"two columns are called {heading!r}. Rename one.")
    for name, axes in found.values():
        if len(axes) == 1:
            raise InputError(f"the point {name!r} has only one of x and y. Add or rename a column.")
    return {name: (axes["x"], axes["y"]) for name, axes in found.values()}


def _join(rows: list[Entry]) -> list[Entry]:
    """Move each photo's points to its first row, since unnamed ones are numbered by entry."""
    first: dict[str, Entry] = {}
    for row in rows:
        entry = first.setdefault(row.name, row)
        if entry is not row:
            entry.points += row.points
            entry.regions += row.regions
            entry.attributes = {
                key: value
                for key, value in entry.attributes.items()
                if row.attributes[key] in (value, "")
            }
    return list(first.values())


def _outlines(table: Table, row: Row, column: int) -> list[Outline]:
    cell = row.cells[column]
    try:
        nested = json.loads(f"[{cell}]") if cell.casefold() not in {"na", "nan", "-1"} else []
        return [Outline(table.columns[column], ring) for item in nested for ring in _rings(item)]
    except (TypeError, ValueError) as error:
        raise table.fault(
            row,
            column,
            f"this is not an outline ({error}). Spreadsheets cut long cells short: "
            "use the file as it was exported.",
        ) from error


def _rings(nested: Any) -> Iterator[Points]:
    """Find outlines, each x1, y1, x2, y2..., a list of pairs, or an OpenCV contour."""
    if not isinstance(nested, list):
        raise TypeError("a list was expected")
    if not nested:
        return
    first = nested[0]
    vertex = first[0] if isinstance(first, list) and len(first) == 1 else first
    if not isinstance(first, list) or (len(vertex) == 2 and not isinstance(vertex[0], list)):
        yield vertices_of(nested)
    else:
        for item in nested:
            yield from _rings(item)
