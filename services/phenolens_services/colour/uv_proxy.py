"""The UV-colouration criteria for photos, which hold no spectrum to apply them to.

The first criterion is applied as it is. For the other two, the mean UV reflectance and the
reflectance at points across the visible range are estimated from the camera's channels.
"""

from typing import Self

import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel, ConfigDict

from phenolens_services.colour.mapping_regression import regress
from phenolens_services.colour.mapping_terms import Polynomial
from phenolens_services.colour.uv_criteria import meets_criteria, uv_bands
from phenolens_services.io.spectra import Spectra
from phenolens_services.vision.catches import Catches
from phenolens_services.vision.curves import Floats

NAME = "estimated-spectrum"
_VISIBLE_NM = np.arange(400, 701, 20)
_FACTORS = sorted(np.linspace(0.7, 1.1, 41).tolist(), key=lambda factor: abs(factor - 1))
_SAMPLES_TO_TUNE = 200


class UvProxy(BaseModel):
    """The three criteria, on a coarse spectrum estimated from camera channels."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    bands: Polynomial
    """Gives the mean over 300 to 400 nm, then reflectance at every 20 nm from 400 to 700."""
    trough_factor: float
    """Multiplies the lowest band, which is a biased estimate of the true one."""

    @classmethod
    def fit(
        cls, channels: Floats, targets: Floats, u_of_white: Catches, exact: NDArray[np.bool_]
    ) -> Self:
        """Fit samples x `band_targets`, and choose the factor that best gives the exact answers."""
        bands = regress(channels, targets)
        estimate = bands(channels)
        mean_uv, trough = estimate[:, 0], estimate[:, 1:].min(1)

        def agreement(factor: float) -> float:
            return np.mean(meets_criteria(u_of_white, mean_uv, factor * trough) == exact)

        factor = max(_FACTORS, key=agreement) if len(channels) >= _SAMPLES_TO_TUNE else 1
        return cls(bands=bands, trough_factor=factor)

    def __call__(self, channels: Catches, u_of_white: Catches) -> NDArray[np.bool_]:
        """Mark the UV colours in ... x channels, given their u catches."""
        u = u_of_white.reshape(-1)
        marks = np.empty(u.shape, bool)
        for place, bands in self.bands.blocks(channels):
            marks[place] = meets_criteria(u[place], bands[0], self.trough_factor * bands[1:].min(0))
        return marks.reshape(u_of_white.shape)


def band_targets(spectra: Spectra) -> Floats:
    """Give what `UvProxy.bands` is to estimate, for each of some spectra."""
    visible = [np.interp(_VISIBLE_NM, spectra.wavelengths_nm, row) for row in spectra.values]
    return np.column_stack([uv_bands(spectra.values, spectra.wavelengths_nm).mean_uv, visible])
