"""The colour space of the clutter measures of Rosenholtz, Li and Nakano (2007)."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from phenolens.errors import InputError
from phenolens_services.io.photos.rendering import XYZ_OF_LINEAR_SRGB

Plane = NDArray[np.float32]

SMALLEST_SIDE = 32

_WHITE = np.array([[95.047], [100], [108.883]], np.float32)
_LAB_OF_CURVED = np.array([[0, 116, 0], [500, -500, 0], [0, 200, -200]], np.float32)
_KNEE = 0.008856


def clutter_lab(rgb: Sequence[Plane]) -> Plane:
    """Convert three planes of linear sRGB, from 0 to 1, to 3 x rows x columns.

    This is CIELAB against a white a hundred times too bright, so that L runs from 0 to 9. The
    authors' code has it so, and their constants and published values rest on it.
    """
    rows, columns = rgb[0].shape
    if min(rows, columns) < SMALLEST_SIDE:
        raise InputError(
            f"{columns} x {rows} pixels is too small for three scales of clutter, which need "
            f"{SMALLEST_SIDE} on each side. Use a larger scene, or leave those metrics out."
        )
    xyz = (XYZ_OF_LINEAR_SRGB / _WHITE) @ np.reshape(rgb, (3, -1))
    # CIELAB's offset cancels in all three, and leaving it out keeps float32's digits for the rest.
    curved, bright = xyz * np.float32(7.787), xyz >= _KNEE
    curved[bright] = np.cbrt(xyz[bright]) - np.float32(16 / 116)
    return (_LAB_OF_CURVED @ curved).reshape(3, rows, columns)
