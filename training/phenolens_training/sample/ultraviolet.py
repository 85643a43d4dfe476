"""The sample's scenes as spectra, and as visible and UV pairs from an imaginary camera."""

from dataclasses import dataclass

import cv2
import numpy as np
from numpy.typing import NDArray
from scipy.special import expit

from phenolens_services.vision.curves import GRID_NM
from phenolens_training.sample.dng import Exposure, photograph
from phenolens_training.sample.scene import Scene

_BAND_EDGES_NM = (400, 490, 580)
_CAMERA_NM = {  # peak and width
    "vR": (600, 30), "vG": (530, 35), "vB": (458, 28),
    "uR": (362, 15), "uG": (366, 15), "uB": (376, 12),
}  # fmt: skip


@dataclass(frozen=True)
class RawPair:
    """Two DNG files, and the truth about them."""

    visible: bytes
    uv: bytes
    spectrum: NDArray[np.float64]
    """The specimen's mean reflectance on `GRID_NM`."""


def camera_curves() -> dict[str, NDArray[np.float64]]:
    """Give each channel's sensitivity on `GRID_NM`. Each sums to 1."""
    bells = {
        name: np.exp(-0.5 * ((GRID_NM - peak) / width) ** 2)
        for name, (peak, width) in _CAMERA_NM.items()
    }
    return {name: bell / bell.sum() for name, bell in bells.items()}


def photograph_pair(scene: Scene, seed: int, *, uv_patch: bool) -> RawPair:
    """Photograph a scene twice, at a random exposure and with the UV photo a little displaced."""
    random = np.random.default_rng(seed)
    weights = np.dstack([scene.reflectance, _uv_reflectance(scene, uv_patch)])
    channels_of_weights = np.array(list(camera_curves().values())) @ _bands().T
    visible, uv = (cv2.transform(weights, half) for half in np.split(channels_of_weights, 2))
    bright, faint = random.uniform(0.6, 0.8), random.uniform(0.3, 0.5)
    second = Exposure(
        gains=(faint, faint / 6, faint / 2),
        shift_px=(random.uniform(-9, 9), random.uniform(-9, 9)),
        zoom=random.uniform(1.002, 1.008),
        seed=2 * seed + 1,
    )
    first = Exposure(gains=(bright / 2, bright, bright / 1.5), seed=2 * seed)
    return RawPair(
        visible=photograph(visible, first, channels_of_weights[:3, :3]),
        uv=photograph(uv, second),
        spectrum=weights[scene.mask > 0].mean(axis=0, dtype=float) @ _bands(),
    )


def _bands() -> NDArray[np.float64]:
    """Give red, green, blue and UV bands that sum to 1, so that equal weights make a flat grey."""
    above = [np.ones_like(GRID_NM), *(expit((GRID_NM - edge) / 12) for edge in _BAND_EDGES_NM)]
    return -np.diff([*above, np.zeros_like(GRID_NM)], axis=0)[::-1]


def _uv_reflectance(scene: Scene, uv_patch: bool) -> NDArray[np.float32]:
    """Keep the equipment grey. Pigments absorb UV, but some wings have a band that shines in it."""
    blue = scene.reflectance[..., 2]
    uv = np.where(scene.mask > 0, 0.2 * blue, blue)
    if uv_patch:
        head, tip, left, right = scene.points[:4]
        rows, columns = np.indices(blue.shape, np.float32)
        x, y = 0.6 * head + 0.4 * tip
        reach = np.hypot(columns - x, rows - y) / np.linalg.norm(left - right)
        band = expit((0.09 - np.abs(reach - 0.27)) * 200) * (scene.mask == 1)
        uv += 0.8 * band * scene.reflectance.max(axis=2)
    return uv.astype(np.float32)
