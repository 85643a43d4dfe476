"""Laying a UV photo over its visible partner, by shift and scale.

What is bright in one may be dark in the other, so they are matched on where edges lie and which
way they run, whatever their strength or sign.
"""

from dataclasses import dataclass, replace

import cv2
import numpy as np
from numpy.typing import NDArray

from phenolens_services.io.photos.response import Response
from phenolens_services.io.resizing import resize, scaled, size_of

Field = NDArray[np.float32]

_LONG_SIDE = 640
_COARSE_LEVELS = 2
_SAMPLES = 4000
_STEPS = 8


@dataclass(frozen=True)
class Warp:
    """A visible place p shows in the UV photo at c + scale (p - c) + shift, for the centre c."""

    shift: NDArray[np.float64]
    """As shares of the width and height."""
    scale: float

    def matrix(self, size: tuple[int, int]) -> NDArray[np.float64]:
        """Give the 2 x 3 matrix for photos of this size."""
        offset = (1 - self.scale) * np.subtract(size, 1) / 2 + self.shift * size
        return np.column_stack([self.scale * np.eye(2), offset])

    def undo(self, uv: Response, size: tuple[int, int]) -> Response:
        """Resample the UV photo onto a grid of the visible one. Past its edge, all is clipped."""
        matrix, flags = self.matrix(size), cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
        codes, clipped = (
            np.atleast_3d(
                cv2.warpAffine(resize(layer, size), matrix, size, flags=flags, borderValue=edge)
            )
            for layer, edge in ((uv.codes, (0,) * 4), (uv.clipped, (255,) * 4))
        )
        return replace(uv, codes=codes, clipped=clipped)


def align(visible: Response, uv: Response, specimen: NDArray[np.bool_]) -> tuple[Warp, float]:
    """Find the warp, and the correlation that it leaves between edges on and around the specimen.

    Equipment is the same from one pair to the next, so only the specimen can show a wrong partner.
    """
    full = size_of(visible.codes)
    size = scaled(full, 1 / max(round(max(full) / _LONG_SIDE), 1))
    levels = [(_edges(visible, size), _edges(uv, size))]
    for _ in range(_COARSE_LEVELS):
        levels.append((cv2.pyrDown(levels[-1][0]), cv2.pyrDown(levels[-1][1])))
    warp = Warp(_coarse_shift(*levels[-1]), 1)
    for fixed, moving in reversed(levels):
        warp = _refine(fixed, moving, warp)
    return warp, _agreement(*levels[0], warp, specimen)


def _edges(response: Response, size: tuple[int, int]) -> Field:
    """Give the squared gradient, as two channels, against the energy of its surroundings."""
    codes = np.atleast_3d(resize(response.codes, size)).astype(np.float32)
    light = np.maximum(np.subtract(cv2.mean(codes)[: codes.shape[2]], response.levels.black), 1)
    # Each channel counts alike, but for green: it is nearly blind to UV.
    weights = [(name != "G") / mean for name, mean in zip(response.channels, light, strict=True)]
    grey = cv2.GaussianBlur(cv2.transform(codes, np.array([weights])), (5, 5), 0.8)
    across, down = cv2.Scharr(grey, -1, 1, 0), cv2.Scharr(grey, -1, 0, 1)
    energy = across**2 + down**2
    floor = 4 * float(np.median(energy[::5, ::5])) + 1e-3 * float(energy.mean()) + 1e-12
    weight = 1 / (cv2.GaussianBlur(energy, (13, 13), 3) + floor)
    doubled = cv2.merge([(across**2 - down**2) * weight, 2 * across * down * weight])
    return cv2.GaussianBlur(doubled, (5, 5), 1)


def _coarse_shift(fixed: Field, moving: Field) -> NDArray[np.float64]:
    first, second = (cv2.dft(field - field.mean(axis=(0, 1))) for field in (fixed, moving))
    correlation = cv2.idft(cv2.mulSpectrums(second, first, 0, conjB=True))[..., 0]
    peak = cv2.minMaxLoc(np.ascontiguousarray(correlation))[3]
    return (np.divide(peak, size_of(fixed)) + 0.5) % 1 - 0.5


def _refine(fixed: Field, moving: Field, warp: Warp) -> Warp:
    """Take Gauss-Newton steps on a sample of the places where the fields are steep."""
    size = size_of(fixed)
    slopes = [cv2.Sobel(fixed, -1, *order, scale=1 / 8) for order in ((1, 0), (0, 1))]
    steepness = cv2.transform(slopes[0] ** 2 + slopes[1] ** 2, np.ones((1, 2)))
    steep = np.flatnonzero(steepness >= np.quantile(steepness[::3, ::3], 0.9))
    rows, columns = np.unravel_index(steep[:: len(steep) // _SAMPLES + 1], steepness.shape)
    places = np.column_stack([columns, rows, np.ones_like(rows)])
    target, across, down = (field[rows, columns] for field in (fixed, *slopes))
    x, y = (places[:, :2] - np.subtract(size, 1) / 2).T[..., None]
    # The last column lets the UV photo's edges be fainter.
    design = np.stack([across, down, across * x + down * y, target], axis=2).reshape(-1, 4)
    for _ in range(_STEPS):
        at = (places @ warp.matrix(size).T).astype(np.float32)[None]
        seen = cv2.remap(moving, at, None, cv2.INTER_LINEAR).ravel()
        *motion, gain = np.linalg.lstsq(design.T @ design, design.T @ seen)[0]
        step = np.array(motion) / max(gain, 0.3)
        warp = Warp(warp.shift - step[:2] / size, warp.scale - step[2])
    return warp


def _agreement(fixed: Field, moving: Field, warp: Warp, specimen: NDArray[np.bool_]) -> float:
    size = size_of(fixed)
    near = cv2.resize(specimen.view(np.uint8), size, interpolation=cv2.INTER_NEAREST_EXACT)
    near = cv2.dilate(near, np.ones((9, 9), np.uint8)) > 0
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    aligned = cv2.warpAffine(moving, warp.matrix(size), size, flags=flags)
    first, second = (field[near] if near.any() else field for field in (fixed, aligned))
    return float(np.vdot(first, second) / (np.linalg.norm(first) * np.linalg.norm(second) + 1e-12))
