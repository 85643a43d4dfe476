"""The text that Ocean Optics and Avantes software exports: a preamble, then one spectrum."""

import re

from phenolens.errors import InputError
from phenolens.formats.tables import Row, Table
from phenolens_services.io.spectra.model import Sheet
from phenolens_services.io.spectra.table import numbers

_OCEAN_MARKER = re.compile(r'\s*"?>>>>>')  # the words after it are in the user's language
_AVANTES_HEADER = re.compile(r"\s*Wave\s*[;\t]")
_PREAMBLE_LINES = 200


def read_export(text: str, name: str) -> Sheet | None:
    """Read a spectrometer's export, or give None if the text is not one."""
    lines = [line for line in enumerate(re.split(r"\r\n?|\n", text), 1) if line[1].strip()]
    for index, (_, line) in enumerate(lines[:_PREAMBLE_LINES]):
        if _OCEAN_MARKER.match(line):
            return _ocean_optics(lines[index + 1 :], name)
        if _AVANTES_HEADER.match(line) and any("[nm]" in u for _, u in lines[index : index + 2]):
            return _avantes(lines[index:], name)
    return None


def _ocean_optics(lines: list[tuple[int, str]], name: str) -> Sheet:
    end = next((i for i, (_, line) in enumerate(lines) if _OCEAN_MARKER.match(line)), len(lines))
    if any(_OCEAN_MARKER.match(line) for _, line in lines[end + 1 :]):
        raise InputError(f"{name}: it holds several exports. Give each in a file of its own.")
    rows = [Row(number, tuple(line.split())) for number, line in lines[:end]]
    columns: tuple[str, ...] = ("W", "P")
    if rows and rows[0].cells[0] == "W":  # a Jaz names its columns, and P is the processed one
        columns = rows.pop(0).cells
    if "P" not in columns:
        raise InputError(f"{name}: it has no processed spectrum (column P). Export that too.")
    return _sheet("Ocean Optics", Table(name, columns, tuple(rows), "\t"), columns.index("P"), None)


def _avantes(lines: list[tuple[int, str]], name: str) -> Sheet:
    header, *rows = (
        Row(number, tuple(cell.strip() for cell in re.split("[;\t]", line.strip().rstrip(";"))))
        for number, line in lines
    )
    units = rows.pop(0).cells if rows and "[nm]" in rows[0].cells else header.cells
    percent = [i for i, unit in enumerate(units[: len(header.cells)]) if "%" in unit]
    if len(percent) > 1:
        raise InputError(f"{name}: it holds several spectra. Export each to a file of its own.")
    column = percent[0] if percent else len(header.cells) - 1
    unit = "%" if percent else units[-1].strip("[]")
    return _sheet("Avantes", Table(name, header.cells, tuple(rows), "\t"), column, unit)


def _sheet(make: str, table: Table, column: int, unit: str | None) -> Sheet:
    if not table.rows or column == 0:
        raise InputError(f"{table.name}: it ends before its spectrum. Export it again.")
    for row in table.rows:
        if len(row.cells) != len(table.columns):
            raise InputError(
                f"{table.name}, line {row.number}: {len(row.cells)} values where {make} software "
                f"writes {len(table.columns)}. Export one spectrum again, and leave it unedited."
            )
    values = numbers(table, [0, column])
    return Sheet(make, ("",), values[:, 0], values[:, 1:].T, unit)
