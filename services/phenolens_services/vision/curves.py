"""The wavelengths that visual models work on, and how other samplings are brought to them."""

import numpy as np
import scipy
from numpy.typing import ArrayLike, NDArray

from phenolens.vision import Curve, Illuminant, LightUnits

Floats = NDArray[np.float64]

GRID_NM = np.arange(300.0, 701.0)
GRID_NM.flags.writeable = False
UV_LIMIT_NM = 400
_UNCHANGED_NM = 500  # converting a light's units leaves its value here as it was


def measured(wavelengths_nm: ArrayLike) -> NDArray[np.bool_]:
    """Mark the points of `GRID_NM` that lie within some wavelengths' range."""
    return (np.min(wavelengths_nm) <= GRID_NM) & (np.max(wavelengths_nm) >= GRID_NM)


def resample(values: ArrayLike, wavelengths_nm: ArrayLike) -> Floats:
    """Interpolate ... x rising wavelengths linearly to `GRID_NM`, with NaN outside their range."""
    lines = scipy.interpolate.make_interp_spline(wavelengths_nm, values, k=1, axis=-1)
    return np.where(measured(wavelengths_nm), lines(GRID_NM), np.nan)


def on_grid(curve: Curve) -> Floats:
    """Give a curve on `GRID_NM`, with zero where it is negative or was not measured."""
    return np.interp(GRID_NM, curve.wavelengths_nm, curve.values, left=0, right=0).clip(0)


def light_on_grid(illuminant: Illuminant | None, *, units: LightUnits) -> Floats:
    """Give a light on `GRID_NM` in either units. None is the ideal light, flat in photons."""
    values = on_grid(illuminant) if illuminant else np.ones_like(GRID_NM)
    if units == (illuminant.units if illuminant else "photons"):
        return values
    photons_per_energy = GRID_NM / _UNCHANGED_NM
    return values * photons_per_energy if units == "photons" else values / photons_per_energy


def uv_share(curves: Floats) -> Floats:
    """Give the share of each curve, ... x `GRID_NM`, that lies below 400 nm."""
    return curves[..., GRID_NM < UV_LIMIT_NM].sum(-1) / curves.sum(-1)
