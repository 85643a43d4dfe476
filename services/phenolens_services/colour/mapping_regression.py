"""Ridge regression of a cone mapping, with its degree and penalty chosen by cross-validation."""

from collections.abc import Iterator

import numpy as np
import scipy
from numpy.typing import NDArray

from phenolens_services.colour.mapping_terms import (
    MAX_DEGREE,
    Polynomial,
    brightness,
    term_count,
    terms,
)
from phenolens_services.vision.curves import Floats

_FOLDS = 5
_PENALTIES = (1.0, 0.1, 0.01, 1e-3, 1e-4)
_LINEAR_PENALTY = 1e-6
_SAMPLES_A_TERM = 3
_TOLERANCE = 1.02  # a simpler model is chosen unless a richer one is better by more than this


def folds(count: int) -> Iterator[NDArray[np.bool_]]:
    """Yield which samples to hold out, five times, so that each is held out once."""
    order = np.random.default_rng(0).permutation(count)
    return (order % _FOLDS == fold for fold in range(_FOLDS))


def regress(channels: Floats, targets: Floats) -> Polynomial:
    """Fit samples x targets, which are 1 for a perfect white, on samples x channels.

    Samples are weighted by 1 / brightness: between absolute error, which would neglect dark
    colours, and relative error, which would be ruled by their noise.
    """
    level = brightness(channels.T)
    axes = _principal_axes(channels / level[:, None])
    chromaticity = axes @ channels.T / level
    limits = np.quantile(chromaticity, (0.002, 0.998), axis=1).T
    limits = np.column_stack([limits[:, 0].clip(max=0), limits[:, 1].clip(min=0)])
    sizes = {degree: term_count(len(axes), degree) for degree in range(1, MAX_DEGREE + 1)}
    candidates = [(1, 0.0)] + [
        (degree, penalty)
        for degree, size in sizes.items()
        for penalty in _PENALTIES
        if degree > 1 and size * _SAMPLES_A_TERM <= len(channels)
    ]
    weight = 1 / np.sqrt(level.clip(min=0.01))[:, None]
    design = terms(channels.T, axes, limits, candidates[-1][0]).T * weight
    wanted = (targets - channels.mean(1, keepdims=True)) * weight
    gram, moments = design.T @ design, design.T @ wanted

    errors = np.zeros(len(candidates))
    for held in folds(len(channels)):
        part, answers = design[held], wanted[held]
        rest = gram - part.T @ part, moments - part.T @ answers
        for index, (degree, penalty) in enumerate(candidates):
            weights = _ridge(*rest, sizes[degree], len(axes), penalty)
            errors[index] += np.abs(part[:, : sizes[degree]] @ weights - answers).sum()
    degree, penalty = candidates[int(np.argmax(errors <= errors.min() * _TOLERANCE))]
    return Polynomial(
        degree=degree,
        penalty=penalty,
        axes=axes.tolist(),
        limits=limits.tolist(),
        weights=_ridge(gram, moments, sizes[degree], len(axes), penalty).tolist(),
    )


def _principal_axes(chromaticity: Floats) -> Floats:
    contrasts = scipy.linalg.helmert(chromaticity.shape[1])
    directions = np.linalg.svd(chromaticity @ contrasts.T, full_matrices=False).Vh
    return directions @ contrasts


def _ridge(gram: Floats, moments: Floats, size: int, linear: int, penalty: float) -> Floats:
    """Solve for the first `size` terms, penalising each but the linear ones by its own scale."""
    scale = np.sqrt(np.diag(gram)[:size].clip(min=1e-12))
    penalties = np.where(np.arange(size) < linear, _LINEAR_PENALTY, penalty)
    system = gram[:size, :size] / np.outer(scale, scale) + np.diag(penalties)
    return np.linalg.solve(system, moments[:size] / scale[:, None]) / scale[:, None]
