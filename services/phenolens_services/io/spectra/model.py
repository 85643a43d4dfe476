"""Spectra in memory."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray


@dataclass(frozen=True)
class Spectra:
    """Named curves at the same wavelengths."""

    source: str
    """What messages and records call them."""
    names: tuple[str, ...]
    wavelengths_nm: NDArray[np.float64]
    """Rising."""
    values: NDArray[np.float64]
    """Names x wavelengths, all finite. Reflectance is in fractions."""


@dataclass(frozen=True)
class Sheet:
    """What a file holds, before it is checked."""

    format: str
    names: tuple[str, ...]
    """Empty where the file gives none."""
    wavelengths_nm: NDArray[np.float64]
    values: NDArray[np.float64]
    unit: str | None
    """As the file or its format states it; `%` for percent."""
