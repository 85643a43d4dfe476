"""Labels in memory.

Coordinates are pixels of the upright photo: origin top left, y down, whole numbers at centres.
"""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Literal

import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel, ConfigDict

from phenolens.options import Orientation

Kind = Literal["regions", "points"]
Mask = NDArray[np.uint8]
Points = NDArray[np.float64]
Size = tuple[int, int]
"""Width and height."""


class LabelOptions(BaseModel):
    """What a label file cannot say for itself."""

    model_config = ConfigDict(
        frozen=True, extra="forbid", use_attribute_docstrings=True, coerce_numbers_to_str=True
    )

    kind: Kind | None = None
    """What to take from a file that holds both, or could be either. None takes all."""

    y_axis: Literal["auto", "down", "up"] = "auto"
    """Which way y runs in the file. `auto` is up for TPS and down for the rest."""

    orientation: Orientation = "exif"
    """`stored` ignores orientation tags, for labels made in a tool that ignored them."""

    background_value: int | None = None
    """The background of mask images. None takes the commonest value on their borders."""

    class_names: dict[str, str] = {}
    """New names for classes or mask values. Equal names merge, and `background` removes."""

    negatives: Literal["refuse", "missing", "keep"] = "refuse"
    """What a point with a negative coordinate means. `-1 -1` always means absent."""


@dataclass(frozen=True, eq=False)
class PhotoLabels:
    """The labels of one photo."""

    size: Size
    points: Points | None = None
    """N x 2 in the order of `Labels.point_names`, NaN where absent."""
    scale: float | None = None
    """Units of length per pixel, from a TPS file. `points` are not multiplied by it."""
    attributes: dict[str, str] = field(default_factory=dict)
    draw: Callable[[], Mask] | None = field(default=None, repr=False)
    """Makes the mask; None if the photo has no regions."""

    def mask(self) -> Mask | None:
        """Draw or load the mask: height x width, 0 for background and i + 1 for class i."""
        return self.draw() if self.draw else None


@dataclass(frozen=True)
class Labels:
    """The labels of a collection."""

    classes: tuple[str, ...] = ()
    point_names: tuple[str, ...] = ()
    """In the file's order."""
    photos: dict[str, PhotoLabels] = field(default_factory=dict)
    """By the photo's name, sorted."""
    unmatched: tuple[str, ...] = ()
    """Every label for which there is no photo, named as in the file."""
    notes: tuple[str, ...] = ()
    """What a person should know before trusting these labels."""
