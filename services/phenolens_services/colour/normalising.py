"""From a photo's values to reflectance, by a curve through its standards in each channel."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.polynomial import polynomial
from numpy.typing import NDArray

from phenolens.calibration import Encoding
from phenolens_services.colour.standards import Readings

Floats = NDArray[np.floating[Any]]

_GAMMA = 2.2
_FEWEST_TO_LINEARISE = 4
_DARK = 0.1
_ZERO_RANGE = (-0.12, 0.03)  # the reflectance of no signal: flare makes it a little negative
_LEAST_BEND = 1.4  # the exponent, in highlights, of any curve that is used to encode photos
_SURELY_LINEAR = 0.4  # of the tolerance


class UncalibratedError(Exception):
    """Why a photo gives no calibrated colour. It flags the photo, and never leaves an operation."""


@dataclass(frozen=True)
class Curves:
    """A polynomial for each channel: of reflectance, or if `linearised`, of its 2.2th root."""

    encoding: Encoding
    coefficients: Floats
    """Degree + 1 x channels."""

    def __call__(self, shares: Floats) -> Floats:
        """Give the reflectance of N x channels values."""
        fitted = polynomial.polyval(shares, self.coefficients, tensor=False)
        return fitted.clip(0) ** _GAMMA if self.encoding == "linearised" else fitted


def fit_curves(readings: Readings, stated: Floats, *, raw: bool) -> tuple[Curves, list[str | None]]:
    """Fit the sound standards to their reflectances, in fractions, and give each one's fault.

    One standard that disagrees with the others is left out, if enough remain to be sure of it.
    """
    faults = list(readings.faults)
    sound = np.array([fault is None for fault in faults])
    if lack := _lack(stated[sound], len(stated), raw=raw):
        dropped = describe_faults(stated, faults)
        raise UncalibratedError(f"{lack} ({dropped})" if dropped else lack)
    curves, misfit = _fit(readings.means[sound], stated[sound], raw=raw)
    if misfit <= 1:
        return curves, faults

    retries = {}
    for index in np.flatnonzero(sound):
        rest = sound & (np.arange(len(sound)) != index)
        if len(np.unique(stated[rest])) >= (3 if raw else _FEWEST_TO_LINEARISE) and not _lack(
            stated[rest], len(stated), raw=raw
        ):
            retries[index] = _fit(readings.means[rest], stated[rest], raw=raw)
    fitting = [index for index, (_, misfit) in retries.items() if misfit <= 1]
    if not fitting:
        order = np.argsort(stated[sound], kind="stable")
        falls = np.diff(readings.means[sound][order], axis=0) < 0
        misordered = falls[np.diff(stated[sound][order]) > 0].any()
        raise UncalibratedError(
            f"the standards {'are out of order' if misordered else 'do not fit their reflectances'}"
            ". Check the study's values, and for shadows"
        )
    odd = min(fitting, key=lambda index: retries[index][1])
    faults[odd] = "out of line with the others"
    return retries[odd][0], faults


def describe_faults(stated: Floats, faults: list[str | None]) -> str:
    """List the standards that were left out."""
    pairs = zip(stated, faults, strict=True)
    return ", ".join(f"{100 * value:g}% {fault}" for value, fault in pairs if fault)


def _lack(sound: Floats, stated: int, *, raw: bool) -> str | None:
    """Say why these standards are too few, if they are."""
    if len(sound) < min(stated, 2) or sound.max() < _DARK:
        return "too few standards can be used"
    if not raw and (len(np.unique(sound)) < 3 or sound.min() > _DARK):
        return "a file that is not RAW needs at least three sound standards, one of them dark"
    return None


def _fit(means: Floats, stated: Floats, *, raw: bool) -> tuple[Curves, float]:
    """Give the curves, and their worst residual as a share of what is tolerated."""
    # Light varies across a scene, so errors grow with reflectance.
    tolerance = 0.012 + 0.07 * stated

    def misfit(curves: Curves) -> float:
        return float(np.max(np.abs(curves(means) - stated[:, None]) / tolerance[:, None]))

    # Standards that are all alike cannot place an offset, which a RAW file hardly needs.
    terms = [0, 1] if stated.min() < stated.max() / 2 else [1]
    line = Curves("raw" if raw else "linear", _solve(means, stated, terms, 1 / tolerance))
    zero = line.coefficients[0]
    plausible = ((_ZERO_RANGE[0] < zero) & (zero < _ZERO_RANGE[1])).all()
    if raw or (plausible and misfit(line) < _SURELY_LINEAR):
        return line, misfit(line) if plausible else np.inf

    levels = len(np.unique(stated))
    if levels < _FEWEST_TO_LINEARISE:
        raise UncalibratedError(
            f"the file is not linear, and linearising it needs {_FEWEST_TO_LINEARISE} sound "
            f"standards, not {levels}. Use the RAW file"
        )
    terms = list(range(min(levels - 1, 4)))
    curve = Curves("linearised", _solve(means, stated ** (1 / _GAMMA), terms, None))
    return curve, misfit(curve) if _could_encode(curve, means.max(axis=0)) else np.inf


def _solve(means: Floats, targets: Floats, terms: list[int], weights: Floats | None) -> Floats:
    # With full=True, a channel with no signal gives a bad fit and not a warning.
    fits = [polynomial.polyfit(x, targets, terms, w=weights, full=True)[0] for x in means.T]
    return np.column_stack(fits)


def _could_encode(curves: Curves, brightest: Floats) -> bool:
    """Say whether the curves rise, and bend as a camera's do. Wrong reflectances can fit others."""
    reflectance = curves(np.linspace(0, 1, 33)[:, None] * brightest)
    bends = reflectance[-1] >= 2**_LEAST_BEND * reflectance[16]
    return bool((np.diff(reflectance, axis=0) >= -1e-4).all() and bends.all())
