"""Where a picture has a row of evenly spaced stripes: the places to look for a ruler."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import cv2
import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from phenolens_services.equipment.patches import Floats, Mask, on_specimen
from phenolens_services.io.resizing import size_of

Grey = NDArray[np.uint8]

_TILE = 32
_TILES_A_LEVEL = 80
_CYCLES = (3.5, 11.0)  # in a tile: more than an octave, so that levels overlap
_FLANK = 2  # cycles from a peak to its foot
_LEAST_PROMINENCE = 4
_LEAST_PURITY = 0.02  # share of a tile's detail in its strongest frequency
_FREQUENCY_SLACK = 0.12
_LEAST_TILES = 3


@dataclass(frozen=True)
class Row:
    """A line that crosses stripes, and their rough spacing."""

    centre: Floats
    step: Floats
    """From one stripe to the next, as (x, y)."""
    reach: float
    """How far from the centre stripes were seen, in pixels."""

    @property
    def period(self) -> float:
        return float(np.hypot(*self.step))

    @property
    def across(self) -> Floats:
        """The step, turned to run along a stripe."""
        return self.step[::-1] * (-1, 1)


def build_pyramid(grey: Grey) -> list[Grey]:
    """Halve a picture until it is smaller than two tiles."""
    levels = [grey]
    while min(grey.shape) >= 2 * _TILE:
        height, width = grey.shape[0] // 2, grey.shape[1] // 2
        grey = cv2.resize(grey[: 2 * height, : 2 * width], (width, height))
        levels.append(grey)
    return levels


def find_rows(levels: list[Grey], specimen: Mask | None) -> Iterator[Row]:
    """Give rows of tiles that agree on a spacing, the best supported first."""
    tiles = [_striped_tiles(levels, level, specimen) for level in range(min(len(levels) - 1, 4))]
    if not tiles:
        return
    places, waves, weights, sides = map(np.concatenate, zip(*tiles, strict=True))
    # Places and waves are complex, so that dividing by a wave turns to its frame.
    ratios = waves / waves[:, None]
    signs = np.sign(ratios.real)
    offsets = (places - places[:, None]) * (abs(waves) / waves)[:, None]
    alike = abs(signs * ratios - 1) < _FREQUENCY_SLACK
    in_line = abs(offsets.imag) < sides[:, None] + _FREQUENCY_SLACK / 2 * abs(offsets.real)
    agree = alike & in_line
    # A weave or a page of print has the same wave on every line, and a ruler on one or two.
    rarity = (agree @ weights) / (alike @ weights)
    while (support := rarity * (agree @ weights) * (agree.sum(axis=1) >= _LEAST_TILES)).any():
        best = support.argmax()
        members = agree[best].copy()
        wave = np.average((waves * signs[best])[members], weights=weights[members])
        centre = np.average(places[members], weights=weights[members])
        step = 1 / wave.conjugate()
        reach = (abs(places - centre) + sides)[members].max()
        yield Row(np.array([centre.real, centre.imag]), np.array([step.real, step.imag]), reach)
        agree[members] = agree[:, members] = False


def _striped_tiles(
    levels: list[Grey], level: int, specimen: Mask | None
) -> tuple[NDArray[np.complex128], NDArray[np.complex128], Floats, Floats]:
    """Give centre, wave (cycles a pixel), weight and side of a level's tiles that hold one wave."""
    scale = 2**level
    corners = _busiest_tiles(levels[level + 1], specimen)
    tiles = sliding_window_view(levels[level], (_TILE, _TILE))[corners[:, 1], corners[:, 0]]
    waves, purity, amplitude = _strongest_waves(tiles.astype(np.float32))
    pure = purity > _LEAST_PURITY
    centres = ((corners[pure] + _TILE / 2) * scale - 0.5) @ (1, 1j)
    weights = (purity * np.sqrt(amplitude))[pure] * scale
    return centres, waves[pure] / scale, weights, np.full(len(centres), _TILE * scale)


def _busiest_tiles(halved: Grey, specimen: Mask | None) -> NDArray[np.int_]:
    """Give the corners of the tiles with most fine detail, judged cheaply on the next level."""
    detail = cv2.absdiff(halved, cv2.blur(halved, (3, 3)))
    half = _TILE // 2
    sums = cv2.integral(detail)[::half, ::half]
    busy = np.diff(np.diff(sums, axis=0), axis=1)
    cells = np.indices(busy.shape).reshape(2, -1)[::-1].T
    free = ~on_specimen((cells + 0.5) * half, size_of(halved), specimen)
    return cells[free][np.argsort(busy.ravel()[free])[-_TILES_A_LEVEL:]] * _TILE


def _strongest_waves(tiles: Floats) -> tuple[NDArray[np.complex128], Floats, Floats]:
    """Give each tile's strongest wave, its share of the detail, and its amplitude."""
    window = np.hanning(_TILE + 2)[1:-1].astype(np.float32)
    tiles = (tiles - tiles.mean(axis=(1, 2), keepdims=True)) * np.outer(window, window)
    # Only low frequencies are wanted, and two products of small matrices are quicker than an FFT.
    cycles = np.arange(-_CYCLES[1] - _FLANK, _CYCLES[1] + _FLANK + 1)
    basis = np.exp(-2j * np.pi * np.outer(np.arange(_TILE), cycles) / _TILE).astype(np.complex64)
    power = abs(basis.T @ (tiles @ basis[:, cycles >= -1])) ** 2 + 1e-3

    def power_at(waves: NDArray[np.complex128], tile: Any = slice(None)) -> Floats:
        rows, columns = np.rint([waves.imag - cycles[0], waves.real + 1]).astype(int)
        return power[tile, rows, columns]

    grid = cycles[cycles >= 0] + 1j * cycles[:, None]
    wanted = grid[(abs(grid) >= _CYCLES[0]) & (abs(grid) <= _CYCLES[1])]
    # An edge or a line spreads its power along a ray of the spectrum; stripes gather theirs.
    outward = _FLANK * wanted / abs(wanted)
    flanks = np.maximum(power_at(wanted - outward), power_at(wanted + outward))
    excess = power_at(wanted) - _LEAST_PROMINENCE * flanks
    peaks, each = wanted[excess.argmax(axis=1)], np.arange(len(tiles))
    near = np.array([[-1], [0], [1]])
    right, down = (_vertex(np.log(power_at(peaks + near * way, each))) for way in (1, 1j))
    purity = excess.max(axis=1) / power_at(wanted).sum(axis=1)
    return (peaks + right + 1j * down) / _TILE, purity, np.sqrt(power_at(peaks, each))


def _vertex(values: Floats) -> Floats:
    """Give the place of a parabola's top, from its values at -1, 0 and 1."""
    before, at, after = values
    return ((after - before) / np.maximum(2 * (2 * at - before - after), 1e-6)).clip(-1, 1)
