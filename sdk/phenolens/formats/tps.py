"""TPS landmark files, in their own frame: origin bottom left, y up, not multiplied by SCALE."""

import math
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from phenolens.errors import InputError
from phenolens.formats.cells import format_number, parse_number, parse_pair
from phenolens.formats.tables import read_text

MISSING = -1.0
"""Both coordinates of a point that was not placed."""


@dataclass(frozen=True, eq=False, kw_only=True)
class TpsRecord:
    """One specimen."""

    points: NDArray[np.float64]
    """N x 2, NaN where a point is absent."""
    image: str = ""
    id: str = ""
    scale: float | None = None
    """Units of length per pixel; None if unknown."""
    curves: tuple[NDArray[np.float64], ...] = ()
    """The points of each curve or outline."""
    extras: dict[str, str] = field(default_factory=dict)
    """Other keywords, such as COMMENT and VARIABLES."""


def flip_y(points: NDArray[np.float64], height: float) -> NDArray[np.float64]:
    """Convert N x 2 points from y up to y down, or back."""
    return np.column_stack([points[:, 0], height - points[:, 1]])


def read_tps(path: Path) -> list[TpsRecord]:
    """Read a file's records. Decimal commas are accepted, and `-1 -1` becomes NaN.

    Raises:
        InputError: The file is not two-dimensional TPS.
    """
    return parse_tps(read_text(path), str(path))


def parse_tps(text: str, name: str) -> list[TpsRecord]:
    """Read records, as `read_tps` does, from text that messages will call `name`."""
    records: list[list[_Block]] = []
    for block in _blocks(text, name):
        if block.keyword == "LM3":
            raise block.fault("the points have three dimensions", "Export them in two")
        if block.keyword == "LM":
            records.append([])
        if records:
            records[-1].append(block)
    if not records:
        raise InputError(f"{name}: there is no LM= line. Export the landmarks as TPS.")
    return [_record(*blocks) for blocks in records]


def format_tps(records: Iterable[TpsRecord]) -> str:
    """Give the text of records. The texts of successive calls can be joined into one file."""
    return "".join(f"{line}\n" for record in records for line in _lines(record))


@dataclass
class _Block:
    """A KEYWORD=value line, and the numbered lines between it and the next."""

    name: str
    line: int
    keyword: str
    value: str
    below: list[tuple[int, str]] = field(default_factory=list)

    def fault(self, fault: str, remedy: str, line: int | None = None) -> InputError:
        return InputError(f"{self.name}, line {line or self.line}: {fault}. {remedy}.")

    def points(self) -> NDArray[np.float64]:
        points = np.empty((len(self.below), 2))
        for index, (line, text) in enumerate(self.below):
            try:
                points[index] = parse_pair(text)
            except ValueError as error:
                raise self.fault(str(error), "Write -1 -1 for an absent point", line) from error
        if self.value.lstrip("0") != str(len(points)).lstrip("0"):
            raise self.fault(
                f"{self.keyword}={self.value} is followed by {len(points)} points",
                "Correct the count, or write -1 -1 for each absent point",
            )
        points[(points == MISSING).all(axis=1) | np.isnan(points).any(axis=1)] = np.nan
        return points

    def scale(self) -> float | None:
        try:
            scale = parse_number(self.value)
        except ValueError:
            scale = 0
        if scale <= 0:
            raise self.fault(f"SCALE={self.value} is not above zero", "Leave it empty if unknown")
        return None if math.isnan(scale) else scale


def _blocks(text: str, name: str) -> list[_Block]:
    blocks: list[_Block] = []
    for number, raw in enumerate(re.split(r"\r\n?|\n", text), 1):
        line = raw.strip().strip("\ufeff\x1a")  # joined files keep their start and end marks
        if found := re.fullmatch(r"(\w+)\s*=(.*)", line):
            blocks.append(_Block(name, number, found[1].upper(), found[2].strip()))
        elif line and blocks and not line.startswith("#"):
            blocks[-1].below.append((number, line))
    return blocks


def _record(landmarks: _Block, *rest: _Block) -> TpsRecord:
    named: dict[str, _Block] = {}
    for block in (block for block in rest if block.keyword != "POINTS"):
        if block.below:
            line, text = block.below[0]
            raise block.fault(f"{text[:40]!r} follows no LM= or POINTS=", "Add one", line)
        named[block.keyword] = block
    values = {keyword: block.value for keyword, block in named.items()}
    return TpsRecord(
        points=landmarks.points(),
        image=values.get("IMAGE", ""),
        id=values.get("ID", ""),
        scale=named["SCALE"].scale() if "SCALE" in named else None,
        curves=tuple(block.points() for block in rest if block.keyword == "POINTS"),
        extras={
            keyword: value
            for keyword, value in values.items()
            if keyword not in {"IMAGE", "ID", "SCALE", "CURVES", "OUTLINES"}
        },
    )


def _lines(record: TpsRecord) -> Iterator[str]:
    yield from _point_lines("LM", record.points)
    if record.curves:
        yield f"CURVES={len(record.curves)}"
    for curve in record.curves:
        yield from _point_lines("POINTS", curve)
    scale = "" if record.scale is None else format_number(record.scale)
    values = {"IMAGE": record.image, "ID": record.id, **record.extras, "SCALE": scale}
    for keyword, value in values.items():
        if value:
            yield f"{keyword}={' '.join(value.splitlines())}"


def _point_lines(keyword: str, points: NDArray[np.float64]) -> Iterator[str]:
    yield f"{keyword}={len(points)}"
    for x, y in np.where(np.isnan(points).any(axis=1, keepdims=True), MISSING, points):
        yield f"{format_number(x)} {format_number(y)}"
