"""Distances between groups of specimens."""

from collections.abc import Callable, Sequence

import numpy as np
import pandas as pd
from scipy import sparse

from phenolens.analysis.columns import Floats, Frame, Texts, labelled
from phenolens.errors import InputError, LimitError

MAX_GROUPS = 2_000
_EARTH_RADIUS_KM = 6371.0088
_PAIRS_AT_ONCE = 2**21

Groups = Sequence[str] | Texts


def mean_distances(values: Floats, groups: Groups) -> Frame:
    """Give the mean Euclidean distance between the members of each two groups.

    The diagonal is the mean among a group's own members, and NaN for a group of one.
    """
    return _mean_of_pairs(values, groups, lambda distances: distances)


def centroid_distances(values: Floats, groups: Groups) -> Frame:
    """Give the Euclidean distance between each two groups' means."""
    names, members = _members(groups)
    centroids = members @ values / members.sum(axis=1)[:, None]
    return mean_distances(centroids, names).fillna(0.0)


def geographic_distances(latitudes: Floats, longitudes: Floats, groups: Groups) -> Frame:
    """Give mean great-circle distances in km, as `mean_distances` does, from decimal degrees.

    Specimens with no place are left out, as are groups with none.
    """
    known = ~np.isnan(latitudes + longitudes)
    if not known.any() or (abs(latitudes) > 90).any() or (abs(longitudes) > 360).any():
        raise InputError("The places are empty or out of range. Give them in decimal degrees.")
    north, east = np.radians([latitudes[known], longitudes[known]])
    points = [np.cos(north) * np.cos(east), np.cos(north) * np.sin(east), np.sin(north)]
    return _mean_of_pairs(
        np.column_stack(points),
        np.asarray(groups, object)[known],
        lambda chords: 2 * _EARTH_RADIUS_KM * np.arcsin(np.minimum(chords / 2, 1)),
    )


def _members(groups: Groups) -> tuple[list[str], sparse.csc_array]:
    """Give the groups in order, and a matrix of groups x specimens that marks their members."""
    codes, names = pd.factorize(np.asarray(groups, object), sort=True)
    if len(names) > MAX_GROUPS:
        raise LimitError(f"There are over {MAX_GROUPS:,} groups. Group the specimens more broadly.")
    return list(names), sparse.csc_array((np.ones(len(codes)), (codes, np.arange(len(codes)))))


def _mean_of_pairs(values: Floats, groups: Groups, convert: Callable[[Floats], Floats]) -> Frame:
    names, members = _members(groups)
    values = values - values.mean(axis=0)
    squares, ones = (values**2).sum(axis=1), np.ones(len(values))
    left = np.column_stack([-2 * values, squares, ones])
    right = np.column_stack([values, ones, squares])
    sums = np.zeros((len(names), len(names)))
    step = max(_PAIRS_AT_ONCE // len(values), 1)
    for start in range(0, len(values), step):
        # Each pair once: these specimens against those that follow them.
        here = slice(start, start + step)
        block = left[start:] @ right[here].T
        block[:step] = np.tril(block[:step], -1)
        distances = convert(np.sqrt(np.maximum(block, 0, out=block), out=block))
        sums += members[:, here] @ (members[:, start:] @ distances).T
    sizes = members.sum(axis=1)
    with np.errstate(invalid="ignore"):
        return labelled((sums + sums.T) / (np.outer(sizes, sizes) - np.diag(sizes)), names)
