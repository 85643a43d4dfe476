"""A visual model made ready to look at spectra."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from phenolens.errors import InputError
from phenolens.vision import Curve, Eye, Receptor, VisualModel, VisualRecord
from phenolens_services.vision.catches import FLOOR, von_kries
from phenolens_services.vision.curves import (
    GRID_NM,
    Floats,
    light_on_grid,
    measured,
    resample,
    uv_share,
)
from phenolens_services.vision.eyes import EYES, sensitivities
from phenolens_services.vision.noise import receptor_noise

MIN_COVERAGE = 0.9
"""The least share of each receptor's sensitivity that data must span."""
_BRIGHTEST_BACKGROUND = 1.5


@dataclass(frozen=True)
class Observer:
    """An eye in a light. Its channels are its receptors, short to long, and then luminance."""

    record: VisualRecord
    sensitivities: Floats
    """Channels x `GRID_NM`, each with a sum of 1."""
    weights: Floats
    """Channels x `GRID_NM`: what reflectance at each wavelength adds to a catch."""
    min_coverage: float = MIN_COVERAGE

    @classmethod
    def of(cls, model: VisualModel) -> Self:
        """Build a model's curves.

        Raises:
            InputError: Its noise is not fully stated, or its light or background does not fit.
        """
        eye = EYES[model.eye] if isinstance(model.eye, str) else model.eye
        stated = {"weber", "cone_ratios", "luminance_weber"}
        eye = eye.model_copy(update=model.model_dump(include=stated, exclude_none=True))
        curves, noise = sensitivities(eye), _noise(eye)
        record = VisualRecord(
            eye=eye,
            illuminant=model.illuminant or "ideal",
            von_kries=model.von_kries,
            background=model.background or "ideal",
            receptors=tuple(receptor.name for receptor in eye.receptors),
            luminance=eye.luminance.name if isinstance(eye.luminance, Receptor) else "luminance",
            noise=noise,
            luminance_noise=eye.luminance_weber or noise[-1],
            sees_uv=bool(uv_share(curves).max() > 1 - MIN_COVERAGE),
            catch_floor=FLOOR,
        )
        observer = cls(record, curves, curves * light_on_grid(model.illuminant, units="photons"))
        if model.illuminant:
            observer._require_signal(model.illuminant, observer.white)
        if not model.von_kries:
            return observer
        # As in pavo, the luminance channel does not adapt.
        adapted = np.append(observer._background_catches(model.background)[:-1], 1)
        weights = von_kries(observer.weights.T, background=adapted).T
        return cls(record, curves, np.asarray(weights, float))

    @property
    def channels(self) -> tuple[str, ...]:
        return self.record.outputs

    @property
    def white(self) -> Floats:
        """Each channel's catch from a perfect white."""
        return self.weights.sum(-1)

    def coverage(self, wavelengths_nm: ArrayLike) -> Floats:
        """Give the share of each channel's sensitivity within some wavelengths' range."""
        return 1 - self.sensitivities @ ~measured(wavelengths_nm)

    def require_coverage(self, wavelengths_nm: ArrayLike, name: str) -> None:
        """Refuse data, which messages call `name`, that leave too much of a receptor out."""
        coverage = self.coverage(wavelengths_nm)
        worst = int(coverage.argmin())
        if coverage[worst] < self.min_coverage:
            low, high = np.min(wavelengths_nm), np.max(wavelengths_nm)
            lacks_uv = self.record.sees_uv and worst == 0 and low > GRID_NM[0]
            raise InputError(
                f"{name}: {low:g} to {high:g} nm covers {max(coverage[worst], 0):.0%} of receptor "
                f"{self.channels[worst]} of {self.record.eye.name}, and {self.min_coverage:.0%} "
                f"is needed. {'An eye that sees UV needs UV data. ' if lacks_uv else ''}"
                "Measure from 300 to 700 nm, or choose another eye."
            )

    def band_weights(self, wavelengths_nm: ArrayLike, name: str = "spectra") -> Floats:
        """Give wavelengths x channels: the matrix that takes spectra, or a cube, to catches."""
        return self.catches(np.eye(np.size(wavelengths_nm)), wavelengths_nm, name)

    def catches(
        self, reflectance: ArrayLike, wavelengths_nm: ArrayLike = GRID_NM, name: str = "spectra"
    ) -> Floats:
        """Give linear catches, ... x channels, of fractions, ... x rising wavelengths.

        Nothing is extrapolated. Sums run over the measured range, and are scaled so that a
        perfect white gives `white` whatever that range is. No floor is applied.
        """
        self.require_coverage(wavelengths_nm, name)
        inside = measured(wavelengths_nm)
        weights = self.weights[:, inside]
        if not weights.any(-1).all():
            raise InputError(f"{name}: the light is dark where this was measured. Check both.")
        sums = resample(reflectance, wavelengths_nm)[..., inside] @ weights.T
        return sums * (self.white / weights.sum(-1))

    def _background_catches(self, background: Curve | None) -> Floats:
        if background is None:
            return self.white
        catches = self.catches(
            np.clip(background.values, 0, None), background.wavelengths_nm, background.name
        )
        self._require_signal(background, catches)
        if np.min(catches / self.white) > _BRIGHTEST_BACKGROUND:
            raise InputError(f"{background.name}: this is brighter than white. Give fractions.")
        return catches

    def _require_signal(self, curve: Curve, catches: Floats) -> None:
        self.require_coverage(curve.wavelengths_nm, curve.name)
        if catches.min() <= FLOOR * catches.max():
            raise InputError(
                f"{curve.name}: it gives receptor {self.channels[catches.argmin()]} of "
                f"{self.record.eye.name} next to no light. Choose another spectrum or eye."
            )


def _noise(eye: Eye) -> tuple[float, ...]:
    count = len(eye.receptors)
    if isinstance(eye.weber, tuple):
        noise = eye.weber
    elif eye.weber and (eye.cone_ratios or count == 1):
        noise = tuple(receptor_noise(eye.cone_ratios or (1,), weber=eye.weber).tolist())
    else:
        noise = ()
    if len(noise) != count:
        raise InputError(
            f"eye {eye.name}: its {count} receptors need a Weber fraction and {count} cone ratios, "
            f"or {count} Weber fractions. Give them as weber and cone_ratios."
        )
    return noise
