"""Where to read a standard or a chart's patch, and keeping clear of the specimen."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

Mask = NDArray[np.bool_]
Floats = NDArray[np.floating[Any]]


@dataclass(frozen=True)
class Patch:
    """A disc that lies safely inside a flat face, clear of its rim and holder. In pixels."""

    x: float
    y: float
    radius: float


def on_specimen(places: Floats, size: tuple[int, int], specimen: Mask | None) -> Mask:
    """Say which (x, y) places of a frame of `size` fall on a mask of that frame, at any scale."""
    if specimen is None:
        return np.zeros(places.shape[:-1], bool)
    extent = np.array(specimen.shape[::-1])
    cells = ((places + 0.5) * extent / size).astype(int).clip(0, extent - 1)
    return specimen[cells[..., 1], cells[..., 0]]
