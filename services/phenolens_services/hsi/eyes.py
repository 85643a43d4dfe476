"""What each of a cube's bands adds to each of an eye's catches."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from phenolens.errors import InputError
from phenolens.vision import VisualModel
from phenolens_services.vision.curves import GRID_NM, Floats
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
        weights = observer.band_weights(wavelengths_nm, name)
        coverage = covered(observer.sensitivities, wavelengths_nm)
        if coverage.min() < min_coverage:
            raise InputError(
                f"{name}: with gaps of over {MAX_GAP_NM} nm, its bands cover {coverage.min():.0%} "
                f"of receptor {observer.channels[coverage.argmin()]} of {observer.record.eye.name}"
                f", and {min_coverage:.0%} is needed. Use more bands, or lower `min_coverage`."
            )
        return cls(observer, weights, coverage)

    @property
    def name(self) -> str:
        return self.observer.record.eye.name


def covered(curves: Floats, wavelengths_nm: Floats) -> Floats:
    """Give the share of each curve, ... x `GRID_NM`, that lies on bands or between near ones."""
    bounds = np.concatenate([[-np.inf], wavelengths_nm, [np.inf]])
    above = bounds[bounds.searchsorted(GRID_NM, "left")]
    below = bounds[bounds.searchsorted(GRID_NM, "right") - 1]
    return curves @ (above - below <= MAX_GAP_NM) / curves.sum(-1)
