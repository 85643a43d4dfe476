"""He et al.'s (2023) test of a pose model: are colours at its points those at the labels?"""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.stats import pearsonr

from phenolens_services.io.letterbox import Letterbox
from phenolens_services.io.photos import Pixels
from phenolens_services.io.resizing import size_of
from phenolens_services.pose.regions import Region, box_region, heat_region, ideal_heat_region

Floats = NDArray[np.float64]

_METHODS = ("bbox_20", "heatmap_90")


def point_colours(
    picture: Pixels,
    box: Letterbox,
    labelled: Floats,
    found: Floats,
    heatmaps: NDArray[np.float32],
    sigma: float,
) -> Floats:
    """Give methods x points x (labelled, found) x RGB; NaN where either point is absent."""
    frames = box.photo_size, size_of(picture)
    colours = np.full((len(_METHODS), len(labelled), 2, 3), np.nan)
    for index in np.flatnonzero(np.isfinite(labelled + found).all(axis=1)):
        boxes = [box_region(points[index], *frames) for points in (labelled, found)]
        heats = [
            ideal_heat_region(labelled[index], *frames),
            heat_region(heatmaps[index], sigma, box, frames[1]),
        ]
        colours[:, index] = [[_mean(picture, region) for region in pair] for pair in (boxes, heats)]
    return colours


def colour_correlations(colours: Sequence[Floats], names: Sequence[str]) -> dict[str, Any]:
    """Give Pearson's r over some photos' `point_colours`: for all points, and for each."""
    return {
        method: {
            "all": _pearson(values),
            "points": {name: _pearson(values[:, index]) for index, name in enumerate(names)},
        }
        for method, values in zip(_METHODS, np.stack(colours, axis=1), strict=True)
    }


def _mean(picture: Pixels, region: Region) -> Floats:
    if not (total := region.weights.sum()):  # a label may lie off the photo
        return np.full(3, np.nan)
    return np.tensordot(region.weights, picture[region.area], 2) / total


def _pearson(colours: Floats) -> float | None:
    pairs = np.moveaxis(colours, -2, 0).reshape(2, -1)
    pairs = pairs[:, np.isfinite(pairs).all(axis=0)]
    if pairs.shape[1] < 6 or not np.ptp(pairs, axis=1).all():
        return None
    return round(float(pearsonr(*pairs).statistic), 5)
