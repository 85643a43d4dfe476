"""ENVI: a text header, and a file of bare values."""

import io
import math
import re
from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from typing import TypeVar

import numpy as np

from phenolens.errors import InputError, LimitError
from phenolens.hsi import CubeOptions
from phenolens_services.io.cubes.files import File, name_of, opened, suffix_of
from phenolens_services.io.cubes.raw import Layout, Raw
from phenolens_services.io.cubes.stored import Stored
from phenolens_services.io.cubes.wavelengths import in_names, in_nanometres

T = TypeVar("T")

MAX_HEADER_BYTES = 1024**2
DATA_TYPES = {
    "1": "u1", "2": "i2", "3": "i4", "4": "f4", "5": "f8",
    "12": "u2", "13": "u4", "14": "i8", "15": "u8",
}  # fmt: skip
INTERLEAVES = {"bsq": "brc", "bil": "rbc", "bip": "rcb"}
_BYTE_ORDERS = {"0": "<", "1": ">"}


@dataclass(frozen=True)
class Header:
    """A header's fields, by keys in lower case."""

    name: str
    fields: dict[str, str]

    def layout(self) -> Layout:
        """Give the shape and type of the data. With no byte order, it is little-endian."""
        axes = self._choice("interleave", INTERLEAVES)
        order = self._choice("byte order", _BYTE_ORDERS, default="0")
        sizes = {"b": self.count("bands"), "r": self.count("lines"), "c": self.count("samples")}
        dtype = np.dtype(order + self._choice("data type", DATA_TYPES))
        layout = Layout(axes, tuple(sizes[axis] for axis in axes), dtype)
        layout.check(self.name)
        return layout

    def wavelengths_nm(self) -> tuple[float, ...]:
        """Give the wavelengths, or none if the header has none."""
        if listed := self.per_band("wavelength"):
            return in_nanometres(listed, self.fields.get("wavelength units", ""), self.name)
        return in_names(self.fields.get("band names", "").split(","))

    def count(self, key: str, default: str | None = None) -> int:
        text = self._text(key, default)
        if not re.fullmatch(r"[0-9]{1,15}", text):
            raise self._fault(key, f"is {text[:40]!r}, and not a whole number")
        return int(text)

    def number(self, key: str) -> float | None:
        return next(iter(self._numbers(key)), None)

    def per_band(self, key: str) -> list[float]:
        values, bands = self._numbers(key), self.count("bands")
        if values and len(values) != bands:
            raise self._fault(key, f"lists {len(values)} values for {bands} bands")
        return values

    def _numbers(self, key: str) -> list[float]:
        try:
            return [float(word) for word in self.fields.get(key, "").replace(",", " ").split()]
        except ValueError as error:
            raise self._fault(key, f"is not numbers ({str(error)[:80]})") from None

    def _choice(self, key: str, choices: dict[str, T], default: str | None = None) -> T:
        text = self._text(key, default)
        if text.lower() not in choices:
            raise self._fault(key, f"is {text[:40]!r}, and not one of {', '.join(choices)}")
        return choices[text.lower()]

    def _text(self, key: str, default: str | None) -> str:
        if (text := self.fields.get(key) or default) is None:
            raise self._fault(key, "is missing")
        return text

    def _fault(self, key: str, fault: str) -> InputError:
        return InputError(f"{self.name}: `{key}` {fault}. Correct the header.")


def parse_header(content: bytes, name: str) -> Header:
    """Read a header's fields, passing over comments and lines that are not fields."""
    if len(content) > MAX_HEADER_BYTES:
        raise LimitError(f"{name}: a header has at most 1 MiB. Check that this is the header.")
    text = content.decode("utf-8-sig", errors="replace")
    if not text.lstrip().upper().startswith("ENVI"):
        kind = "an ESRI header, and not ENVI" if "NROWS" in text.upper() else "not an ENVI header"
        raise InputError(
            f"{name}: this is {kind}, which begins with the word ENVI in UTF-8 text. "
            "Export the cube as ENVI."
        )
    fields = {}
    lines = (line.strip() for line in text.splitlines() if not line.lstrip().startswith(";"))
    for line in lines:
        key, equals, value = map(str.strip, line.partition("="))
        if value.startswith("{"):
            parts = [value[1:]]
            while "}" not in parts[-1]:
                if (more := next(lines, None)) is None:
                    raise InputError(f"{name}: the {{ of `{key[:40]}` is never closed. Add its }}.")
                parts.append(more)
            value = " ".join(parts).rpartition("}")[0].strip()
        if equals:
            fields[" ".join(key.lower().split())] = value
    return Header(name, fields)


def read(files: Sequence[File], options: CubeOptions, stack: ExitStack) -> Stored:
    """Open a header and its data, given in either order."""
    first, *rest = sorted(files, key=lambda file: suffix_of(file) != ".hdr")
    with opened(first) as stream:
        header = parse_header(stream.read(MAX_HEADER_BYTES + 1), name_of(first))
    layout, offset = header.layout(), header.count("header offset", default="0")
    wavelengths_nm = () if options.wavelengths_nm else header.wavelengths_nm()
    if len(rest) != 1:
        lacking = "" if wavelengths_nm or options.wavelengths_nm else " It has no wavelengths."
        raise InputError(
            f"{header.name}: this header needs one data file, of {offset + layout.nbytes:,} bytes, "
            f"and has {len(rest)}.{lacking} Keep both under one name, and give the data file."
        )
    data = stack.enter_context(opened(rest[0]))
    if (size := data.seek(0, io.SEEK_END)) != offset + layout.nbytes:
        bands, rows, columns = layout.shape
        raise InputError(
            f"{name_of(rest[0])}: it has {size:,} bytes, but {header.name} describes "
            f"{offset + layout.nbytes:,} ({rows} lines x {columns} samples x {bands} bands x "
            f"{layout.dtype.itemsize} bytes, after {offset}). Copy it again, or correct the header."
        )
    scale = header.number("reflectance scale factor")
    return Stored(
        "ENVI",
        Raw(name_of(rest[0]), data, layout, offset),
        wavelengths_nm,
        bad_bands=tuple(band for band, good in enumerate(header.per_band("bbl")) if not good),
        scale=scale if scale and 0 < scale < math.inf else None,
        no_data=header.number("data ignore value"),
    )
