"""The tetrahedral colour space of Stoddard and Prum (2008), with the axes that pavo uses."""

from typing import NamedTuple

import numpy as np
import scipy

from phenolens_services.vision.catches import Catches
from phenolens_services.vision.curves import Floats

VERTICES = np.array(
    [
        (0, 0, 0.75),
        (-(6**0.5) / 4, -(2**0.5) / 4, -0.25),
        (0, 2**0.5 / 2, -0.25),
        (6**0.5 / 4, -(2**0.5) / 4, -0.25),
    ]
)
"""Where u, s, m and l alone lie. The achromatic point is the origin."""
_NEGLIGIBLE = 1e-9


class Polar(NamedTuple):
    """Hue and saturation. The achromatic point's angles are NaN."""

    theta_rad: Floats
    phi_rad: Floats
    r: Floats
    r_achieved: Floats
    """`r` as a share of the greatest that the hue allows."""


def coordinates(relative: Catches) -> Floats:
    """Give ... x (x, y, z) for relative catches, ... x (u, s, m, l)."""
    return relative @ VERTICES


def polar(relative: Catches) -> Polar:
    """Give the hue and saturation of relative catches, ... x (u, s, m, l)."""
    x, y, z = np.moveaxis(coordinates(relative), -1, 0)
    r = np.sqrt(x**2 + y**2 + z**2)
    theta, phi = np.where(r > _NEGLIGIBLE, np.arctan2([y, z], [x, np.hypot(x, y)]), np.nan)
    return Polar(theta, phi, r, 1 - 4 * np.min(relative, axis=-1))


def volume(relative: Catches) -> float:
    """Give the volume of the convex hull of relative catches, ... x (u, s, m, l).

    Colours with a NaN are left out. Colours that lie in one plane have no volume.
    """
    points = coordinates(relative).reshape(-1, 3)
    points = points[np.isfinite(points).all(-1)]
    if len(points) < 4 or np.linalg.matrix_rank(points - points[0], tol=_NEGLIGIBLE) < 3:
        return 0.0
    return float(scipy.spatial.ConvexHull(points).volume)
