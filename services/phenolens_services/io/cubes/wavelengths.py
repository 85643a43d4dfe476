"""Wavelengths as files state them."""

import re
from collections.abc import Iterable, Sequence

from phenolens.errors import InputError

REMEDY = "Give the wavelengths in nanometres, as `--wavelengths` or `wavelengths_nm`."
_NANOMETRES = {"nm": 1, "nanometer": 1, "um": 1000, "μm": 1000, "micrometer": 1000, "micron": 1000}
_UNSTATED = ("", "unknown", "<unspecified>")
_IN_NAME = re.compile(r"(?<!\d)(\d{3,5}(?:\.\d+)?)[ _-]?(?:nm|nanometers)(?![a-z])", re.IGNORECASE)


def in_nanometres(values: Iterable[float], units: str, name: str) -> tuple[float, ...]:
    """Convert wavelengths. With no units, only numbers that could be nothing else are taken."""
    values = tuple(values)
    unit = units.casefold().replace("metre", "meter").removesuffix("s")
    if not values or (unit in _UNSTATED and all(200 <= value <= 3000 for value in values)):
        return values
    if unit not in _NANOMETRES:
        stated = "have no units" if unit in _UNSTATED else f"are in {units[:40]!r}"
        raise InputError(
            f"{name}: its wavelengths, {values[0]:g} to {values[-1]:g}, {stated}. {REMEDY}"
        )
    return tuple(round(value * _NANOMETRES[unit], 9) for value in values)


def in_names(names: Sequence[str]) -> tuple[float, ...]:
    """Give the wavelength in each name, such as `fish_405nm.tif`; or none, if one lacks it."""
    found = [_IN_NAME.findall(name) for name in names]
    return tuple(float(numbers[-1]) for numbers in found) if all(found) else ()
