"""A copy stand with known reflectances, in the channels of the sample's imaginary camera."""

import cv2
import numpy as np

from phenolens import Options, Pair, Standards
from phenolens_training.sample.dng import Exposure, photograph

PERCENTS = (2, 20, 40, 80, 99)
CENTRES = tuple((80 + 120 * index, 400) for index in range(5))
PLUMAGE = {"vR": 0.5, "vG": 0.35, "vB": 0.2, "uR": 0.3, "uG": 0.3, "uB": 0.25}
VISIBLE = Exposure(gains=(0.4, 0.7, 0.5))
UV = Exposure(gains=(0.4, 0.06, 0.2), shift_px=(5.3, -3.6), zoom=1.006, seed=1)


def scene(plumage=PLUMAGE, centre=(320, 170), axes=(200, 90), angle=10):
    """An oval above five standards on dark cloth, as rows x columns x the channels of `PLUMAGE`."""
    layers = []
    for value in plumage.values():
        layer = np.full((480, 640), 0.008, np.float32)
        cv2.ellipse(layer, centre, axes, angle, 0, 360, value, -1)
        for place, percent in zip(CENTRES, PERCENTS, strict=True):
            cv2.circle(layer, place, 50, 0.1, -1)
            cv2.circle(layer, place, 42, percent / 100, -1)
        layers.append(cv2.GaussianBlur(layer, (0, 0), 1))
    return np.dstack(layers)


def raw(stand, exposure=VISIBLE):
    return photograph(np.ascontiguousarray(stand[..., :3]), exposure)


def raw_pair(stand, visible=VISIBLE, uv=UV):
    return Pair(raw(stand, visible), raw(stand[..., 3:], uv))


def options(percents=PERCENTS, at=CENTRES, **others):
    standards = Standards(reflectance_percent=percents, at=at, radius_px=30 if at else None)
    return Options(standards=standards, **{"method": "threshold"} | others)


def reflectance(result):
    return result.calibrated.regions[0].reflectance


def truth(channels=("vR", "vG", "vB"), plumage=PLUMAGE):
    return {channel: plumage[channel] for channel in channels}
