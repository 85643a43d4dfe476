"""The search for the eye that best breaks a camouflage, which Risbud (2022) proposes."""

from collections.abc import Sequence
from itertools import combinations

import numpy as np
from numpy.typing import NDArray

from phenolens.errors import InputError
from phenolens.hsi import HsiOptions, PeakScan, ScannedEye, ScanOptions
from phenolens.vision import Eye, Receptor, VisualModel
from phenolens_services.hsi.divergence import kl_bits
from phenolens_services.hsi.eyes import BandEye, covered
from phenolens_services.hsi.spectra import Mask, pixel_spectra
from phenolens_services.hsi.viewing import adapt, chromatic_jnd, in_steps
from phenolens_services.hsi.zones import Zones
from phenolens_services.io.cubes import Cube, Values
from phenolens_services.vision.curves import GRID_NM, Floats
from phenolens_services.vision.noise import opponent_axes
from phenolens_services.vision.templates import pigment

PEAKS_NM = (350, 620)
"""The range of the peaks that are tried: about that of known visual pigments."""
MOST_PIXELS = 4000
"""From each half of the target and of the surround."""


def scan_peaks(
    cube: Cube, zones: Zones, scan: ScanOptions, options: HsiOptions, *, calibrated: bool
) -> PeakScan:
    """Score every set of pigments on half of the tiles, and the best set on the other half."""
    peaks = _peaks(cube.wavelengths_nm, scan.step_nm, options.min_coverage)
    if len(peaks) < scan.receptors or min(sample.tiles.max() for sample in zones) < 1:
        raise InputError(
            f"{cube.name}: its bands cover {len(peaks)} of the pigments to scan, and its target "
            f"has {len(zones.target.pixels)} pixels. Give more of each, or a smaller step."
        )
    weights = np.column_stack([_weights(peak, cube, options) for peak in peaks])
    axes = opponent_axes([scan.weber] * scan.receptors)

    def half(parity: int) -> tuple[Values, int]:
        """Give peaks x pixels of log adapted catches, and how many pixels are the target's."""
        own, around = (
            _catches(cube, _thinned(sample.pixels[sample.tiles % 2 == parity], cube), weights)
            for sample in zones
        )
        catches, count = np.hstack([own, around]), own.shape[1]
        white = weights.sum(0) if calibrated else None
        adapt(catches, np.arange(count, catches.shape[1]), white=white, average=options.average)
        return np.log(catches), count

    def score(chosen: Sequence[int], logs: Values, count: int) -> ScannedEye:
        jnd = chromatic_jnd(logs[list(chosen)], axes)
        return ScannedEye(
            peaks_nm=[peaks[index] for index in chosen],
            kl_colour_bits=kl_bits(*np.split(in_steps(jnd), [count]), bins=options.bins),
            target_mean_jnd=float(jnd[:count].mean()),
        )

    searched = half(0)
    eyes = [score(chosen, *searched) for chosen in combinations(range(len(peaks)), scan.receptors)]
    best = max(eyes, key=merit)
    held_out = score([peaks.index(peak) for peak in best.peaks_nm], *half(1))
    return PeakScan(best=best, held_out_bits=held_out.kl_colour_bits, eyes=eyes)


def merit(eye: ScannedEye) -> tuple[bool, float, float]:
    """Rank by divergence, but first the eyes to which the target lies a JND from its background.

    A divergence knows nothing of noise, so alone it can favour pigments that are nearly the same.
    """
    return eye.target_mean_jnd >= 1, eye.kl_colour_bits, eye.target_mean_jnd


def _peaks(wavelengths_nm: Floats, step_nm: int, min_coverage: float) -> list[float]:
    return [
        float(peak)
        for peak in range(PEAKS_NM[0], PEAKS_NM[1] + 1, step_nm)
        if covered(pigment(GRID_NM, peak_nm=peak), wavelengths_nm) >= min_coverage
    ]


def _weights(peak_nm: float, cube: Cube, options: HsiOptions) -> Floats:
    model = VisualModel(
        eye=Eye(receptors=(Receptor(name="r", peak_nm=peak_nm),), weber=1),
        illuminant=options.eyes[0].illuminant if options.eyes else None,
    )
    eye = BandEye.of(model, cube.wavelengths_nm, min_coverage=options.min_coverage, name=cube.name)
    return eye.weights[:, 0]


def _thinned(pixels: NDArray[np.intp], cube: Cube) -> Mask:
    mask = np.zeros(cube.frame, bool)
    random = np.random.default_rng(pixels[:1])
    mask.flat[random.permutation(pixels)[:MOST_PIXELS]] = True
    return mask


def _catches(cube: Cube, mask: Mask, weights: Floats) -> Values:
    used = np.flatnonzero(weights.any(1))
    return weights[used].T.astype(cube.dtype) @ pixel_spectra(cube.bands(used), mask)
