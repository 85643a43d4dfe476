"""What a format's reader finds, before it is matched to photos and converted to their frame."""

import math
import unicodedata
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

from phenolens_services.io.labels.model import Size
from phenolens_services.io.labels.regions import Region


class Point(NamedTuple):
    """A point as written. One with no name is known by its place in the entry."""

    name: str
    x: float
    y: float


@dataclass
class Entry:
    """What one record says about one photo."""

    name: str
    """The photo as the record names it, or else the label file's own path."""
    named_by_file: bool = False
    size: Size | None = None
    """The size that the record states."""
    y_up: bool = False
    points: list[Point] = field(default_factory=list)
    regions: list[Region] = field(default_factory=list)
    mask_image: Path | None = None
    scale: float | None = None
    attributes: dict[str, str] = field(default_factory=dict)
    skipped: list[str] = field(default_factory=list)
    """The kinds of shape that are neither points nor regions, such as lines."""

    def add_point(self, name: Any, x: Any, y: Any) -> None:
        """Add a point from a document's untyped values."""
        point = Point(text_of(name), float(x), float(y))
        if math.isinf(point.x) or math.isinf(point.y):
            raise ValueError(f"the point {point.name!r} of {self.name} is infinite")
        self.points.append(point)

    def state_size(self, width: Any, height: Any) -> None:
        """Record the stated size, which some tools leave empty or zero."""
        size = int(float(width or 0)), int(float(height or 0))
        self.size = size if all(size) else None


@dataclass
class Contents:
    """What a label file or folder holds."""

    entries: list[Entry]
    classes: list[str] = field(default_factory=list)
    """The order of the classes, where the file declares one."""
    notes: list[str] = field(default_factory=list)


def text_of(value: Any) -> str:
    """Give a value as text, with accents in one form. Check boxes give those that are ticked."""
    if isinstance(value, dict):
        value = " ".join(key for key, ticked in value.items() if ticked)
    return "" if value is None else unicodedata.normalize("NFC", str(value).strip())


def texts_of(values: Any) -> dict[str, str]:
    """Give a document's attributes as text."""
    return {key: text_of(value) for key, value in (values or {}).items()}
