"""Delimited tables, as people and spreadsheets save them."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import islice, pairwise
from pathlib import Path
from typing import NamedTuple

from phenolens.errors import InputError, LimitError
from phenolens.formats.cells import could_be_thousands, decimal_mark, parse_number, unprotect

MAX_FILE_BYTES = 256 * 1024**2
_DELIMITERS = "\t;,|"
"""The first wins a tie: a row with semicolons between decimal commas splits evenly on both."""
_SAMPLE_ROWS = 50


class Row(NamedTuple):
    """A row's number as a spreadsheet shows it, and its cells."""

    number: int
    cells: tuple[str, ...]


@dataclass(frozen=True)
class Table:
    """A header and rows of the same width. Cells stay text until a number is asked for."""

    name: str
    """What messages call the file."""
    columns: tuple[str, ...]
    rows: tuple[Row, ...]
    delimiter: str

    def find(self, *names: str) -> int | None:
        """Give the place of the first of these columns to exist, ignoring case and spaces."""
        for name in names:
            places = [i for i, column in enumerate(self.columns) if _key(column) == _key(name)]
            if len(places) > 1:
                raise InputError(f"{self.name}: two columns are called {name!r}. Rename one.")
            if places:
                return places[0]
        return None

    def require(self, *names: str) -> int:
        """Give the place of a column as `find` does, or refuse the table."""
        if (place := self.find(*names)) is None:
            raise InputError(
                f"{self.name}: there is no column {names[0]!r} among {', '.join(self.columns)}. "
                "Add or rename one."
            )
        return place

    def number(self, row: Row, column: int) -> float:
        """Read a cell as a number; NaN if it is empty or says `NA`."""
        cell = row.cells[column]
        if could_be_thousands(cell) and self._decimal_mark not in cell:
            raise self.fault(
                row,
                column,
                f"{cell!r} could be thousands or a fraction. Save the table with one decimal "
                "mark and no thousands separators.",
            )
        try:
            return parse_number(cell)
        except ValueError as error:
            raise self.fault(row, column, f"{error}. Correct it, or leave it empty.") from error

    def fault(self, row: Row, column: int, message: str) -> InputError:
        """Make the error for one cell."""
        place = f"row {row.number}, column {column + 1} ({self.columns[column]})"
        return InputError(f"{self.name}, {place}: {message}")

    @cached_property
    def _decimal_mark(self) -> str:
        """The mark that the table's other numbers use, or else the one its delimiter implies."""
        marks = {mark for row in self.rows for cell in row.cells if (mark := decimal_mark(cell))}
        return marks.pop() if len(marks) == 1 else "," if self.delimiter == ";" else "."


def read_table(path: Path) -> Table:
    """Read a UTF-8 table with commas, semicolons, tabs or bars between its cells.

    Title rows, empty rows and repeats of the header are passed over.

    Raises:
        InputError: The file is not such a table.
        LimitError: It is over `MAX_FILE_BYTES`.
    """
    return parse_table(read_text(path), str(path))


def parse_table(text: str, name: str) -> Table:
    """Read a table, as `read_table` does, from text that messages will call `name`."""
    csv.field_size_limit(MAX_FILE_BYTES)  # a cell may hold a whole outline
    delimiter = max(_DELIMITERS, key=lambda delimiter: _evenness(text, delimiter, name))
    rows = list(_split(text, delimiter, name, strict=True))
    if not rows:
        raise InputError(f"{name}: the file is empty. Export it again.")
    header, *body = rows[_count_titles(rows[:_SAMPLE_ROWS]) :]
    width = len(header.cells)
    for row in body:
        if len(row.cells) > width:
            raise InputError(
                f"{name}, row {row.number}: {len(row.cells)} cells under the {width} headings of "
                f"row {header.number}. Name every column, and quote cells that hold {delimiter!r}."
            )
    padded = (
        Row(number, cells + ("",) * (width - len(cells)))
        for number, cells in body
        if cells != header.cells
    )
    return Table(name, header.cells, tuple(padded), delimiter)


def read_bytes(path: Path) -> bytes:
    """Read a table or label file, unless it is over `MAX_FILE_BYTES`."""
    try:
        if path.stat().st_size > MAX_FILE_BYTES:
            raise LimitError(f"{path}: the file is over {MAX_FILE_BYTES >> 20} MiB. Split it.")
        return path.read_bytes()
    except OSError as error:
        raise InputError(
            f"{path}: cannot open the file ({error.strerror}). Check its path and permissions."
        ) from error


def read_text(path: Path) -> str:
    """Read a table or label file as UTF-8, with or without a byte-order mark."""
    try:
        return read_bytes(path).decode("utf-8-sig")
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise InputError(
            f'{path}, line {line}: the text is not UTF-8. Save it so (in Excel, as "CSV UTF-8").'
        ) from error


def _split(text: str, delimiter: str, name: str, *, strict: bool) -> Iterator[Row]:
    """Yield the rows that hold something, less their trailing empty cells."""
    lines = io.StringIO(text, newline="")
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=strict)
    number = 0
    try:
        for number, fields in enumerate(reader, 1):
            cells = [unprotect(field.strip()) for field in fields]
            while cells and not cells[-1]:
                cells.pop()
            if cells:
                yield Row(number, tuple(cells))
    except csv.Error as error:
        raise InputError(f"{name}, row {number + 1}: {error}. Check its quotes.") from error


def _evenness(text: str, delimiter: str, name: str) -> tuple[int, int]:
    """Count the first rows that a delimiter splits, and the most that it splits alike."""
    sample = islice(_split(text, delimiter, name, strict=False), _SAMPLE_ROWS)
    widths = Counter(len(row.cells) for row in sample if len(row.cells) > 1)
    return widths.total(), max(widths.values(), default=0)


def _count_titles(rows: list[Row]) -> int:
    """Count the rows above the header: those mostly empty, or narrower than the words below."""
    filled = [sum(map(bool, row.cells)) for row in rows]
    for index, (row, below) in enumerate(pairwise(rows)):
        words_below = not any(re.match(r"[+-]?\d", cell) for cell in below.cells)
        if 2 * filled[index] > max(filled) and not (
            words_below and len(below.cells) > len(row.cells)
        ):
            return index
    return len(rows) - 1


def _key(column: str) -> str:
    return re.sub(r"[\s_]", "", column).casefold()
