"""A museum photo: a specimen on a board, with a ruler, grey standards and a label."""

from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np
from numpy.typing import NDArray

from phenolens_training.sample.moth import Canvas, draw_moth

_SIZE = (1800, 1200)
_PX_PER_MM = 14
REFLECTANCES = (0.02, 0.2, 0.4, 0.8, 0.99)
_GAMMA, _WHITE = 2.2, 0.85
_INK, _PAPER = (0.08, 0.08, 0.08), (0.93, 0.91, 0.84)


@dataclass(frozen=True)
class Scene:
    """A photo and the truth about it."""

    pixels: NDArray[np.uint8]
    mask: NDArray[np.uint8]
    """0 for background, 1 for the wings and 2 for the body."""
    points: NDArray[np.float64]
    """`moth.POINTS`, as (x, y)."""
    surfaces: Canvas
    """The picture under even light, and with no noise."""

    @cached_property
    def reflectance(self) -> Canvas:
        """Of the surfaces, in red, green and blue."""
        return self.surfaces.clip(0, 1) ** _GAMMA / _WHITE


def draw_scene(seed: int, *, specimen: bool = True) -> Scene:
    """Draw the scene with this number, or its equipment alone."""
    random = np.random.default_rng(seed)
    width, height = _SIZE
    board = (0.1, 0.1, 0.11) if seed % 3 == 2 else (0.8, 0.81, 0.8)
    canvas = np.full((height, width, 3), board, np.float32)
    _draw_ruler(canvas, left=int(random.integers(90, 200)), top=int(random.integers(1010, 1040)))
    _draw_standards(canvas, left=int(random.integers(1080, 1130)), y=1070)
    _draw_label(canvas, f"PL-{seed:04d}")

    moth = draw_moth(random)
    centre = (np.array(moth.classes.shape) - 1) / 2
    placing = cv2.getRotationMatrix2D(centre, random.uniform(-14, 14), random.uniform(0.85, 1.35))
    placing[:, 2] += (width / 2, 540) - centre + random.uniform(-1, 1, 2) * (130, 35)
    mask = cv2.warpAffine(moth.classes * specimen, placing, _SIZE, flags=cv2.INTER_NEAREST)
    cover = cv2.GaussianBlur((mask > 0).astype(np.float32), (3, 3), 0)[..., None]
    shadow = np.roll(cv2.blur(cover, (31, 31)), (12, 8), axis=(0, 1))[..., None]
    colours = cv2.warpAffine(moth.colours, placing, _SIZE)
    canvas = canvas * (1 - 0.2 * shadow) * (1 - cover) + colours * cover

    surfaces = cv2.GaussianBlur(canvas, (3, 3), 0.6)

    y, x = np.ogrid[-1 : 1 : height * 1j, -1 : 1 : width * 1j]
    canvas *= (1 - 0.05 * (x**2 + y**2))[..., None]
    canvas += 0.008 * random.standard_normal((height, width, 1), np.float32)
    pixels = np.rint(cv2.GaussianBlur(canvas, (3, 3), 0.6).clip(0, 1) * 255).astype(np.uint8)
    return Scene(pixels, mask, moth.points @ placing[:, :2].T + placing[:, 2], surfaces)


def _draw_ruler(canvas: Canvas, *, left: int, top: int) -> None:
    cv2.rectangle(canvas, (left - 30, top), (left + 50 * _PX_PER_MM + 40, top + 100), _PAPER, -1)
    for mm in range(51):
        x = left + mm * _PX_PER_MM
        tick = 50 if mm % 10 == 0 else 38 if mm % 5 == 0 else 24
        cv2.line(canvas, (x, top), (x, top + tick), _INK, 2)
        if mm % 10 == 0:
            _write(canvas, str(mm), (x - 14, top + 84))


def _draw_standards(canvas: Canvas, *, left: int, y: int) -> None:
    for index, reflectance in enumerate(REFLECTANCES):
        centre = (left + 140 * index, y)
        cv2.circle(canvas, centre, 62, (0.2, 0.2, 0.21), -1)
        cv2.circle(canvas, centre, 52, [(_WHITE * reflectance) ** (1 / _GAMMA)] * 3, -1)


def _draw_label(canvas: Canvas, number: str) -> None:
    cv2.rectangle(canvas, (50, 45), (370, 150), _PAPER, -1)
    _write(canvas, number, (70, 88))
    _write(canvas, "generated sample", (70, 128))


def _write(canvas: Canvas, text: str, origin: tuple[int, int]) -> None:
    left, baseline = origin
    ink = np.zeros((40, 300), np.uint8)  # OpenCV writes only on 8-bit pictures
    cv2.putText(ink, text, (0, 30), cv2.FONT_HERSHEY_SIMPLEX, 0.9, 230, 2, cv2.LINE_AA)
    canvas[baseline - 30 : baseline + 10, left : left + 300] *= 1 - ink[..., None] / 255
