"""Discs too faint to have a closed outline, found by the edges that circle them."""

import cv2
import numpy as np

from phenolens_services.equipment.faces import Survey
from phenolens_services.equipment.patches import Floats
from phenolens_services.io.resizing import resize, scaled, size_of

_RADIUS = 14  # pixels of a face, at the scale of the search
_RIM = (0.95, 1.4)  # radii between which a face ends and its holder's edges run
_FAINT_SLOPE = 0.01  # log brightness a pixel, below which an edge counts for little
_SECTORS = 12
_LEAST_CIRCLING = 0.4  # 1 if every edge in the rim ran round the centre, and 0 by chance
_LEAST_IN_A_SECTOR = 0.1
_MOST_TRIED = 20


def find_rims(survey: Survey, radius: float, low: Floats, high: Floats) -> Floats:
    """Give the centres, N x 2, of the rims round faces of `radius`, between two corners."""
    left, top = np.maximum(low - _RIM[1] * radius, 0).astype(int)
    right, bottom = (high + _RIM[1] * radius).astype(int)
    crop = cv2.transform(survey.tones_within(left, top, right, bottom), np.full((1, 3), 1 / 3))
    small = resize(crop, scaled(size_of(crop), min(_RADIUS / radius, 1)))
    scale = np.divide(size_of(crop), size_of(small))
    radius /= scale[0]

    # Squaring a complex slope makes a rising edge the same as a falling one.
    reach = int(_RIM[1] * radius) + 1
    slopes = (cv2.Scharr(small, -1, 1, 0) + 1j * cv2.Scharr(small, -1, 0, 1)) / 32
    grain = np.pad(slopes**2 / (abs(slopes) ** 2 + _FAINT_SLOPE**2), reach)
    span = np.arange(-reach, reach + 1)
    offsets = span + 1j * span[:, None]
    rim = (abs(offsets) >= _RIM[0] * radius) & (abs(offsets) <= _RIM[1] * radius)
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
    return (np.reshape(centres, (-1, 2)) + 0.5) * scale - 0.5 + (left, top)
