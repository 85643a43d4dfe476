"""Small scenes whose answers are known."""

import cv2
import numpy as np

CHANNELS = "l,m,s,u,d"
SHAPE = (180, 200)
CORNERS = ((100, 60), (135, 120), (65, 120))


def triangle(shape=SHAPE):
    return cv2.fillPoly(np.zeros(shape, np.uint8), [np.array(CORNERS)], 1).astype(bool)


def bark(seed=0, shape=SHAPE, contrast=0.05):
    noise = cv2.GaussianBlur(np.random.default_rng(seed).normal(size=shape), (0, 0), 1.5)
    return (0.3 + contrast * noise / noise.std()).clip(0.01).astype(np.float32)


def stack(gains=(1, 1, 1, 1, 1), seed=0):
    """Grey bark in `CHANNELS`, each of which is multiplied by its gain inside the triangle."""
    return bark(seed)[..., None] * np.where(triangle()[..., None], gains, 1).astype(np.float32)


def photo(colour=(220, 40, 40), seed=0):
    pixels = np.repeat((bark(seed) * 400).astype(np.uint8)[..., None], 3, axis=2)
    pixels[triangle()] = colour
    return pixels


def stripes(wavelength, shape=SHAPE):
    wave = 0.5 + 0.25 * np.sin(2 * np.pi * np.arange(shape[1]) / wavelength)
    return np.tile(wave, (shape[0], 1)).astype(np.float32)
