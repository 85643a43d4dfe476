"""What each of a cube's bands adds to each of an eye's catches."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from phenolens.errors import InputError
from phenolens.vision import VisualModel
from phenolens_services.vision.curves import GRID_NM, UV_LIMIT_NM, Floats
from phenolens_services.vision.observer import Observer

MAX_GAP_NM = 50
"""Bands further apart are still joined by a line, but what lies between counts as not covered."""


@dataclass(frozen=True)
class BandEye:
    """An eye, for the bands of one camera."""

    observer: Observer
    weights: Floats
    """Bands x channels. Bands are joined by lines, so each counts for the width it stands for."""
    coverage: Floats
    """The share of each channel's sensitivity that the bands span."""

    @classmethod
    def of(
        cls, model: VisualModel, wavelengths_nm: Floats, *, min_coverage: float, name: str = "cube"
    ) -> Self:
        """Fit an eye to rising wavelengths, of a cube that messages call `name`.

        Raises:
            InputError: They cover too little of a receptor.
        """
        observer = replace(Observer.of(model), min_coverage=min_coverage)
        coverage = covered(observer.sensitivities, wavelengths_nm)
        if coverage.min() < min_coverage:
            worst = coverage.argmin()
            low, high = wavelengths_nm[[0, -1]]
            gaps = np.diff(wavelengths_nm).max() > MAX_GAP_NM
            lacks_uv = GRID_NM[observer.sensitivities[worst].argmax()] < min(UV_LIMIT_NM, low)
            remedy = "A UV eye needs UV data" if lacks_uv else "Lower `min_coverage`"
            raise InputError(
                f"{name}: its bands, {low:g} to {high:g} nm"
                f"{f' with gaps of over {MAX_GAP_NM} nm' if gaps else ''}, cover "
                f"{coverage[worst]:.0%} of receptor {observer.channels[worst]} of "
                f"{observer.record.eye.name}, and {min_coverage:.0%} is needed. "
                f"{remedy}, or else choose another eye or none."
            )
        return cls(observer, observer.band_weights(wavelengths_nm, name), coverage)

    @property
    def name(self) -> str:
        return self.observer.record.eye.name


def covered(curves: Floats, wavelengths_nm: Floats) -> Floats:
    """Give the share of each curve, ... x `GRID_NM`, that lies on bands or between near ones."""
    bounds = np.concatenate([[-np.inf], wavelengths_nm, [np.inf]])
    above = bounds[bounds.searchsorted(GRID_NM, "left")]
    below = bounds[bounds.searchsorted(GRID_NM, "right") - 1]
    return curves @ (above - below <= MAX_GAP_NM) / curves.sum(-1)
