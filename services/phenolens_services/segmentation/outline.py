"""The size and shape of a mask."""

import cv2
import numpy as np
from numpy.typing import NDArray

from phenolens.results import Outline

_CHORD = 6  # edge pixels: long enough to straighten a staircase, short enough to follow a curve


def measure_outline(mask: NDArray[np.uint8]) -> Outline:
    """Measure all the non-zero pixels of a mask, of which there must be some."""
    crop, left, top = _cropped(mask)
    contours, _ = cv2.findContours(crop, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_NONE)
    edges = [contour.reshape(-1, 2) for contour in contours]
    hull = cv2.convexHull(np.concatenate(edges)).reshape(-1, 2).astype(float)

    spans = (hull[:, None] - hull).reshape(-1, 2)
    lengths = np.hypot(*spans.T)
    longest = lengths.max()
    # A symmetrical shape has several longest spans. Taking the least width makes it turn-proof.
    normals = spans[lengths == longest][:, ::-1] * (1, -1) / max(longest, 1)
    moments = cv2.moments(crop, binaryImage=True)
    # Edges run through the centres of pixels, half a pixel inside the true outline.
    return Outline(
        area_px=round(moments["m00"]),
        length_px=longest + 1,
        width_px=np.ptp(hull @ normals.T, axis=0).min() + 1,
        perimeter_px=sum(_edge_length(edge) + np.pi for edge in edges),
        parts=len(edges),
        centre_x_px=left + moments["m10"] / moments["m00"],
        centre_y_px=top + moments["m01"] / moments["m00"],
    )


def class_areas(mask: NDArray[np.uint8], classes: tuple[str, ...]) -> dict[str, int]:
    """Count the pixels of each class."""
    if len(classes) == 1:
        return {classes[0]: cv2.countNonZero(mask)}
    crop, _, _ = _cropped(mask)
    return {name: int(np.count_nonzero(crop == label)) for label, name in enumerate(classes, 1)}


def _cropped(mask: NDArray[np.uint8]) -> tuple[NDArray[np.uint8], int, int]:
    """Give the mask within its bounding box, and that box's left and top."""
    rows = np.flatnonzero(mask.max(axis=1))
    band = mask[rows[0] : rows[-1] + 1]
    columns = np.flatnonzero(band.max(axis=0))
    return band[:, columns[0] : columns[-1] + 1], int(columns[0]), int(rows[0])


def _edge_length(edge: NDArray[np.int32]) -> float:
    """Measure by chords, since stepping from pixel to pixel overstates a slope by up to 8%."""
    chord = int(np.clip(len(edge) // 16, 1, _CHORD))
    return float(np.hypot(*(edge - np.roll(edge, chord, axis=0)).T).sum()) / chord
