"""Telling a scene with no organism in it.

Something in any scene looks most like an organism. Where the classifier sees life in it, that is
enough. Shells, leaves and detached wings give it little to see, so they pass if they stand out
from their surroundings and do not look manufactured.
"""

import cv2
import numpy as np

from phenolens_services.io.photos import Pixels
from phenolens_services.segmentation.locate import Location
from phenolens_services.segmentation.masks import Binary, parts_of

_CLEAR_EVIDENCE = 1.5
_CLEAR_EVIDENCE_AGAINST = -4.5
_WORST_CUT = 0.18
_LEAST_NOVELTY = 0.45
_SMALL = 0.05
_INTRUDER_NOVELTY = 0.52
_MOST_SQUARENESS = 0.45
_BOX_FILL = 0.9
_DISC_FILL = 0.93


def is_empty(location: Location, mask: Binary, picture: Pixels) -> bool:
    """Say whether the object under `mask` is only background or equipment."""
    if location.patches.mean() < _SMALL and location.novelty < _INTRUDER_NOVELTY:
        return True  # a cord or clamp that reaches in from the border, and may pass for an insect
    if location.evidence > _CLEAR_EVIDENCE:
        return False
    return (
        location.evidence < _CLEAR_EVIDENCE_AGAINST
        or location.cut > _WORST_CUT
        or location.novelty < _LEAST_NOVELTY
        or _squareness(picture, mask) > _MOST_SQUARENESS
        or all(map(_is_box_or_disc, parts_of(mask)))
    )


def _squareness(picture: Pixels, mask: Binary) -> float:
    """Give the share of edge energy that lies along two perpendicular axes, as in a ruler."""
    grey = cv2.cvtColor(picture, cv2.COLOR_RGB2GRAY)
    near = cv2.dilate(mask.view(np.uint8), None, iterations=2) > 0
    across, down = (cv2.Scharr(grey, cv2.CV_32F, *axis)[near] for axis in ((1, 0), (0, 1)))
    energy = across**2 + down**2
    return float(abs(np.sum(energy * np.exp(4j * np.arctan2(down, across)))) / (energy.sum() + 1))


def _is_box_or_disc(part: Binary) -> bool:
    edge = cv2.findContours(part.view(np.uint8), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0][0]
    area = cv2.contourArea(edge)
    box, radius = cv2.minAreaRect(edge)[1], cv2.minEnclosingCircle(edge)[1]
    return area >= _BOX_FILL * box[0] * box[1] or area >= _DISC_FILL * np.pi * radius**2
