"""A ruler's scale: the spacing of its finest ticks, confirmed by the pattern of longer ones."""

from dataclasses import dataclass, replace
from itertools import islice

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from phenolens_services.equipment.patches import Floats, Mask
from phenolens_services.equipment.stripes import Grey, Row, build_pyramid, find_rows
from phenolens_services.equipment.ticks import LINES, Ticks, follow_ticks

_MOST_ROWS = 6
_INKED, _BLANK = 0.5, 0.3  # of a tick's contrast
_OVERHANG = 3  # periods past the short ticks in which to look for long ones
_BARE = ~np.isin(range(10), (9, 0, 1, 5))  # ticks that are neither long nor under a numeral
_LEAST_LINES = LINES // 2  # by which a long tick outruns a short one
_HALVED_RUN = (3, 5)  # lines and gaps: more than a jagged edge or a numeral spans
_PARTLY_HALVED, _WHOLLY_HALVED = 0.03, 0.9
_LEAST_PERIOD_PX = 3.0
_MOST_TAPER = 0.04
_AGREEMENT = 0.02
_MM_IN_TENTH_INCH = 2.54

_NO_FIVES = (
    "the marks have no longer one at every fifth or tenth, so they may be inches, the coarser "
    "ticks of a ruler whose finest are blurred, or no ruler at all"
)
_PART_HALVED = "part of the ruler has half ticks, so the finest tick has two meanings"
_TOO_FINE = "the ticks are too close together to count safely"
_TAPERED = "the spacing of the ticks changes along the ruler, so it is tilted or bent"
_TWO_SCALES = "two rows of ticks have different spacings"


@dataclass(frozen=True)
class Ruler:
    """A row of evenly spaced ticks."""

    period_px: float
    """The mean spacing of the finest ticks."""
    ticks: Floats
    """N x 2 places of those that were measured, as (x, y)."""
    doubt: str | None = None
    """Why the period must not be used as a scale; None if it can be."""


def find_ruler(grey: Grey, specimen: Mask | None = None) -> Ruler | None:
    """Find a metric ruler at any angle; or None, if nothing is evenly ruled.

    Args:
        grey: An 8-bit picture, height x width.
        specimen: Pixels that are not equipment, covering the same frame at any size.
    """
    levels = build_pyramid(grey)
    metric: list[Ruler] = []
    others: list[Ruler] = []
    for row in islice(find_rows(levels, specimen), _MOST_ROWS):
        if any(_lies_on(row, ruler) for ruler in metric):
            continue
        if ruler := _read_row(levels, row, specimen):
            (others if ruler.doubt == _NO_FIVES else metric).append(ruler)
    best = max(metric or others, key=lambda ruler: len(ruler.ticks), default=None)
    if best and not all(_agree(ruler, best) for ruler in metric):
        return replace(best, doubt=best.doubt or _TWO_SCALES)
    return best


def _agree(other: Ruler, best: Ruler) -> bool:
    """Say whether another row has the same ticks, or is the same ruler's edge in inches."""
    ratio = other.period_px / best.period_px
    return any(abs(ratio / allowed - 1) < _AGREEMENT for allowed in (1, _MM_IN_TENTH_INCH))


def _lies_on(row: Row, ruler: Ruler) -> bool:
    """Say whether a row is only the harmonics or the long ticks of a ruler already read."""
    return bool(np.hypot(*(ruler.ticks - row.centre).T).min() < 2 * _OVERHANG * ruler.period_px)


def _read_row(levels: list[Grey], row: Row, specimen: Mask | None) -> Ruler | None:
    ticks = follow_ticks(levels, row, specimen)
    if ticks and (ruler := _read_metric(levels, ticks)):
        return ruler
    # The row may be half ticks, or a harmonic of thin ones.
    doubled = follow_ticks(levels, replace(row, step=2 * row.step), specimen)
    if doubled and (ruler := _read_metric(levels, doubled)):
        return ruler
    return Ruler(_period(ticks), ticks.places(), _NO_FIVES) if ticks else None


def _read_metric(levels: list[Grey], ticks: Ticks) -> Ruler | None:
    """Read ticks that come in fives or tens, whether dark on light or light on dark."""
    before, dark, between, light, after = (ticks.read(levels, n / 4) for n in range(-1, 4))
    troughs, crests = (before + between) / 2 - dark, light - (between + after) / 2
    # Ticks are thinner than their gaps, and so stand out more, unless blur has made the two alike.
    contrast = max(np.median(troughs[ticks.band]), np.median(crests[ticks.band]), 1)
    troughs, crests = troughs / contrast, crests / contrast
    if _alternate(troughs, ticks) or _alternate(crests, ticks):
        return None
    if_dark, if_light = _fives(troughs, ticks), _fives(crests, ticks)
    if if_dark > if_light:
        return _measure(ticks, 0, _halved_share(-crests, ticks.band))
    return _measure(ticks, 0.5, _halved_share(-troughs, ticks.band)) if if_light else None


def _alternate(ink: Floats, ticks: Ticks) -> bool:
    """Say whether every other tick is longer, as with inches or halves."""
    near = ink[_near(ticks.band)]
    even, odd = (_rank(near[:, ticks.numbers % 2 == parity], 0.5) for parity in (0, 1))
    return bool(np.sum(abs(even - odd) > _INKED) >= _LEAST_LINES)


def _fives(ink: Floats, ticks: Ticks) -> float:
    """Score how plainly every tenth tick, and perhaps every fifth, outruns the rest; or give 0."""
    digits = ticks.numbers % 10
    if np.bincount(digits, minlength=10).min() < 2 or _rank(ink[ticks.band], 0.15).mean() < _INKED:
        return 0
    near = _near(ticks.band)
    return max(
        _overhang(beyond, digits == digit, _BARE[digits - digit])
        for beyond in (ink[near.start : ticks.band.start], ink[ticks.band.stop : near.stop])
        for digit in range(10)
    )


def _near(band: slice) -> slice:
    return slice(max(band.start - _OVERHANG * LINES, 0), band.stop + _OVERHANG * LINES)


def _overhang(ink: Floats, long: Mask, short: Mask) -> float:
    """Sum the ink of the long ticks over lines that the short ones leave blank, if enough do."""
    inked = _rank(ink[:, long], 0.25)  # a few may be worn or covered
    alone = (inked > _INKED) & (_rank(abs(ink[:, short]), 0.85) < _BLANK * inked)
    return float(inked[alone].sum()) if alone.sum() >= _LEAST_LINES else 0


def _rank(values: Floats, share: float) -> Floats:
    """Give the value that `share` of the last axis lies below, with no interpolation."""
    return np.sort(values)[..., int(share * values.shape[-1])]


def _halved_share(half_ink: Floats, band: slice) -> float:
    """Give the share of gaps that begin a run of half ticks, on the line where most do."""
    runs = sliding_window_view(half_ink[_near(band)] > _BLANK, _HALVED_RUN).all(axis=(2, 3))
    return float(runs.mean(axis=1).max())


def _measure(ticks: Ticks, shift: float, halved: float) -> Ruler:
    period, places = _period(ticks), ticks.places(shift)
    gaps = np.hypot(*(ticks.places(shift + 1) - places).T)
    doubt = None
    if halved > _WHOLLY_HALVED:
        period /= 2
        places = np.stack([places, ticks.places(shift + 0.5)], axis=1).reshape(-1, 2)
    elif halved > _PARTLY_HALVED:
        doubt = _PART_HALVED
    if np.ptp(gaps) > _MOST_TAPER * gaps.mean():
        doubt = _TAPERED
    return Ruler(period, places, _TOO_FINE if period < _LEAST_PERIOD_PX else doubt)


def _period(ticks: Ticks) -> float:
    return float(np.hypot(*np.polyfit(ticks.numbers, ticks.places(), 1)[0]))
