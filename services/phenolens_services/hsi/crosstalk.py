"""Fitting a camera's cross-talk matrix to pictures of a chart (appendix A of Risbud 2022).

The model is matrix @ raw = gain * truth, with a gain for each picture. The vendor's rows are first
scaled, which takes up the light and the camera's sensitivity; ridge regression then moves the
matrix from there only as far as patches left out show to be worthwhile.

Arrays are charts x patches x bands. The matrix may have fewer rows than columns, and `truth` then
has those rows' bands alone.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from phenolens_services.vision.curves import Floats

MIN_COLOURS = 4
"""The least number of coloured patches from which a matrix is fitted."""
_NEUTRAL_SPREAD = 0.15  # of a spectrum about its mean
_PULLS = np.logspace(-7, 1, 17)
_FOLDS = 6
_MOST_OUTER_FOLDS = 32
_ROUNDS = 12


class Fit(NamedTuple):
    """A matrix, each chart's gain, and the ridge penalty; None if rows were only scaled."""

    matrix: Floats
    gains: Floats
    pull: float | None

    def errors(self, raw: Floats, truth: Floats) -> Floats:
        """Give charts x patches: the length of the error's spectrum over the true one's."""
        found = raw @ self.matrix.T / self.gains[:, None, None]
        return np.linalg.norm(found - truth, axis=-1) / np.linalg.norm(truth, axis=-1)


def coloured(reflectance: Floats) -> NDArray[np.bool_]:
    """Mark the spectra, among patches x bands, that are not grey."""
    return reflectance.std(1) > _NEUTRAL_SPREAD * reflectance.mean(1)


def fit_gains(raw: Floats, truth: Floats, vendor: Floats) -> Fit:
    """Fit a gain for each chart and for each of the vendor's rows, and nothing else."""
    found = raw @ vendor.T
    gains = found.sum((1, 2)) / truth.sum((1, 2))
    gains /= gains[0]
    scales = truth.sum((0, 1)) / (found / gains[:, None, None]).sum((0, 1))
    matrix = vendor * scales[:, None]
    return Fit(matrix, _gains(raw, truth, matrix), None)


def fit_matrix(raw: Floats, truth: Floats, vendor: Floats) -> Fit:
    """Fit the whole matrix, with the pull towards the vendor's that cross-validation chooses."""
    start = fit_gains(raw, truth, vendor)
    losses = np.zeros(len(_PULLS))
    for left_out in _folds(raw.shape[1], _FOLDS):
        matrices = _ridge(raw[:, ~left_out], truth[:, ~left_out], start, _PULLS)
        losses += [
            start._replace(matrix=matrix).errors(raw[:, left_out], truth[:, left_out]).sum()
            for matrix in matrices
        ]
    pull = _PULLS[[losses.argmin()]]
    gains = start.gains
    for _ in range(_ROUNDS):
        matrix = _ridge(raw, truth, start._replace(gains=gains), pull)[0]
        gains = _gains(raw, truth, matrix)
        gains /= gains[0]
    return Fit(matrix, gains, float(pull[0]))


def held_out_errors(raw: Floats, truth: Floats, vendor: Floats, *, whole: bool) -> Floats:
    """Give `Fit.errors` of each patch, from a fit that saw it in no chart."""
    errors = np.empty(raw.shape[:2])
    for left_out in _folds(raw.shape[1], _MOST_OUTER_FOLDS):
        fit = (fit_matrix if whole else fit_gains)(raw[:, ~left_out], truth[:, ~left_out], vendor)
        errors[:, left_out] = fit.errors(raw[:, left_out], truth[:, left_out])
    return errors


def _folds(patches: int, most: int) -> NDArray[np.bool_]:
    count = min(patches, most)
    return np.arange(patches) % count == np.arange(count)[:, None]


def _gains(raw: Floats, truth: Floats, matrix: Floats) -> Floats:
    return (raw @ matrix.T).sum((1, 2)) / truth.sum((1, 2))


def _ridge(raw: Floats, truth: Floats, start: Fit, pulls: Floats) -> Floats:
    """Give pulls x rows x columns, holding the gains."""
    # A patch's variance is taken to grow with its brightness, as shot noise does.
    weights = np.linalg.norm(truth, axis=-1, keepdims=True) ** -0.5
    inputs = (weights * raw / start.gains[:, None, None]).reshape(-1, raw.shape[-1])
    misses = (weights * truth).reshape(len(inputs), -1) - inputs @ start.matrix.T
    sizes = np.linalg.norm(inputs, axis=0)  # so that dim bands are pulled no harder than bright
    sizes[sizes == 0] = 1
    left, singular, right = np.linalg.svd(inputs / sizes, full_matrices=False)
    shrunk = singular / (singular**2 + pulls[:, None])
    return start.matrix + ((misses.T @ left) * shrunk[:, None]) @ right / sizes
