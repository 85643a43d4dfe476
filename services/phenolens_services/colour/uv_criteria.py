"""What counts as UV colouration: the criteria of He et al. (2021), after Gomez and Théry (2007)."""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from phenolens_services.vision.catches import Catches
from phenolens_services.vision.curves import GRID_NM, UV_LIMIT_NM, Floats, measured, resample

MIN_U_OF_WHITE = 0.05
MIN_UV_REFLECTANCE = 0.03
_SLACK_NM = 5  # an instrument's first and last samples seldom fall on round numbers
_ROUNDING = 1e-9  # a flat spectrum's mean must not exceed its minimum by an error in summing


class UvBands(NamedTuple):
    """What the second and third criteria ask of a spectrum, in fractions."""

    mean_uv: Floats
    """Over 300 to 400 nm."""
    min_visible: Floats
    """Over 400 to 700 nm."""


def spans_criteria(wavelengths_nm: ArrayLike) -> bool:
    """Tell whether some wavelengths reach within 5 nm of both 300 and 700 nm."""
    return bool(measured(wavelengths_nm)[_SLACK_NM:-_SLACK_NM].all())


def uv_bands(reflectance: ArrayLike, wavelengths_nm: ArrayLike = GRID_NM) -> UvBands:
    """Summarise spectra, ... x wavelengths, at 1 nm and without smoothing."""
    values = resample(reflectance, wavelengths_nm)
    return UvBands(
        np.nanmean(values[..., GRID_NM <= UV_LIMIT_NM], axis=-1),
        np.nanmin(values[..., GRID_NM >= UV_LIMIT_NM], axis=-1),
    )


def meets_criteria(
    u_of_white: Catches, mean_uv: Catches, min_visible: Catches
) -> NDArray[np.bool_]:
    """Apply all three criteria, given the u cone's catch as a share of a perfect white's."""
    return (
        (u_of_white > MIN_U_OF_WHITE + _ROUNDING)
        & (mean_uv > MIN_UV_REFLECTANCE + _ROUNDING)
        & (mean_uv > min_visible + _ROUNDING)
    )
