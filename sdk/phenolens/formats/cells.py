"""Single values in text files: text that survives a spreadsheet, and numbers in any locale."""

import math
import re

_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")
_MISSING = {"", "na", "n/a", "#n/a", "nan", "null", "none"}
_PLAIN = re.compile(r"[+-]?(\d+[.,]?\d*|[.,]\d+)(e[+-]?\d+)?", re.IGNORECASE)
_GROUPED = re.compile(
    r"[+-]?[1-9]\d{0,2}([.,'\N{RIGHT SINGLE QUOTATION MARK}\s])\d{3}(\1\d{3})*((?!\1)[.,]\d*)?"
)
_LONGEST_NUMBER = 400


def protect_path(path: str) -> str:
    """Put `./` before a relative path that would be read as a formula. It still opens the file."""
    return f"./{path}" if path.startswith(_FORMULA_STARTS) else path


def protect_text(text: str) -> str:
    """Put an apostrophe before text that would be read as a formula."""
    return f"'{text}" if text.lstrip("'").startswith(_FORMULA_STARTS) else text


def unprotect(cell: str) -> str:
    """Undo `protect_path` or `protect_text`."""
    for prefix, protect in (("./", protect_path), ("'", protect_text)):
        if cell.startswith(prefix) and protect(original := cell.removeprefix(prefix)) == cell:
            return original
    return cell


def is_missing(text: str) -> bool:
    """Tell an empty cell, `NA` and the like."""
    return text.casefold() in _MISSING


def parse_number(text: str) -> float:
    """Read a finite number, or NaN for an empty cell, `NA` and the like.

    A lone point or comma is the decimal mark: see `could_be_thousands`.

    Raises:
        ValueError: The text is not a number.
    """
    digits = text.strip().replace("\N{MINUS SIGN}", "-")
    if is_missing(digits):
        return math.nan
    if len(digits) <= _LONGEST_NUMBER:
        if not _PLAIN.fullmatch(digits) and (grouped := _GROUPED.fullmatch(digits)):
            digits = digits.replace(grouped[1], "")
        if _PLAIN.fullmatch(digits) and math.isfinite(value := float(digits.replace(",", "."))):
            return value
    raise ValueError(f"{text[:40]!r} is not a number")


def could_be_thousands(text: str) -> bool:
    """Tell numbers such as 1,234 and 1.234, whose value depends on the locale."""
    return bool(_GROUPED.fullmatch(text) and _PLAIN.fullmatch(text))


def decimal_mark(text: str) -> str | None:
    """Give the point or comma that a number shows to be its decimal mark, if it shows one."""
    found = re.fullmatch(r"[+-]?(?:\d{1,3}([.,])\d{3}|\d*)(?!\1)([.,])\d+", text)
    return found[2] if found and not could_be_thousands(text) else None


def parse_pair(line: str) -> tuple[float, float]:
    """Read x and y, set apart by spaces, a semicolon or a comma.

    Raises:
        ValueError: The line is not two numbers.
    """
    fields = [field.rstrip(",") for field in re.findall(r'[^\s;"]+', line) if field != ","]
    if len(fields) == 1:
        fields = fields[0].split(",")
    if len(fields) != 2:
        raise ValueError(f"{line[:40]!r} is not an x and a y")
    return parse_number(fields[0]), parse_number(fields[1])


def format_number(value: float) -> str:
    """Write a number to ten significant digits, and NaN as an empty cell."""
    return "" if math.isnan(value) else f"{value:.10g}"
