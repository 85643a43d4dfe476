"""`measurements.csv`: its columns, and results as its rows."""

import csv
import errno
import io
import os
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from phenolens.formats.cells import protect_path, protect_text
from phenolens.measurement import Measurement
from phenolens.results import Outline
from phenolens_services.batch.columns import study_cells
from phenolens_services.io.atomic import replacing

Row = dict[str, Any]

_COLOUR_COLUMNS = {
    "srgb_mean": [f"uncalibrated_{channel}_mean" for channel in ("red", "green", "blue")],
    "lab_mean": [f"uncalibrated_lab_{axis}_mean" for axis in "lab"],
    "lab_sd": [f"uncalibrated_lab_{axis}_sd" for axis in "lab"],
}
_COLUMNS = (
    *("file", "status", "message"),
    *Outline.model_fields,
    *("confidence", "doubt", "doubt_reasons", "review"),
    *(column for columns in _COLOUR_COLUMNS.values() for column in columns),
    *("colour_space", "photo_width_px", "photo_height_px", "photo_sha256", "method", "models"),
)
_IDENTITY = ("file", "review", "photo_width_px", "photo_height_px", "photo_sha256", "uv_file")
_DIGITS = 4  # after the point, or significant ones in a number under 1


def columns_for(classes: tuple[str, ...], *, pose: bool) -> list[str]:
    """Give the columns. Several classes add their areas, and a pose model its confidence."""
    areas = map(_area_column, classes if len(classes) > 1 else ())
    return [*_COLUMNS, *areas, *(["landmark_confidence"] if pose else [])]


def _area_column(name: str) -> str:
    return f"area_{name}_px"


def row_of(result: Measurement) -> Row:
    """Flatten a result."""
    row: Row = {
        "file": result.photo.name,
        "status": result.status,
        "message": "; ".join(result.flags),
        "confidence": result.confidence,
        "colour_space": result.photo.colour_space,
        "photo_width_px": result.photo.width_px,
        "photo_height_px": result.photo.height_px,
        "photo_sha256": result.photo.sha256,
        "method": result.provenance.method,
        "models": " ".join(model.label for model in result.provenance.models),
        **dict(result.outline or {}),
        **study_cells(result),
    }
    if len(result.classes) > 1:
        row |= {_area_column(name): area for name, area in result.class_areas_px.items()}
    if result.landmarks:
        present = [point.confidence for point in result.landmarks if point.x is not None]
        row["landmark_confidence"] = min(present, default=None)
        row["landmarks"] = [list(point.model_dump().values()) for point in result.landmarks]
    if result.phenotype:
        row["phenotype"] = result.phenotype.model_dump()
    if result.colour:
        for field, columns in _COLOUR_COLUMNS.items():
            row.update(zip(columns, getattr(result.colour, field), strict=True))
    return row


def failed_row(name: str, message: str) -> Row:
    """Make the row of a photo that could not be measured."""
    return {"file": name, "status": "failed", "message": message.removeprefix(f"{name}: ")}


def flagged(row: Row, doubt: str) -> Row:
    """Give a measured photo's row with one more doubt."""
    return row | {"status": "flagged", "message": "; ".join(filter(None, (row["message"], doubt)))}


def rejected(row: Row) -> Row:
    """Give a row without its measurements."""
    kept = {column: row[column] for column in _IDENTITY if column in row}
    return kept | {"status": "flagged", "message": "rejected in review"}


def write_table(path: Path, columns: list[str], rows: Iterable[Row]) -> None:
    """Replace the table."""
    with replacing(path) as draft, draft.open("w", newline="", encoding="utf-8") as file:
        writer = csv.DictWriter(file, columns, extrasaction="ignore")
        writer.writeheader()
        writer.writerows(map(_cells, rows))


@contextmanager
def appending(path: Path, columns: list[str]) -> Iterator[Callable[[Row], None]]:
    """Yield a function that adds a row to the table, where readers see it at once."""

    def append(row: Row) -> None:
        line = io.StringIO(newline="")
        csv.DictWriter(line, columns, extrasaction="ignore").writerow(_cells(row))
        content, end = line.getvalue().encode(), file.tell()
        if file.write(content) < len(content):
            file.truncate(end)  # half a row would read as a whole one with other numbers
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    with path.open("ab", buffering=0) as file:
        yield append


def _cells(row: Row) -> Row:
    paths = {column: protect_path(row[column]) for column in ("file", "uv_file") if column in row}
    return {column: _cell(value) for column, value in row.items()} | paths


def _cell(value: object) -> object:
    if isinstance(value, float):
        return round(value, _DIGITS) if abs(value) >= 1 else float(f"{value:.{_DIGITS}g}")
    if isinstance(value, bool):
        return int(value)
    return protect_text(value) if isinstance(value, str) else value
