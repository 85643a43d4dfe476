"""The geometry of the report's plots, which its template draws as SVG."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations

import numpy as np
from numpy.typing import ArrayLike, NDArray

from phenolens_services.batch.table import Row
from phenolens_services.io.photos.rendering import encode_srgb
from phenolens_services.vision import tetrahedron

Place = tuple[float, float]

_MOST_BINS = 24
_TILT = np.radians(18)
_CHANNEL_COLOURS = {"vR": "#d64545", "vG": "#3a9b54", "vB": "#3f7fd9"}
_UV_COLOUR = "#9b59d0"


@dataclass(frozen=True)
class Histogram:
    """One column's distribution."""

    title: str
    counts: list[int]
    edges: list[float]
    median: float


def histogram(title: str, values: list[float]) -> Histogram:
    """Count values into even bins."""
    counts, edges = np.histogram(np.round(values, 4), min(len(values), _MOST_BINS))
    return Histogram(title, counts.tolist(), edges.tolist(), float(np.median(values)))


@dataclass(frozen=True)
class CalibrationCurve:
    """A channel's standards, as (share of the file's range, reflectance in percent)."""

    channel: str
    colour: str
    fitted: list[Place]
    stated: list[Place]
    dropped: list[Place]


def calibration_curves(standards: list[Row]) -> list[CalibrationCurve]:
    """Give a curve for each channel of a photo or a pair."""
    curves: dict[str, CalibrationCurve] = {}
    for standard in sorted(standards, key=lambda standard: standard["reflectance_percent"]):
        for channel, response in standard["response"].items():
            colour = _CHANNEL_COLOURS.get(channel, _UV_COLOUR)
            curve = curves.setdefault(channel, CalibrationCurve(channel, colour, [], [], []))
            x = round(100 * response, 1)
            marks = curve.dropped if standard["fault"] else curve.stated
            marks.append((x, standard["reflectance_percent"]))
            if standard["fitted_percent"] and not standard["fault"]:
                curve.fitted.append((x, round(standard["fitted_percent"][channel], 1)))
    return list(curves.values())


@dataclass(frozen=True)
class TetrahedronView:
    """The colour space from one side, with y down."""

    corners: dict[str, Place]
    edges: list[tuple[Place, ...]]
    cells: list[tuple[Place, str]]
    means: list[tuple[Place, str, str]]
    """Each with its colour and its photo."""


def tetrahedron_views(
    receptors: Sequence[str], means: dict[str, list[float]], cells: list[list[float]]
) -> list[TetrahedronView]:
    """Draw relative catches from the side, and from above the first receptor's corner."""
    side = np.array([(1, 0), (0, -np.sin(_TILT)), (0, -np.cos(_TILT))])
    above = np.array([(1, 0), (0, -1), (0, 0)])
    return [_view(projection, receptors, means, cells) for projection in (side, above)]


def _view(
    projection: NDArray[np.float64],
    receptors: Sequence[str],
    means: dict[str, list[float]],
    cells: list[list[float]],
) -> TetrahedronView:
    def places(relative: ArrayLike) -> list[Place]:
        flat = tetrahedron.coordinates(np.reshape(relative, (-1, 4))) @ projection
        return [(x, y) for x, y in (100 * flat).round(1).tolist()]

    corners, centres = places(np.eye(4)), list(means.values())
    return TetrahedronView(
        corners=dict(zip(receptors, corners, strict=True)),
        edges=list(combinations(corners, 2)),
        cells=list(zip(places(cells), map(_swatch, cells), strict=True)),
        means=list(zip(places(centres), map(_swatch, centres), means, strict=True)),
    )


def _swatch(relative: list[float]) -> str:
    """Show the three longer receptors as blue, green and red."""
    light = np.array(relative[:0:-1]) + 1e-3
    red, green, blue = (255 * encode_srgb(0.7 * light / light.max())).astype(int)
    return f"#{red:02x}{green:02x}{blue:02x}"
