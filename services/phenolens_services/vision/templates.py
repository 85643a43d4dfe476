"""Published shapes of visual pigments and of the filters in front of them."""

import numpy as np

from phenolens.vision import Droplet
from phenolens_services.vision.curves import Floats

# An oil droplet's midpoint is a line on its cut-off: slope and intercept for each type.
_MIDPOINTS = {"C": (0.99, 24.38), "Y": (0.9, 70.03), "R": (0.99, 28.65), "P": (0.96, 33.57)}
_BIRD_MEDIA = (8.928e-13, -2.595e-9, 3.006e-6, -0.001736, 0.5013, -55.56)
_BIRD_MEDIA_HALF_NM = 335.0


def pigment(wavelengths_nm: Floats, *, peak_nm: float, beta_band: bool = True) -> Floats:
    """Give the absorbance of an A1 pigment (Govardovskii et al. 2000), with a maximum of 1."""
    x = peak_nm / wavelengths_nm
    a = 0.8795 + 0.0459 * np.exp(-((peak_nm - 300) ** 2) / 11940)
    absorbance = 1 / (
        np.exp(69.7 * (a - x)) + np.exp(28 * (0.922 - x)) + np.exp(-14.9 * (1.104 - x)) + 0.674
    )
    if beta_band:
        centre_nm, width_nm = 189 + 0.315 * peak_nm, 0.195 * peak_nm - 40.5
        absorbance += 0.26 * np.exp(-(((wavelengths_nm - centre_nm) / width_nm) ** 2))
    return absorbance / absorbance.max()


def self_screened(absorbance: Floats, *, optical_density: float) -> Floats:
    """Give the share of light absorbed by a receptor with this density at its pigment's peak."""
    return -np.expm1(-np.log(10) * optical_density * absorbance)


def droplet_transmission(wavelengths_nm: Floats, droplet: Droplet) -> Floats:
    """Give an oil droplet's transmission (Hart and Vorobyev 2005)."""
    slope, intercept = _MIDPOINTS[droplet.type] if droplet.type else (0, droplet.mid_nm or 0)
    gradient = 0.5 / (slope * droplet.cut_nm + intercept - droplet.cut_nm)
    exponent = 1.08 - 2.89 * gradient * (wavelengths_nm - droplet.cut_nm)
    return np.exp(-np.exp(np.minimum(exponent, 50)))


def ocular_transmission(wavelengths_nm: Floats, *, half_nm: float = _BIRD_MEDIA_HALF_NM) -> Floats:
    """Give the average bird's ocular media, moved along so as to pass half at `half_nm`."""
    shifted = wavelengths_nm - (half_nm - _BIRD_MEDIA_HALF_NM)
    return np.log(np.maximum(1, np.polyval(_BIRD_MEDIA, shifted)))
