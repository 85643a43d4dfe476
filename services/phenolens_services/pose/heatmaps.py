"""From a pose network's heat maps to points."""

from dataclasses import dataclass

import cv2
import numpy as np
from numpy.typing import NDArray

from phenolens_services.io.letterbox import Letterbox
from phenolens_services.io.resizing import size_of

WINDOW_SIGMA = 3.0
"""In cells: how far around a peak its heat counts towards its place."""

_SHIFTS = 6


@dataclass(frozen=True)
class Peaks:
    """Where each point is."""

    points: NDArray[np.float64]
    """N x (x, y) in the photo's pixels; NaN where the point is absent."""
    confidence: NDArray[np.float64]
    """The height of each map's peak, from 0 to 1."""


def decode_heatmaps(
    heatmaps: NDArray[np.float32], presence: NDArray[np.float32], box: Letterbox
) -> Peaks:
    """Find each map's peak to a fraction of a cell. `heatmaps` is points x rows x columns."""
    cells = np.array([_peak_of(heatmap) for heatmap in heatmaps])
    points = box.points_out((cells + 0.5) / size_of(heatmaps[0]) * box.input_size - 0.5)
    points = points.clip(0, np.subtract(box.photo_size, 1))
    points[presence < 0.5] = np.nan
    return Peaks(points, heatmaps.max(axis=(1, 2)).clip(0, 1).astype(np.float64))


def _peak_of(heatmap: NDArray[np.float32]) -> NDArray[np.float64]:
    """Start at the highest cell, and move to the centre of the heat around it (mean shift)."""
    heat = heatmap.clip(1e-12)
    place = np.array(cv2.minMaxLoc(cv2.GaussianBlur(heat, (0, 0), 1))[3], float)
    columns, rows = map(np.arange, size_of(heat))
    for _ in range(_SHIFTS):
        across = np.exp(-((columns - place[0]) ** 2) / (2 * WINDOW_SIGMA**2))
        down = np.exp(-((rows - place[1]) ** 2) / (2 * WINDOW_SIGMA**2))
        by_column, by_row = down @ heat * across, heat @ across * down
        place = np.array([by_column @ columns, by_row @ rows]) / by_row.sum()
    return place
