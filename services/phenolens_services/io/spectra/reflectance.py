"""Reflectance spectra as fractions, whether a file holds those or percent."""

from dataclasses import replace
from itertools import compress
from typing import Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from phenolens.contract import Upload
from phenolens.errors import InputError, listing
from phenolens.vision import ReflectanceUnits, SpectraFile
from phenolens_services.io.spectra.model import Sheet, Spectra
from phenolens_services.io.spectra.reading import checked, parse

MAX_STEP_NM = 25
_BRIGHTEST = 1.2  # a matt surface is no brighter, even against a worn white standard
_SURELY_PERCENT = 3
_NOT_REFLECTANCE = 10
_NAMES_SHOWN = 3


class Reflectance(NamedTuple):
    """A file's spectra in fractions, how it was read, and any doubts about that."""

    spectra: Spectra
    file: SpectraFile
    flags: tuple[str, ...]


def read_reflectance(upload: Upload, units: ReflectanceUnits | None = None) -> Reflectance:
    """Read reflectance, in the units that the file states, or else `units`, or else its values'.

    A spectrum's level is the value that nine tenths of it lie below. A file's values show it to be
    in percent if a level is over 3, and suggest fractions if none is over 1.2. The second is
    flagged, since very dark spectra in percent look the same, and anything between is refused.
    """
    sheet = parse(upload)
    spectra = checked(sheet, upload.name)
    steps = np.diff(spectra.wavelengths_nm)
    if steps.max() > MAX_STEP_NM:
        raise InputError(
            f"{upload.name}: nothing was measured for {steps.max():g} nm after "
            f"{spectra.wavelengths_nm[steps.argmax()]:g} nm. Give steps up to {MAX_STEP_NM} nm."
        )
    levels = np.quantile(spectra.values, 0.9, axis=1)
    chosen, origin = _units(sheet, upload.name, units, levels.max())
    scale = 100 if chosen == "percent" else 1
    if np.median(levels) / scale > _NOT_REFLECTANCE:
        raise InputError(
            f"{upload.name}: values near {np.median(levels):.0f} cannot be reflectance as a "
            f"{chosen}. Correct the units, or export reflectance in place of counts."
        )
    flags = []
    if chosen == "fraction" and origin == "values":
        flags.append("read as fractions, since values are at most about 1; state the units")
    if units and units != chosen:
        flags.append("read as percent, as the file states, whatever the option")
    if chosen == "percent" and units != "percent" and (dark := levels <= _BRIGHTEST).any():
        flags.append(f"{_some(spectra, dark)}: read as percent, but as low as fractions would be")
    if (bright := levels / scale > _BRIGHTEST).any():
        flags.append(f"{_some(spectra, bright)}: brighter than white; check the units and standard")
    file = SpectraFile(
        name=upload.name,
        sha256=upload.sha256,
        format=sheet.format,
        spectra=len(spectra.names),
        units=chosen,
        units_from=origin,
    )
    fractions = replace(spectra, values=spectra.values / scale)
    return Reflectance(fractions, file, tuple(f"{upload.name}: {flag}" for flag in flags))


def _units(
    sheet: Sheet, name: str, given: ReflectanceUnits | None, level: float
) -> tuple[ReflectanceUnits, Literal["file", "option", "values"]]:
    if sheet.unit == "%":
        return "percent", "file"
    if sheet.unit is not None:
        raise InputError(f"{name}: its values are in {sheet.unit!r}. Export reflectance, in %.")
    if given:
        return given, "option"
    if level > _SURELY_PERCENT:
        return "percent", "values"
    if level <= _BRIGHTEST and sheet.format == "table":  # no instrument exports fractions
        return "fraction", "values"
    raise InputError(
        f"{name}: values up to about {level:.2g} could be percent or fractions. "
        "State the units: percent or fraction."
    )


def _some(spectra: Spectra, chosen: NDArray[np.bool_]) -> str:
    return listing(compress(spectra.names, chosen), _NAMES_SHOWN)
