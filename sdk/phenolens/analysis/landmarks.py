"""Landmarks for shape analysis, from a TPS file, a table or SDK results."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, TypeAlias

import numpy as np

from phenolens.analysis.columns import Columns, Floats, Frame, named
from phenolens.errors import InputError, listing
from phenolens.formats.tps import TpsRecord, flip_y, read_tps
from phenolens.measurement import Measurement
from phenolens.results import Pose, points_of

Negatives: TypeAlias = Literal["missing", "coordinates"]
LandmarkSource: TypeAlias = Path | str | Frame | Iterable[Pose | Measurement | TpsRecord]


@dataclass(frozen=True, eq=False)
class Landmarks:
    """Specimens with the same points."""

    source: str
    names: tuple[str, ...]
    ids: tuple[str, ...]
    points: Floats
    """Specimens x points x (x, y), with y upward; NaN where a point is missing."""
    scales: Floats
    """Units of length for each pixel; NaN if unknown."""
    notes: tuple[str, ...]


def read_landmarks(source: LandmarkSource, negatives: Negatives | None = None) -> Landmarks:
    """Gather landmarks. A table has the columns `file`, `point`, `x` and `y`, with y down.

    Args:
        source: A TPS file, a `.csv` or `.tsv` file, a DataFrame, results or TPS records.
        negatives: What a point below zero means, in a TPS file. Unless this says, it is a
            coordinate, but one such as `-999 -999`, which looks like a marker, is refused.
    """
    name = str(source) if isinstance(source, Path | str) else "the landmarks"
    if isinstance(source, Path | str) and Path(name).suffix.lower() not in (".csv", ".tsv"):
        records = read_tps(Path(name))
    elif isinstance(source, Path | str) or hasattr(source, "columns"):
        records, negatives = _table_records(Columns.of(source)), "coordinates"
    else:
        records, negatives = [_record(each) for each in source], negatives or "coordinates"
    names = [each.image or each.id or f"specimen {n}" for n, each in enumerate(records, 1)]
    counts = Counter(len(each.points) for each in records if len(each.points))
    count = max(counts, key=counts.__getitem__, default=0)
    if count < 3:
        raise InputError(f"{name}: a shape needs three points or more. Add points.")
    if odd := [n for n, r in zip(names, records, strict=True) if len(r.points) not in (0, count)]:
        raise InputError(
            f"{name}: most specimens have {count} points, but not {listing(odd)}. "
            "Write -1 -1 for each absent point."
        )
    absent = np.full((count, 2), np.nan)
    points = np.array([each.points if len(each.points) else absent for each in records])

    notes = []
    if negatives == "missing":
        points[(points < 0).any(axis=2)] = np.nan
    markers = (points[..., 0] < 0) & (points[..., 0] == points[..., 1])
    if markers.any() and not negatives:
        raise InputError(
            f"{name}: {named(names, markers.any(axis=1))} has the point "
            f"({points[markers][0, 0]:g}, {points[markers][0, 1]:g}), which may mark a missing "
            "one. Set negatives (--negatives) to missing or coordinates."
        )
    if not negatives and (points < 0).any():
        notes.append("Negative values were read as coordinates. Only -1 -1 marks a missing point.")
    if (crowded := (points == 0).all(axis=2).sum(axis=1) > 1).any():
        notes.append(f"Several points lie at 0 0, as if never placed, in {named(names, crowded)}.")
    if any(each.curves for each in records):
        notes.append("Curves were passed over: only the landmarks are analysed.")
    scales = np.array([each.scale for each in records], float)
    return Landmarks(name, tuple(names), tuple(r.id for r in records), points, scales, tuple(notes))


def _record(result: object) -> TpsRecord:
    if isinstance(result, TpsRecord):
        return result
    if not isinstance(result, Pose | Measurement):
        raise InputError(f"Expected a result with landmarks, not {result!r:.200}. Leave it out.")
    points = flip_y(points_of(result.landmarks), result.photo.height_px)
    ruler = result.scale if isinstance(result, Measurement) else None
    scale = 1 / ruler.px_per_mm if ruler else None
    return TpsRecord(points=points, image=result.photo.name, scale=scale)


def _table_records(columns: Columns) -> list[TpsRecord]:
    files, labels = columns.text("file"), columns.text("point")
    places = {label: place for place, label in enumerate(dict.fromkeys(labels))}
    points = {file: np.full((len(places), 2), np.nan) for file in dict.fromkeys(files)}
    seen = set()
    pairs = flip_y(np.column_stack([columns.numbers("x"), columns.numbers("y")]), 0)
    for row, file, label, pair in zip(columns.rows, files, labels, pairs, strict=True):
        if (file, label) in seen:
            fault = f"{file} has the point {label} twice. Keep one."
            raise columns.table.fault(row, columns.table.require("point"), fault)
        seen.add((file, label))
        points[file][places[label]] = pair
    return [TpsRecord(points=each, image=file) for file, each in points.items()]
