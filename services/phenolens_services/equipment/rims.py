"""Discs too faint to have a closed outline, found by the edges that circle them."""

import cv2
import numpy as np

from phenolens_services.equipment.faces import Survey
from phenolens_services.equipment.patches import Floats

_RADIUS = 14  # pixels of a face, at the scale of the search
_RIM = (0.92, 1.35)  # radii between which a face ends and its holder's edges run
_FAINT_SLOPE = 0.01  # log brightness a pixel, below which an edge counts for little
_LEAST_CIRCLING = 0.4  # 1 if every edge in the rim ran round the centre, and 0 by chance
_SECTORS = 12
_LEAST_IN_A_SECTOR = 0.05
_MOST_TRIED = 20


def find_rims(survey: Survey, radius: float, low: Floats, high: Floats) -> Floats:
    """Give the centres, N x 2, of the rims round faces of `radius`, between two corners."""
    zoom, reach = _RADIUS / radius, int(_RIM[1] * _RADIUS) + 1
    corner = np.maximum(low, 0) - reach / zoom
    width, height = ((np.minimum(high, survey.size) - corner) * zoom).astype(int) + reach
    grey = survey.close_up(corner, (int(width), int(height)), zoom)

    # Squaring a complex slope makes a rising edge the same as a falling one.
    slopes = (cv2.Scharr(grey, -1, 1, 0) + 1j * cv2.Scharr(grey, -1, 0, 1)) / 32
    grain = slopes**2 / (abs(slopes) ** 2 + _FAINT_SLOPE**2)
    span = np.arange(-reach, reach + 1)
    offsets = span + 1j * span[:, None]
    rim = (abs(offsets) >= _RIM[0] * _RADIUS) & (abs(offsets) <= _RIM[1] * _RADIUS)
    ring = rim * np.exp(2j * np.angle(offsets)) / rim.sum()
    circling = cv2.filter2D(grain.real, -1, ring.real) + cv2.filter2D(grain.imag, -1, ring.imag)
    circling = circling[reach:-reach, reach:-reach]

    sectors = (np.angle(offsets[rim]) / (2 * np.pi) % 1 * _SECTORS).astype(int)
    centres = []
    for _ in range(_MOST_TRIED):
        _, best, _, (x, y) = cv2.minMaxLoc(circling)
        if best < _LEAST_CIRCLING:
            break
        cv2.circle(circling, (x, y), reach, 0, -1)
        votes = (grain[y : y + len(span), x : x + len(span)] * ring.conj())[rim].real
        if np.bincount(sectors, votes).min() * _SECTORS > _LEAST_IN_A_SECTOR:
            centres.append((x, y))
    return corner + (np.reshape(centres, (-1, 2)) + reach) / zoom
