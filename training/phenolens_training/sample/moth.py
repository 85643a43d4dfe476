"""An imaginary moth with its wings spread."""

import colorsys
from dataclasses import dataclass

import cv2
import numpy as np
from numpy.typing import NDArray
from scipy.interpolate import CubicSpline

POINTS = ("head", "abdomen_tip", "left_apex", "right_apex", "left_tornus", "right_tornus")

_SIDE = 900
_CENTRE = (_SIDE - 1) / 2
# Outlines of the right side, from the thorax, in halves of the canvas.
_FOREWING = [
    (0.03, -0.1), (0.3, -0.34), (0.62, -0.48), (0.86, -0.48),
    (0.8, -0.24), (0.66, 0.02), (0.3, 0.04), (0.04, 0.0),
]  # fmt: skip
_HINDWING = [
    (0.03, -0.02), (0.3, -0.03), (0.6, 0.04), (0.63, 0.24),
    (0.48, 0.42), (0.26, 0.48), (0.12, 0.3), (0.04, 0.1),
]  # fmt: skip
_APEX, _TORNUS = 3, 5

Canvas = NDArray[np.float32]


@dataclass(frozen=True)
class Moth:
    """A square picture of a moth, head up."""

    colours: Canvas
    """sRGB from 0 to 1."""
    classes: NDArray[np.uint8]
    points: NDArray[np.float64]


def draw_moth(random: np.random.Generator) -> Moth:
    """Draw a moth of random shape, colour and pattern."""
    colours = np.zeros((_SIDE, _SIDE, 3), np.float32)
    classes = np.zeros((_SIDE, _SIDE), np.uint8)
    hue = random.choice([0.03, 0.07, 0.1, 0.13, 0.3, 0.56]) + random.normal(0, 0.01)
    ground = np.array(colorsys.hsv_to_rgb(hue, random.uniform(0.45, 0.8), random.uniform(0.7, 0.9)))
    dark = ground * 0.15 + (0.14, 0.09, 0.06)

    outlines = []
    for template in (_HINDWING, _FOREWING):
        knots = np.array(template) * (1 + random.normal(0, 0.04, (len(template), 2)))
        outlines.append(knots * _CENTRE + _CENTRE)
        wing, cover = _draw_wing(outlines[-1], ground, dark, random)
        colours[cover], classes[cover] = wing[cover], 1
    length = random.uniform(0.3, 0.38)
    _draw_body(colours, classes, length, ground * 0.4 + dark * 0.7, random)
    for layer in (colours, classes):
        layer[:, : _SIDE // 2] = layer[:, : _SIDE // 2 - 1 : -1]
    colours *= 1 + 0.05 * _noise(random, 1) + 0.03 * _noise(random, 30)

    right = np.array([outlines[1][_APEX], outlines[0][_TORNUS]])
    left = right * (-1, 1) + (_SIDE - 1, 0)
    ends = np.array([(0, -0.22), (0, length + 0.04)]) * _CENTRE + _CENTRE
    return Moth(colours, classes, np.array([*ends, left[0], right[0], left[1], right[1]]))


def _draw_wing(
    knots: NDArray[np.float64], ground: Canvas, dark: Canvas, random: np.random.Generator
) -> tuple[Canvas, NDArray[np.bool_]]:
    closed = np.vstack([knots, knots[:1]])
    spline = CubicSpline(np.arange(len(closed)), closed, bc_type="periodic")
    edge = spline(np.linspace(0, len(knots), 200))
    cover = cv2.fillPoly(np.zeros((_SIDE, _SIDE), np.uint8), [edge.round().astype(np.int32)], 1)
    y, x = np.mgrid[:_SIDE, :_SIDE].astype(np.float32) - np.float32(_CENTRE)
    reach = np.hypot(x, y)[..., None] / _CENTRE + 0.012 * _noise(random, 9)
    scallops = 0.012 * np.abs(np.sin(np.arctan2(y, x) * 22))[..., None]

    shade = 0.75 * np.exp(-((reach / 0.24) ** 2)) + 0.12 * _noise(random, 3).clip(0)
    for band in random.uniform(0.28, 0.7, 3).tolist():
        shade += 0.6 * np.exp(-(((reach + scallops - band) / random.uniform(0.008, 0.03)) ** 2))
    inset = cv2.distanceTransform(cover, cv2.DIST_L2, 5)[..., None]
    shade += 0.8 * np.exp(-((inset / random.uniform(12, 30)) ** 2)) * (reach > 0.35)
    veins = np.zeros((_SIDE, _SIDE), np.uint8)
    for end in edge[35:150:11].astype(int).tolist():
        cv2.line(veins, (int(_CENTRE), int(_CENTRE)), end, 110, 2, cv2.LINE_AA)
    shade = (shade + veins[..., None] / np.float32(255)).clip(0, 1)
    wing = (ground * (1 - shade) + dark * shade).astype(np.float32)

    spot = (knots[2:6].mean(axis=0) * 0.8 + _CENTRE * 0.2).astype(int).tolist()
    radius = random.uniform(16, 34)
    for share, colour in (
        (1, dark),
        (0.8, ground * 0.3 + 0.65),
        (0.55, dark / 2),
        (0.15, ground * 0 + 0.9),
    ):
        cv2.circle(wing, spot, int(radius * share), colour.tolist(), -1)
    return wing, cover > 0


def _draw_body(
    colours: Canvas,
    classes: NDArray[np.uint8],
    length: float,
    colour: Canvas,
    random: np.random.Generator,
) -> None:
    y, x = (np.mgrid[:_SIDE, :_SIDE].astype(np.float32) - _CENTRE) / _CENTRE
    fur = 1 + 0.18 * _noise(random, 1.5)
    abdomen = (0.04 + length / 2, length / 2, 0.052, 0.18)
    for middle, half_length, half_width, rings in (
        abdomen,
        (-0.04, 0.13, 0.075, 0),
        (-0.18, 0.04, 0.048, 0),
    ):
        radius = (x / half_width) ** 2 + ((y - middle) / half_length) ** 2
        inside = radius < 1
        light = (1.15 - 0.55 * radius) * (1 + rings * np.sin(y * 130))
        colours[inside] = colour * light[inside, None] * fur[inside]
        classes[inside] = 2


def _noise(random: np.random.Generator, grain: float) -> Canvas:
    cells = int(_SIDE / grain / 2) + 2
    coarse = random.standard_normal((cells, cells), np.float32)
    return cv2.resize(coarse, (_SIDE, _SIDE), interpolation=cv2.INTER_CUBIC)[..., None]
