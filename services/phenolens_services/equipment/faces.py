"""Flat faces: regions of even colour with an edge all round, as standards and patches are."""

from collections.abc import Iterator
from dataclasses import dataclass

import cv2
import numpy as np
from numpy.typing import NDArray

from phenolens_services.equipment.patches import Floats, Mask, Patch, on_specimen
from phenolens_services.io.photos import Pixels
from phenolens_services.io.resizing import scaled, size_of

EDGE_WIDTH = 1.5  # pixels by which a face falls short of its true outline
_LONG_SIDE = 640
_TOE = 0.1  # of the picture's white: keeps the logarithm from magnifying noise in the blacks
_EDGE_STEPS = (0.08, 0.16, 0.32)  # in log brightness: no one step suits both noise and faint edges
_UNIT = 1 / 64  # of log brightness, as held in 8 bits
_MOST_RAGGEDNESS = 22  # perimeter squared over area; a square's is 16
_LEAST_FILL = 0.85  # dust leaves holes in a face, but a ring is mostly hole


@dataclass(frozen=True)
class Face:
    """A flat region of a `Survey`, described by the ellipse with the same moments."""

    outline: NDArray[np.int32]
    centre: Floats
    area: float
    spread: Floats
    """The 2 x 2 covariance of its places."""


class Survey:
    """A reduced picture in log brightness, where an edge is as strong at any exposure or tint."""

    def __init__(self, picture: Pixels, specimen: Mask | None) -> None:
        self._specimen = specimen
        self._full_size = size_of(picture)
        self.size = scaled(self._full_size, min(_LONG_SIDE / max(self._full_size), 1))
        while picture.shape[1] > 2 * self.size[0]:
            picture = cv2.resize(picture, scaled(size_of(picture), 0.5))
        self._finer = picture
        picture = cv2.medianBlur(cv2.resize(picture, self.size), 3)
        self._toe = _TOE * max(float(np.percentile(picture[::8, ::8], 99)), 1)
        curve = np.log1p(np.arange(256) / self._toe) / _UNIT
        self._tones = cv2.LUT(picture, np.rint(curve).clip(0, 255).astype(np.uint8))
        red, green, blue = cv2.split(cv2.morphologyEx(self._tones, cv2.MORPH_GRADIENT, None))
        self._edges = cv2.max(cv2.max(red, green), blue)

    def faces(self, least_area: float) -> Iterator[Face]:
        """Give the compact faces that edges of each strength enclose, most of them repeatedly."""
        shortest = 3 * np.sqrt(least_area)
        for step in _EDGE_STEPS:
            flat = (self._edges < round(step / _UNIT)).view(np.uint8)
            for outline in cv2.findContours(flat, cv2.RETR_LIST, cv2.CHAIN_APPROX_NONE)[0]:
                if len(outline) < shortest:
                    continue
                area = -cv2.contourArea(outline, oriented=True)  # negative round a hole
                least = max(least_area, len(outline) ** 2 / _MOST_RAGGEDNESS)
                if area >= least and _is_filled(outline, flat):
                    yield _describe(outline, area)

    @staticmethod
    def tone_of(share_of_white: float) -> float:
        """Give the log brightness of a share of the picture's white."""
        return float(np.log1p(share_of_white / _TOE))

    def tones_at(self, places: Floats) -> Floats:
        """Give the log brightness of each channel at rows x columns of (x, y) places."""
        return _sample(self._tones, places)

    def close_up(self, corner: Floats, size: tuple[int, int], zoom: float) -> Floats:
        """Give log grey, with its fine lines, from `corner` onwards at `zoom` times the scale."""
        # Sampled twice as finely and then averaged, which also smooths the steps of a dark picture.
        scale = np.divide(size_of(self._finer), self.size)
        to_finer = np.c_[np.diag(scale / (2 * zoom)), (corner + 0.5 - 0.25 / zoom) * scale - 0.5]
        fine = cv2.warpAffine(
            cv2.cvtColor(self._finer, cv2.COLOR_RGB2GRAY),
            to_finer,
            scaled(size, 2),
            flags=cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP,
            borderMode=cv2.BORDER_REPLICATE,
        )
        return cv2.log(cv2.resize(fine.astype(np.float32), size) / self._toe + 1)

    def edges_at(self, places: Floats) -> Floats:
        """Give the greatest step in log brightness at rows x columns of (x, y) places."""
        return _sample(self._edges, places)

    def hidden(self, places: Floats) -> Mask:
        """Say which places are on the specimen or out of the frame."""
        outside = ((places < 0) | (places > np.subtract(self.size, 1))).any(axis=-1)
        return outside | on_specimen(places, self.size, self._specimen)

    def patch(self, centre: Floats, radius: float) -> Patch:
        """Give a disc in the pixels of the whole picture."""
        scale = np.divide(self._full_size, self.size)
        x, y = (centre + 0.5) * scale - 0.5
        return Patch(float(x), float(y), float(radius * scale.min()))


def disc(centres: Floats, radii: Floats | float) -> Floats:
    """Spread places evenly over each of N discs, as a sunflower does its seeds: N x 48 x 2."""
    seeds = np.arange(48) + 0.5
    turns = np.sqrt(seeds / len(seeds)) * np.exp(1j * np.pi * (3 - np.sqrt(5)) * seeds)
    return centres[:, None] + np.reshape(radii, (-1, 1, 1)) * np.c_[turns.real, turns.imag]


def _is_filled(outline: NDArray[np.int32], flat: NDArray[np.uint8]) -> bool:
    left, top, width, height = cv2.boundingRect(outline)
    box = flat[top : top + height, left : left + width]
    inside = cv2.drawContours(np.zeros_like(box), [outline], 0, 1, -1, offset=(-left, -top))
    return cv2.countNonZero(inside & box) >= _LEAST_FILL * cv2.countNonZero(inside)


def _describe(outline: NDArray[np.int32], area: float) -> Face:
    moments = cv2.moments(outline)
    spread = [[moments["mu20"], moments["mu11"]], [moments["mu11"], moments["mu02"]]]
    centre = np.array([moments["m10"], moments["m01"]]) / area
    return Face(outline.reshape(-1, 2), centre, area, np.array(spread) / area)


def _sample(field: NDArray[np.uint8], places: Floats) -> Floats:
    places = places.astype(np.float32)
    return cv2.remap(field, places, None, cv2.INTER_LINEAR, None, cv2.BORDER_REPLICATE) * _UNIT
