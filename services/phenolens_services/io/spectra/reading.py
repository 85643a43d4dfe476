"""From a file's bytes to checked curves, whatever its layout."""

import re
from collections import Counter
from pathlib import PureWindowsPath

import numpy as np

from phenolens.contract import Upload
from phenolens.errors import InputError, LimitError
from phenolens.formats.tables import parse_table
from phenolens_services.io.spectra.instruments import read_export
from phenolens_services.io.spectra.model import Sheet, Spectra
from phenolens_services.io.spectra.table import read_sheet

MAX_BYTES = 64 * 1024**2
MAX_VALUES = 5_000_000
MAX_LINES = 100_000
RANGE_NM = (300, 700)
_LARGEST_VALUE = 1e30


def read_curves(upload: Upload) -> Spectra:
    """Read curves of any kind, on the file's own scale, and only as far as 300 to 700 nm needs.

    Raises:
        InputError: The file is not a table of curves or a spectrometer's text export.
        LimitError: It is over `MAX_BYTES`, `MAX_LINES` or `MAX_VALUES`.
    """
    return checked(parse(upload), upload.name)


def parse(upload: Upload) -> Sheet:
    """Read a file as it stands."""
    content = upload.content
    if (
        len(content) > MAX_BYTES
        or max(map(content.count, (b"\n", b"\r"))) > MAX_LINES
        or max(map(content.count, (b",", b";", b"\t", b"|"))) > MAX_VALUES
    ):
        raise LimitError(
            f"{upload.name}: a file of spectra has at most {MAX_BYTES >> 20} MiB, {MAX_LINES:,} "
            f"lines and {MAX_VALUES:,} values. Split it."
        )
    # An export's preamble is in the encoding of the instrument's computer, and is not used.
    text = content.decode("utf-8-sig", errors="replace")
    if sheet := read_export(text, upload.name):
        return sheet
    if "\N{REPLACEMENT CHARACTER}" in text or "\0" in text:
        raise InputError(
            f'{upload.name}: this is not UTF-8 text. Save it so (in Excel, as "CSV UTF-8"), or '
            "export it as text from the spectrometer's software."
        )
    table = parse_table(text, upload.name)
    if len(table.columns) == 1:  # spaces set the cells apart
        table = parse_table(re.sub(r"(?<=\S) +", "\t", text), upload.name)
    if len(table.rows) * len(table.columns) > 2 * MAX_VALUES:
        raise LimitError(f"{upload.name}: the table is too large, and mostly empty. Split it.")
    return read_sheet(table)


def checked(sheet: Sheet, source: str) -> Spectra:
    """Sort and trim a file's curves and name them all, refusing gaps and repeats."""
    kept = [i for i, name in enumerate(sheet.names) if name or np.isfinite(sheet.values[i]).any()]
    names, values = _names([sheet.names[i] for i in kept], source), sheet.values[kept]
    rows = np.flatnonzero(~np.isnan(values).all(0) & ~np.isnan(sheet.wavelengths_nm))
    rows = rows[np.argsort(sheet.wavelengths_nm[rows], kind="stable")]
    rising = sheet.wavelengths_nm[rows]
    low = rising[rising <= RANGE_NM[0]].max(initial=-np.inf)
    high = rising[rising >= RANGE_NM[1]].min(initial=np.inf)
    rows = rows[(rising >= low) & (rising <= high)]
    wavelengths, values = sheet.wavelengths_nm[rows], values[:, rows]
    if len(wavelengths) < 2:
        raise InputError(f"{source}: it has no values from 300 to 700 nm. Check its columns.")
    if not np.diff(wavelengths).all():
        raise InputError(
            f"{source}: {wavelengths[np.diff(wavelengths).argmin()]:g} nm occurs twice. Give each "
            "wavelength once, and each spectrum a column of its own."
        )
    if (faults := np.argwhere(~(np.abs(values) < _LARGEST_VALUE))).size:
        curve, place = faults[0]
        raise InputError(
            f"{source}: {names[curve]} has no usable value at {wavelengths[place]:g} nm. Fill it "
            "in, or put spectra with different wavelengths in files of their own."
        )
    name, count = Counter(names).most_common(1)[0]
    if count > 1:
        raise InputError(f"{source}: {count} spectra are called {name!r}. Rename them.")
    return Spectra(source, names, wavelengths, values)


def file_name(source: str) -> str:
    """Give a file's name without its folders, for records that must not depend on where it lay."""
    return PureWindowsPath(source).name or source  # which takes either separator


def stem(source: str) -> str:
    """Give a file's name without its folders or extension."""
    return PureWindowsPath(source).stem or source


def _names(given: list[str], source: str) -> tuple[str, ...]:
    if len(given) == 1:
        return (given[0] or stem(source),)
    return tuple(name or f"{stem(source)}_{number}" for number, name in enumerate(given, 1))
