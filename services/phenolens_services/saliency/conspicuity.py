"""From cone catches to the conspicuity of luminance, colour and orientation: equations 1 to 7."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import cache, partial
from typing import NamedTuple

import cv2
import numpy as np

from phenolens.errors import InputError, LimitError
from phenolens.saliency import Variant
from phenolens_services.saliency.normalising import by_competition, by_local_maxima
from phenolens_services.saliency.resampling import Field, depth, fade, pyramid, resize_cubic

MAP_SHAPE = (75, 100)
SMALLEST_SIDE = 44
"""A smaller image has no level above its finest centre."""
ALL_SCALES_SIDE = 176
LONGEST_SIDE = 20_000

_CENTRES = (2, 3, 4)
_SURROUND_STEPS = (3, 4)
_ANGLES = (0, 45, 90, 135)
_GABOR_SIGMA, _GABOR_REACH, _GABOR_BORDER = 7 / 3, 8, 13
_ROUNDING = 1e-5  # of the values that a feature is made from


class _Feature(NamedTuple):
    """One feature at every level from the finest centre."""

    levels: dict[int, Field]
    magnitude: float
    """Of what it was computed from. Contrast far below this is rounding, which N would stretch."""


def scale_pairs(shape: tuple[int, ...]) -> list[tuple[int, int]]:
    """List the centre and surround levels that are compared in an image of this shape.

    A surround past the pyramid's top is the top, and a centre there has nothing around it.
    """
    top = depth(shape)
    return [(c, min(c + step, top)) for c in _CENTRES for step in _SURROUND_STEPS if c < top]


def conspicuity_maps(
    luminance: Field,
    cones: Mapping[str, Field],
    opponents: Sequence[tuple[str, str]],
    *,
    variant: Variant = "code",
    iterations: int = 3,
) -> Field:
    """Give the maps of luminance, colour and orientation, 3 x 75 x 100, from linear catches.

    `code` follows the code behind Pike's results, and `paper` his equations, in which N takes
    some `iterations`. A feature with no contrast has a map of zeros.
    """
    _check_size(luminance.shape)
    normalise: Callable[[Field], Field] = by_local_maxima
    if variant == "paper":
        normalise = partial(by_competition, iterations=iterations)
    pairs = scale_pairs(luminance.shape)

    def across_scales(feature: _Feature) -> Field:
        maps = normalise(_contrasts(feature, pairs, squared=variant == "code"))
        return (normalise(maps) if variant == "paper" else maps).sum(axis=0)

    # The model ignores the catches' scale, but squares of very small or large ones leave float32.
    unit = np.float32(2.0 ** np.frexp(luminance.max())[1])
    light = _Feature(_levels(luminance, unit), 1)
    colour = np.zeros(MAP_SHAPE, np.float32)
    for feature in _opponents(light, cones, opponents, unit):
        colour += across_scales(feature)
    angles = np.stack([across_scales(_oriented(light, angle)) for angle in _ANGLES])
    orientation = (normalise(angles) if variant == "paper" else angles).sum(axis=0)
    return normalise(np.stack([across_scales(light), colour, orientation]))


@cache
def gabor_pair(degrees: float) -> Field:
    """Give the even and the odd filter at an angle, each of zero mean and unit energy."""
    row, column = np.mgrid[-_GABOR_REACH : _GABOR_REACH + 1, -_GABOR_REACH : _GABOR_REACH + 1]
    across = row * np.cos(np.radians(degrees)) - column * np.sin(np.radians(degrees))
    envelope = np.exp(-(row**2 + column**2) / (2 * _GABOR_SIGMA**2))
    pair = np.stack([envelope * np.cos(2 * across + phase) for phase in (0, np.pi / 2)])
    pair -= pair.mean(axis=(1, 2), keepdims=True)
    return (pair / np.linalg.norm(pair, axis=(1, 2), keepdims=True)).astype(np.float32)


def _check_size(shape: tuple[int, ...]) -> None:
    size = f"{shape[1]} x {shape[0]} pixels"
    if min(shape) < SMALLEST_SIDE:
        raise InputError(
            f"{size} is too small to compare a centre with its surround. Saliency needs "
            f"{SMALLEST_SIDE} on each side, and {ALL_SCALES_SIDE} for all its scales."
        )
    if max(shape) > LONGEST_SIDE:
        raise LimitError(f"{size} is longer than {LONGEST_SIDE:,}. Crop or resample the scene.")


def _levels(plane: Field, unit: np.float32) -> dict[int, Field]:
    return {n: level / unit for n, level in enumerate(pyramid(plane)) if n >= _CENTRES[0]}


def _opponents(
    light: _Feature, cones: Mapping[str, Field], pairs: Sequence[tuple[str, str]], unit: np.float32
) -> Iterator[_Feature]:
    """Yield each pair's difference over luminance, which is zero where there is no light."""
    divisors = {n: np.where(level > 1e-12, level, np.inf) for n, level in light.levels.items()}
    catches = {name: _levels(cones[name], unit) for name in {n for pair in pairs for n in pair}}
    finest = _CENTRES[0]
    for first, second in ((catches[a], catches[b]) for a, b in pairs):
        levels = {n: np.abs(first[n] - second[n]) / divisor for n, divisor in divisors.items()}
        yield _Feature(levels, float((first[finest] / divisors[finest]).mean()))


def _oriented(light: _Feature, degrees: float) -> _Feature:
    def response(level: Field) -> Field:
        even, odd = (
            cv2.filter2D(level, -1, kernel, borderType=cv2.BORDER_REPLICATE)
            for kernel in gabor_pair(degrees)
        )
        return fade(np.abs(even) + np.abs(odd), _GABOR_BORDER)

    return _Feature({n: response(level) for n, level in light.levels.items()}, light.magnitude)


def _contrasts(feature: _Feature, pairs: list[tuple[int, int]], *, squared: bool) -> Field:
    maps = np.zeros((len(pairs), *MAP_SHAPE), np.float32)
    for contrast, (centre, surround) in zip(maps, pairs, strict=True):
        fine = feature.levels[centre]
        difference = np.abs(fine - resize_cubic(feature.levels[surround], fine.shape))
        if np.ptp(difference) > _ROUNDING * feature.magnitude:
            contrast[:] = resize_cubic(difference**2 if squared else difference, MAP_SHAPE)
    return maps
