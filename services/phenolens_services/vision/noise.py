"""The receptor-noise model (Vorobyev and Osorio 1998), with neural noise and log receptors.

Catches are linear and positive (see `catches.floored`), ... x receptors, for any number of
receptors. `noise` is each receptor's Weber fraction. Distances are in just noticeable differences.
"""

import numpy as np
import scipy
from numpy.typing import ArrayLike

from phenolens.errors import InputError
from phenolens_services.vision.catches import Catches
from phenolens_services.vision.curves import Floats


def receptor_noise(cone_ratios: ArrayLike, *, weber: float, reference: int = -1) -> Floats:
    """Give each receptor's Weber fraction from that of one, by default the last."""
    ratios = np.asarray(cone_ratios, float)
    return weber * np.sqrt(ratios[reference] / ratios)


def coordinates(catches: Catches, *, noise: ArrayLike) -> Catches:
    """Give ... x receptors in a space where Euclidean distance is chromatic distance.

    The model's sum over pairs of receptors equals the variance of the log catches about their
    mean, when both are weighted by 1 / noise².
    """
    logs = _log(catches)
    errors = np.asarray(noise, logs.dtype)
    weights = errors**-2
    return (logs - (logs @ (weights / weights.sum()))[..., None]) / errors


def opponent_axes(noise: ArrayLike) -> Floats:
    """Give (receptors - 1) x receptors: the rows that take log catches to such a space.

    This is `coordinates` as a matrix, less the direction in which nothing varies.
    """
    errors = np.asarray(noise, float)
    return scipy.linalg.null_space([1 / errors]).T / errors


def chromatic_distances(catches: Catches, *, noise: ArrayLike) -> Floats:
    """Give N x N distances among N x receptors."""
    return scipy.spatial.distance.squareform(
        scipy.spatial.distance.pdist(coordinates(catches, noise=noise))
    )


def luminance_distance(first: Catches, second: Catches, *, weber: float) -> Catches:
    """Give the contrast between luminance catches that broadcast together, with no last axis."""
    return np.abs(_log(first) - _log(second)) / weber


def _log(catches: Catches) -> Catches:
    if np.any(catches <= 0):
        raise InputError("A catch is not positive. Give linear catches, raised to their floor.")
    return np.log(catches)
