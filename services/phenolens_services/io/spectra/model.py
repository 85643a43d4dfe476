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
