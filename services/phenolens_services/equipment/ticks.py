"""Following a row of ticks along a ruler, and placing each to a fraction of a pixel."""

from dataclasses import dataclass, replace

import cv2
import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.polynomial import polynomial
from numpy.typing import NDArray

from phenolens_services.equipment.patches import Floats, Mask, on_specimen
from phenolens_services.equipment.stripes import Grey, Row
from phenolens_services.io.resizing import size_of

LINES = 4  # lines of a strip in one period
_SAMPLES = 8  # along a line, in one period
_HALF_WIDTH = 10  # of a strip, in periods
_BLOCK = 5  # periods over which ticks must keep time, which print and texture do not
_MOST_BLOCKS = 24
_MOST_SLOPE = 0.1
_LEAST_RUN = 6
_LEAST_TICKS = 20
_FAINTEST = 0.15  # of the usual amplitude, most of which half ticks cancel
_LEAST_STEADINESS = 0.85
_MOST_SLIP = 0.2  # periods, of one run of ticks against the others
_MOST_STRAY = 0.05  # periods, root mean square, from a smooth course


@dataclass(frozen=True)
class Ticks:
    """Evenly spaced marks, taken to be dark. If they are light, these are the gaps between them."""

    row: Row
    numbers: NDArray[np.int_]
    """Counted along the row, skipping those that are hidden."""
    course: Floats
    """The polynomial from a number to its place, in steps from the row's centre."""
    band: slice
    """The lines of a strip that the marks cross."""
    lean: float
    """Steps along the row for each step across it: zero unless the view is oblique."""

    def places(self, shift: float = 0) -> Floats:
        """Give (x, y) of each mark, or of the place `shift` periods after it."""
        steps = polynomial.polyval(self.numbers + shift, self.course)
        return self.row.centre + steps[:, None] * self.row.step

    def read(self, levels: list[Grey], shift: float) -> Floats:
        """Give the brightness, lines x marks, along each mark or `shift` periods after it."""
        level = _level_for(self.row, levels)
        along_mark = self.row.across + self.lean * self.row.step
        places = self.places(shift) + _line_offsets()[:, None, None] * along_mark
        places = ((places + 0.5) / 2**level - 0.5).astype(np.float32)
        grey = cv2.remap(levels[level], places, None, cv2.INTER_LINEAR, None, cv2.BORDER_REPLICATE)
        return grey.astype(np.float32)


def follow_ticks(levels: list[Grey], row: Row, specimen: Mask | None) -> Ticks | None:
    """Find the ticks near a rough row, or None if too few keep time."""
    row = _aligned(levels, row)
    size = size_of(levels[0])
    steps = _steps_in_frame(row, size)
    if len(steps) < _LEAST_TICKS:
        return None
    waves = _waves(levels, row, steps)
    waves[:, on_specimen(row.centre + steps[:, None] * row.step, size, specimen)] = 0
    seen = abs(steps) * row.period <= row.reach
    if seen.sum() < _BLOCK:
        return None
    blocks = _blocks(waves[:, seen])
    band = _band(abs(blocks).sum(axis=1))
    twist = float(np.angle(np.vdot(blocks[band][:-1], blocks[band][1:])))
    untwist = np.exp(-1j * twist * LINES * _line_offsets()[band])
    counted = _count(steps, untwist @ waves[band], seen)
    if counted is None:
        return None
    return Ticks(row, *counted, band, lean=-twist * LINES / (2 * np.pi))


def _aligned(levels: list[Grey], row: Row) -> Row:
    """Turn and shift a row to where the ticks' wave, summed along it, stands out most sharply."""
    half = max(round(row.reach / row.period), _BLOCK)
    steps = np.arange(-half, half + 1)
    strength = abs(_blocks(_waves(levels, row, steps)))
    kept = np.argsort(strength.max(axis=0))[-_MOST_BLOCKS:]
    distances = steps[kept * _BLOCK + _BLOCK // 2] * LINES
    most = min(_MOST_SLOPE * half, _HALF_WIDTH / 2) * LINES
    slopes = np.arange(-most, most + 1) / (half * LINES)
    margin = int(most) + 2
    padded = np.pad(strength[:, kept].T, ((0, 0), (margin, margin)))
    shifted = sliding_window_view(padded, len(strength), axis=1)
    shifts = margin + np.rint(slopes[:, None] * distances).astype(int)
    profiles = shifted[np.arange(len(kept)), shifts].sum(axis=1)
    best = (profiles**2).sum(axis=1).argmax()
    offset = _line_offsets()[_band(profiles[best])].mean()
    return replace(
        row, centre=row.centre + offset * row.across, step=row.step + slopes[best] * row.across
    )


def _count(
    steps: NDArray[np.int_], wave: NDArray[np.complex128], seen: Mask
) -> tuple[NDArray[np.int_], Floats] | None:
    """Number the ticks by the wave's phase, joining runs that keep time across what hides them."""
    kernel = np.hanning(_BLOCK + 2)[1:-1]
    smooth = np.convolve(wave, kernel, "same")
    steady = abs(smooth) > _LEAST_STEADINESS * np.convolve(abs(wave), kernel, "same")
    if not (steady & seen).any():
        return None
    steady &= abs(wave) * kernel.sum() > _FAINTEST * np.percentile(abs(smooth[steady & seen]), 75)
    bounds = np.flatnonzero(np.diff(steady, prepend=False, append=False)).reshape(-1, 2)
    runs = [slice(start + 1, end - 1) for start, end in bounds if end - start >= _LEAST_RUN]
    places, counts = np.empty(0), np.empty(0)
    for run in sorted(runs, key=lambda run: run.start - run.stop):
        count = steps[run] + np.unwrap(np.angle(-smooth[run])) / (2 * np.pi)
        if len(places):
            stray = count - polynomial.polyval(steps[run], polynomial.polyfit(places, counts, 1))
            whole = np.rint(np.median(stray))
            if abs(stray - whole).mean() > _MOST_SLIP:
                continue
            count -= whole
        places, counts = np.r_[places, steps[run]], np.r_[counts, count]
    if len(places) < _LEAST_TICKS:
        return None
    course = polynomial.polyfit(counts, places, 3)
    if np.std(polynomial.polyval(counts, course) - places) > _MOST_STRAY:
        return None
    return np.unique(np.rint(counts).astype(int)), course


def _waves(levels: list[Grey], row: Row, steps: NDArray[np.int_]) -> NDArray[np.complex64]:
    """Give amplitude and phase at the row's period, for lines x steps of a strip along it."""
    level = _level_for(row, levels)
    phases = (np.arange(_SAMPLES) + 0.5) / _SAMPLES - 0.5
    origin = row.centre + (steps[0] + phases[0]) * row.step - _HALF_WIDTH * row.across
    to_picture = np.c_[row.step / _SAMPLES, row.across / LINES, origin + 0.5] / 2**level
    to_picture[:, 2] -= 0.5
    strip = cv2.warpAffine(
        levels[level],
        to_picture,
        (len(steps) * _SAMPLES, len(_line_offsets())),
        flags=cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP,
        borderMode=cv2.BORDER_REPLICATE,
    )
    carrier = np.exp(-2j * np.pi * phases).astype(np.complex64).view(np.float32).reshape(-1, 2)
    waves = strip.reshape(-1, _SAMPLES).astype(np.float32) @ carrier
    return waves.view(np.complex64).reshape(len(strip), -1)


def _blocks(waves: NDArray[np.complex64]) -> NDArray[np.complex64]:
    whole = waves.shape[1] // _BLOCK * _BLOCK
    return np.sum([waves[:, start:whole:_BLOCK] for start in range(_BLOCK)], axis=0)


def _band(profile: Floats) -> slice:
    """Give the lines around a profile's peak that reach half of it."""
    peak = int(profile.argmax())
    low = np.flatnonzero(np.r_[True, profile < profile[peak] / 2, True]) - 1
    return slice(low[low < peak].max() + 1, low[low > peak].min())


def _steps_in_frame(row: Row, size: tuple[int, int]) -> NDArray[np.int_]:
    most = int(np.hypot(*size) / row.period)
    steps = np.arange(-most, most + 1)
    places = row.centre + steps[:, None] * row.step
    return steps[((places >= 0) & (places < size)).all(axis=1)]


def _level_for(row: Row, levels: list[Grey]) -> int:
    """Choose the coarsest level with a pixel for each sample."""
    return int(np.clip(np.log2(row.period / _SAMPLES), 0, len(levels) - 1))


def _line_offsets() -> Floats:
    """Give how far each line of a strip lies from its row, in periods."""
    return np.arange(-_HALF_WIDTH * LINES, _HALF_WIDTH * LINES + 1) / LINES
