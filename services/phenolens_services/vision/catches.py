"""Steps on linear quantum catches, ... x receptors. NaN stays NaN."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

Catches = NDArray[np.floating[Any]]

FLOOR = 1e-4
"""The least catch, as a share of a perfect white's: below what an instrument tells from black."""


class Floored(NamedTuple):
    """Positive catches, and which of them were raised to be so."""

    catches: Catches
    raised: NDArray[np.bool_]


def floored(catches: Catches, *, white: Catches | float = 1.0) -> Floored:
    """Raise catches below `FLOOR` of a perfect white's to that, so that all have a logarithm."""
    least = FLOOR * white
    return Floored(np.maximum(catches, least), catches < least)


def von_kries(catches: Catches, *, background: Catches) -> Catches:
    """Give catches as multiples of those of the background that the eye has adapted to."""
    return catches / background


def relative(catches: Catches) -> Catches:
    """Give positive catches as shares of their sum. Leave the luminance channel out."""
    return catches / catches.sum(-1, keepdims=True)
