"""The weighted map and the salience of a target in it: equations 8 and 9.

Equation 9, the mean gap between two cumulative histograms, equals the difference between the
target's and the background's mean bin, over the number of bins. That form is used here.
"""

from collections.abc import Iterator

import numpy as np
from numpy.typing import ArrayLike, NDArray

from phenolens_services.saliency.normalising import stretch
from phenolens_services.saliency.resampling import Field, fade, resize_cubic

_BINS = 100
_BORDER = 4
_SAMPLE = 1 << 16
_CACHED_VALUES = 1 << 17
_PROBES = np.array([[1, 1, 1], [1, 0, 0], [0, 1, 0], [0, 0, 1], [1, 1, 0], [1, 0, 1], [0, 1, 1]])


def saliency_map(conspicuity: Field, weights: ArrayLike, shape: tuple[int, ...]) -> Field:
    """Weigh the three maps into one of this shape, from 0 to 1. With no contrast it is all 0."""
    combined = np.tensordot(_relative(weights), conspicuity, 1)
    return stretch(resize_cubic(fade(combined, _BORDER), shape))


def target_salience(saliency: Field, target: NDArray[np.bool_]) -> float:
    """Say how much more salient the target is than the rest, from -0.99 to 0.99."""
    bins = _bin(saliency * _BINS)
    inside, count = bins[target].sum(dtype=float), np.count_nonzero(target)
    outside = bins.sum(dtype=float) - inside
    return float(inside / count - outside / (target.size - count)) / _BINS


def salience_grid(
    conspicuity: Field, weightings: ArrayLike, target: NDArray[np.bool_]
) -> NDArray[np.float64]:
    """Give `target_salience` for each of N x 3 weights, without making each one's map.

    A map's extremes and its means are exact, being linear in the weights. What binning adds to a
    mean is measured on 65,536 evenly spread pixels of a larger region, to about 1e-5.
    """
    weights, original = np.unique(_relative(weightings), axis=0, return_inverse=True)
    pixels = resize_cubic(fade(conspicuity, _BORDER), target.shape).reshape(3, -1)
    low = -_highest(-pixels, weights)
    span = _highest(pixels, weights) - low
    gains = np.divide(_BINS, span, out=np.zeros_like(span), where=span > 0)
    to_bins = np.column_stack([weights, -low]) * gains[:, None]
    inside, outside = (_mean_bin(pixels, region.ravel(), to_bins) for region in (target, ~target))
    return ((inside - outside) / _BINS)[original]


def _relative(weights: ArrayLike) -> Field:
    """Scale weights to a greatest of 1, which changes no map."""
    given = np.asarray(weights, float)
    greatest = given.max(axis=-1, keepdims=True)
    return (given / np.where(greatest > 0, greatest, 1)).astype(np.float32)


def _bin(values: Field) -> Field:
    """Number the bins from 1, in place. A value on an edge is in the lower bin."""
    return np.ceil(values, out=values).clip(1, _BINS, out=values)


def _products(weights: Field, pixels: Field) -> Iterator[Field]:
    """Yield weights x pixels a few rows at a time, so that they stay in the processor's cache."""
    rows = max(_CACHED_VALUES // pixels.shape[1], 4)
    for start in range(0, len(weights), rows):
        yield weights[start : start + rows] @ pixels


def _highest(pixels: Field, weights: Field) -> Field:
    """Give each weighting's greatest pixel. One that is below another in all three maps is not."""
    leaders = []
    for probe in _PROBES.astype(np.float32):
        if pixels.size:
            leaders.append(leader := pixels[:, [(probe @ pixels).argmax()]])
            pixels = pixels.compress((pixels > leader).any(axis=0), axis=1)
    candidates = np.hstack([pixels, *leaders])
    return np.concatenate([block.max(axis=1) for block in _products(weights, candidates)])


def _mean_bin(pixels: Field, region: NDArray[np.bool_], to_bins: Field) -> NDArray[np.float64]:
    values = pixels.compress(region, axis=1)
    count = values.shape[1]
    chosen = values.take(np.linspace(0, count - 1, min(count, _SAMPLE)).round().astype(int), axis=1)
    sample = np.vstack([chosen, np.ones_like(chosen[0])])
    even = np.ones_like(chosen[0])  # whole numbers up to 100 x 65,536 add exactly in float32
    sums = np.concatenate([_bin(block) @ even for block in _products(to_bins, sample)])
    unseen = values.mean(axis=1, dtype=float) - chosen.mean(axis=1, dtype=float)
    return sums.astype(float) / len(even) + to_bins[:, :3] @ unseen
