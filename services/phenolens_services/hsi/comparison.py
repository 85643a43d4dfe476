"""How eyes compare over a set of cubes."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import combinations
from typing import NamedTuple

import numpy as np
from scipy import stats

from phenolens.hsi import ScannedEye
from phenolens_services.vision.curves import Floats

Bits = Mapping[str, Mapping[str, float]]
"""Divergences by eye, and then by cube."""


class EyeMean(NamedTuple):
    """An eye's mean divergence, and that mean's standard error."""

    eye: str
    cubes: int
    mean_bits: float
    se_bits: float | None


class EyePair(NamedTuple):
    """Two eyes, on the cubes that both saw. A test needs two cubes, and some spread."""

    eye_1: str
    eye_2: str
    cubes: int
    difference_bits: float
    paired_p: float | None
    """From a paired t-test, since both eyes saw the same scenes."""
    two_sample_p: float | None
    """From Student's two-sample test, as in the thesis."""


def eye_means(bits: Bits) -> Iterator[EyeMean]:
    """Summarise each eye."""
    for eye, by_cube in bits.items():
        values = list(by_cube.values())
        error = float(stats.sem(values)) if len(values) > 1 else None
        yield EyeMean(eye, len(values), float(np.mean(values)), error)


def eye_pairs(bits: Bits) -> Iterator[EyePair]:
    """Compare each pair of eyes, with no correction for the number of pairs."""
    for first, second in combinations(bits, 2):
        if shared := [cube for cube in bits[first] if cube in bits[second]]:
            a, b = (np.array([bits[eye][cube] for cube in shared]) for eye in (first, second))
            paired = float(stats.ttest_rel(a, b).pvalue) if np.ptp(a - b) else None
            apart = float(stats.ttest_ind(a, b).pvalue) if np.ptp(a) and np.ptp(b) else None
            yield EyePair(first, second, len(shared), float(np.mean(a - b)), paired, apart)


class ScanTotals:
    """The mean scores of the scanned eyes that every cube so far has had."""

    def __init__(self) -> None:
        self._cubes = 0
        self._sums: dict[tuple[float, ...], Floats] = {}

    def add(self, eyes: Sequence[ScannedEye]) -> None:
        self._sums = {
            eye.peaks_nm: self._sums.get(eye.peaks_nm, 0)
            + np.array([eye.kl_colour_bits, eye.target_mean_jnd])
            for eye in eyes
            if not self._cubes or eye.peaks_nm in self._sums
        }
        self._cubes += 1

    def means(self) -> list[ScannedEye]:
        return [
            ScannedEye(
                peaks_nm=peaks, kl_colour_bits=bits / self._cubes, target_mean_jnd=jnd / self._cubes
            )
            for peaks, (bits, jnd) in self._sums.items()
        ]
