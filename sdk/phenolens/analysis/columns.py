"""A table by its columns, whether it came from a file or from pandas."""

import math
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any, Self, TypeAlias

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from phenolens.errors import InputError, listing
from phenolens.formats.cells import is_missing, parse_number
from phenolens.formats.tables import Row, Table, read_table

Floats: TypeAlias = NDArray[np.float64]
Texts: TypeAlias = NDArray[np.object_]
Frame: TypeAlias = Any
"""A pandas DataFrame, which has no types of its own."""
TableSource: TypeAlias = Path | str | Frame


def named(names: Sequence[str] | Texts, chosen: NDArray[np.bool_]) -> str:
    """Name the first few of the things that a mask chooses."""
    return listing(names[place] for place in np.flatnonzero(chosen).tolist())


@dataclass(frozen=True)
class Columns:
    """Some of a table's rows. A fault is reported by its place in the whole table."""

    table: Table
    rows: tuple[Row, ...]

    @classmethod
    def of(cls, source: TableSource) -> Self:
        """Read a file, or take a DataFrame, with its index if that has a name."""
        if isinstance(source, Path | str):
            table = read_table(Path(source))
        else:
            frame = source.reset_index() if source.index.name else source
            cells = frame.astype(object).where(frame.notna(), "").to_numpy().tolist()
            rows = (Row(n, tuple(str(c).strip() for c in row)) for n, row in enumerate(cells, 1))
            table = Table("the table", tuple(map(str, frame.columns)), tuple(rows), ",")
        if not table.rows:
            raise InputError(f"{table.name}: there are no rows under the header. Export it again.")
        return cls(table, table.rows)

    def text(self, *names: str) -> Texts:
        """Give a column, or several joined by spaces; "" where any of them is missing."""
        columns = [self._cells(self.table.require(name)) for name in names]
        blank = {cell for cell in set().union(*columns) if _is_blank(cell)}
        joined = (" ".join(r) if blank.isdisjoint(r) else "" for r in zip(*columns, strict=True))
        return np.array(list(joined), object)

    def numbers(self, name: str) -> Floats:
        """Give a column of numbers, with NaN where one is missing."""
        place = self.table.require(name)
        cells = self._cells(place)
        if self._points_only and "_" not in "".join(cells):
            with suppress(ValueError):
                if np.isfinite(values := np.array(cells, float)).all():
                    return values
        return np.array([self.table.number(row, place) for row in self.rows], float)

    def is_numeric(self, name: str) -> bool:
        """Say whether most of a column is numbers, so that a slip does not make it categories."""
        cells = [cell for cell in self._cells(self.table.require(name)) if not is_missing(cell)]
        sample = cells[:: len(cells) // 200 + 1]
        return 2 * sum(not math.isnan(_number(cell)) for cell in sample) >= len(sample)

    def take(self, places: Iterable[int]) -> Self:
        return replace(self, rows=tuple(self.rows[place] for place in places))

    def matching(self, where: Mapping[str, object] | None) -> NDArray[np.bool_]:
        """Mark the rows that have these values, as text in any case or as numbers."""
        kept = np.ones(len(self.rows), bool)
        for name, value in (where or {}).items():
            cells, wanted = self.text(name), str(value).casefold()
            same = {
                c for c in set(cells) if c.casefold() == wanted or _number(c) == _number(wanted)
            }
            kept &= [cell in same for cell in cells]
            if not kept.any():
                raise InputError(
                    f"{self.table.name}: no row is left with {name} = {value}. "
                    f"Choose among {listing(sorted(set(cells)))}."
                )
        return kept

    def places_of(self, names: Sequence[str], ids: Sequence[str] = ()) -> NDArray[np.intp]:
        """Give each specimen's row, or -1, from the column that names the most of them.

        A photo may be named with or without its folders and extension. Failing that, `ids` are
        looked for in a column `id`.
        """
        forms = [_forms(name) for name in names]
        keys = [[_path(cell) for cell in self._cells(i)] for i in range(len(self.table.columns))]
        counts = [sum(not known.isdisjoint(form) for form in forms) for known in map(set, keys)]
        column = int(np.argmax(counts))
        if not counts[column] and (found := self.table.find("id")) is not None and any(ids):
            column, forms = found, [(_path(name),) for name in ids]
        rows: dict[str, list[int]] = {}
        for place, key in enumerate(keys[column]):
            rows.setdefault(key, []).append(place)
        matches = [next((rows[key] for key in form if key and key in rows), [-1]) for form in forms]
        for first, *others in matches:
            if others:
                fault = f"row {self.rows[first].number} names the same specimen. Keep one of them."
                raise self.table.fault(self.rows[others[0]], column, fault)
        places = np.array([match[0] for match in matches], np.intp)
        if (places < 0).all():
            raise InputError(
                f"{self.table.name}: no column names the specimens ({listing(names[:3])}). "
                "Add one with their file names."
            )
        return places

    def _cells(self, place: int) -> list[str]:
        return [row.cells[place] for row in self.rows]

    @cached_property
    def _points_only(self) -> bool:
        """Whether nothing suggests a decimal comma, so that NumPy can read the numbers."""
        commas = any("," in "".join(row.cells) for row in self.table.rows)
        return self.table.delimiter != ";" and not commas


def labelled(values: Floats, names: Iterable[str], heading: str = "group") -> Frame:
    """Give a square matrix its names."""
    index = pd.Index(list(names), name=heading)
    return pd.DataFrame(values, index, index.rename(None))


def _is_blank(cell: str) -> bool:
    return is_missing(cell) and cell.casefold() != "none"  # a fair name for a category


def _number(cell: str) -> float:
    try:
        return parse_number(cell)
    except ValueError:
        return math.nan


def _path(name: str) -> str:
    return name.replace("\\", "/").removeprefix("./").casefold()


def _forms(name: str) -> tuple[str, ...]:
    base = _path(name).rpartition("/")[2]
    return _path(name), base, base.rpartition(".")[0] or base
