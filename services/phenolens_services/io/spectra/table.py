"""Curves in a table: wavelengths down a column or across the header, with or without names."""

import re
from contextlib import suppress
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from phenolens.errors import InputError
from phenolens.formats.cells import parse_number
from phenolens.formats.tables import Row, Table
from phenolens_services.io.spectra.model import Sheet

_WAVELENGTH_HEADING = re.compile(r"(wl|wave(\s?lengths?)?|lambda|λ|nm)(\W|_|$)", re.IGNORECASE)
# R puts an X before a heading that is a number.
_WAVELENGTH = re.compile(r"(?:x|wl|nm|r)?[ _]?(\d+(?:[.,]\d+)?(?:e\+?\d+)?)\s?(?:nm)?", re.I)
_PERCENT_HEADING = re.compile(r"(^|[^\d\s])\s*%|percent", re.IGNORECASE)  # but not "20% grey"
_NUMBER = re.compile(r"[-+\N{MINUS SIGN}]?[.,]?\d")
_PLAUSIBLE_NM = (100, 5000)
_LEAST_SPAN_NM = 50


def read_sheet(table: Table) -> Sheet:
    """Find the wavelengths and curves of a table. Curves with no heading get empty names."""
    named = [i for i, heading in enumerate(table.columns) if _WAVELENGTH_HEADING.match(heading)]
    column = named[0] if named else 0
    down = _spans_wavelengths([row.cells[column] for row in table.rows] + [table.columns[column]])
    across = _spans_wavelengths(list(table.columns))
    if down and across:
        raise InputError(
            f"{table.name}: both the header and column {column + 1} could be wavelengths. "
            "Give the spectra names that are not numbers."
        )
    if down:
        return _down(table, column)
    if across:
        return _across(table)
    raise InputError(
        f"{table.name}: no wavelengths were found. Put them, in nanometres, in the first column "
        "or across the first row."
    )


def numbers(table: Table, columns: list[int]) -> NDArray[np.float64]:
    """Read rows x columns, with NaN for an empty cell."""
    if table.delimiter != ";":  # where no decimal comma is implied, plain numbers are just that
        with suppress(ValueError):
            values = np.array([row.cells for row in table.rows], object)[:, columns].astype(float)
            if np.isfinite(values).all():
                return values
    return np.array([[table.number(row, column) for column in columns] for row in table.rows])


def _down(table: Table, column: int) -> Sheet:
    units = table.columns
    if _wavelength(table.columns[column]) is not None:
        unnamed = ("",) * len(table.columns)
        table = replace(table, columns=unnamed, rows=(Row(1, table.columns), *table.rows))
    elif not any(map(_NUMBER.match, table.rows[0].cells)):
        units, table = table.rows[0].cells, replace(table, rows=table.rows[1:])
    # An unnamed column before the wavelengths holds the row numbers that R and pandas write.
    curves = [
        i
        for i, heading in enumerate(table.columns)
        if (i > column or (heading and i < column)) and not _holds_remarks(table, i)
    ]
    if repeated := [i for i in curves if _WAVELENGTH_HEADING.fullmatch(table.columns[i])]:
        raise InputError(
            f"{table.name}: column {repeated[0] + 1} holds wavelengths again. Give one column of "
            "wavelengths, or one file for each spectrum."
        )
    table, signed = _without_units(table, curves, "%")
    table, _ = _without_units(table, [column], "nm")
    # No wavelength is in the hundred thousands, so their marks settle what 1.234 means.
    if marks := {mark for row in table.rows for mark in ".," if mark in row.cells[column]}:
        table = replace(table, delimiter=";" if "," in marks else ",")
    values = numbers(table, [column, *curves])
    if np.isnan(values[:, 0]).any():
        row = table.rows[int(np.isnan(values[:, 0]).argmax())]
        raise table.fault(row, column, "the wavelength is missing. Add it, or remove the row.")
    percent = signed or all(_PERCENT_HEADING.search(units[i]) for i in curves)
    names = tuple(table.columns[i] for i in curves)
    return Sheet("table", names, values[:, 0], values[:, 1:].T, "%" if percent else None)


def _across(table: Table) -> Sheet:
    found = {i: nm for i, heading in enumerate(table.columns) if (nm := _wavelength(heading))}
    labels = [i for i in range(min(found)) if table.columns[i]] or range(min(found))
    if stray := [i for i in range(min(found), max(found)) if i not in found]:
        raise InputError(
            f"{table.name}: the heading of column {stray[0] + 1}, {table.columns[stray[0]]!r}, is "
            "not a wavelength. Correct it, or remove the column."
        )
    names = tuple(" ".join(row.cells[i] for i in labels).strip() for row in table.rows)
    table, signed = _without_units(table, list(found), "%")
    values = numbers(table, list(found)) if names else np.empty((0, len(found)))
    return Sheet("table", names, np.array(list(found.values())), values, "%" if signed else None)


def _holds_remarks(table: Table, column: int) -> bool:
    """Tell a column with words and no numbers from a spectrum whose values are all missing."""
    if any(_NUMBER.match(row.cells[column]) for row in table.rows):
        return False
    try:
        numbers(table, [column])
    except InputError:
        return True
    return False


def _without_units(table: Table, columns: list[int], unit: str) -> tuple[Table, bool]:
    """Take a unit off the cells of some columns, if every cell with a value has it."""
    cells = (row.cells[i] for row in table.rows for i in columns)
    if not all(cell.endswith(unit) for cell in cells if _NUMBER.match(cell)):
        return table, False
    chosen = set(columns)
    rows = tuple(
        Row(n, tuple(c.removesuffix(unit).strip() if i in chosen else c for i, c in enumerate(row)))
        for n, row in table.rows
    )
    return replace(table, rows=rows), True


def _wavelength(cell: str) -> float | None:
    with suppress(ValueError):
        if found := _WAVELENGTH.fullmatch(cell):
            return parse_number(found[1])
    return None


def _spans_wavelengths(cells: list[str]) -> bool:
    """Tell whether most cells could be wavelengths, over some span that meets visible light."""
    values = np.array([nm for cell in cells if (nm := _wavelength(cell)) is not None])
    values = values[(values >= _PLAUSIBLE_NM[0]) & (values <= _PLAUSIBLE_NM[1])]
    return bool(
        2 * len(values) > len(cells) and np.ptp(values) >= _LEAST_SPAN_NM and values.min() < 700
    )
