"""Sub-band entropy (Rosenholtz, Li and Nakano 2007), on a steerable pyramid."""

import math
from collections.abc import Iterator

import numpy as np
import scipy
from numpy.typing import NDArray

from phenolens_services.camouflage.lab import Plane

_SCALES, _ORIENTATIONS = 3, 4
_CHANNEL_WEIGHTS = np.array([1, 0.0625, 0.0625])
_LEAST_CHROMA = 0.008
_ROUNDING = 1e-5  # of a channel's greatest value


def subband_entropy(lab: Plane) -> float:
    """Give the mean entropy of a `clutter_lab` image's bands, in nats. A flat image has 0."""
    return float(np.average(band_entropies(lab).mean(axis=1), weights=_CHANNEL_WEIGHTS))


def band_entropies(lab: Plane) -> NDArray[np.float64]:
    """Give 3 x 13 entropies: four orientations at each scale from the finest, then the rest."""
    entropies = np.zeros((len(lab), _SCALES * _ORIENTATIONS + 1))
    varied = [0, *(index for index in (1, 2) if np.ptp(lab[index]) >= _LEAST_CHROMA)]
    planes = lab[varied]
    floors = _ROUNDING * np.abs(planes).max(axis=(1, 2))
    planes -= planes.mean(axis=(1, 2), keepdims=True)
    for number, bands in enumerate(_steerable_bands(planes)):
        entropies[varied, number] = list(map(_entropy, bands, floors))
    return entropies


def _steerable_bands(planes: Plane) -> Iterator[Plane]:
    """Yield the oriented bands and then the low-pass one (Simoncelli and Freeman 1995).

    Their gains are left out, since the entropy's bins follow each band's range.
    """
    shape = planes.shape[1:]
    spectra = scipy.fft.rfft2(planes, norm="forward")
    down = 2 * scipy.fft.fftfreq(shape[0]).astype(np.float32)[:, None]
    across = 2 * scipy.fft.rfftfreq(shape[1]).astype(np.float32)
    for scale in range(_SCALES + 1):
        radius = np.maximum(np.hypot(across, down), np.float32(1e-9))
        octaves = np.log2(radius) + scale
        spectra *= -np.sin(np.float32(np.pi / 2) * octaves.clip(-1, 0))
        if scale == _SCALES:
            break
        ring = np.cos(np.float32(np.pi / 2) * (octaves + 1).clip(-1, 0)).clip(min=0) / radius**3
        for turn in range(_ORIENTATIONS):
            angle = math.pi * turn / _ORIENTATIONS
            along = across * math.cos(angle) + down * math.sin(angle)
            band = spectra * (1j * (ring * along * along * along))
            yield scipy.fft.irfft2(band, shape, norm="forward", overwrite_x=True)
        shape = (shape[0] + 1) // 2, (shape[1] + 1) // 2
        rows, columns = np.r_[: (shape[0] + 1) // 2, -(shape[0] // 2) : 0], shape[1] // 2 + 1
        spectra, down, across = spectra[:, rows, :columns], down[rows], across[:columns]
    yield scipy.fft.irfft2(spectra, shape, norm="forward")


def _entropy(band: Plane, floor: float) -> float:
    """Bin n values between √n edges. The last edge holds the maximum alone."""
    low, high = band.min(), band.max()
    if high - low <= floor:
        return 0
    bins = (band - low) / (high - low) * (math.ceil(math.sqrt(band.size)) - 1)
    counts = np.bincount(bins.astype(np.intp).ravel())
    shares = counts[counts > 0] / band.size
    return float(-shares @ np.log(shares))
