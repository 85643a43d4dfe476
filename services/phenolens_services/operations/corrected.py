"""Putting a person's corrections in place of a photo's predictions."""

from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from phenolens.options import Options, Point
from phenolens.results import Landmark
from phenolens_services.io.corrections import Correction


@dataclass(frozen=True)
class Given:
    """What `measure` is to take as known. By default, nothing."""

    mask: NDArray[np.uint8] | None = None
    classes: tuple[str, ...] = ()
    points: dict[str, Point | None] = field(default_factory=dict)
    standards: tuple[tuple[float, float, float], ...] = ()
    standards_radius_px: float | None = None

    @classmethod
    def of(cls, correction: Correction, classes: tuple[str, ...]) -> "Given":
        return cls(
            correction.mask(classes),
            classes,
            correction.points,
            correction.standards,
            correction.standards_radius_px,
        )

    def landmarks(self, predicted: tuple[Landmark, ...]) -> tuple[Landmark, ...]:
        """Replace predicted points, and add those that no model has."""
        points = {point.name: point for point in predicted}
        for name, place in self.points.items():
            x, y = place or (None, None)
            points[name] = Landmark(name=name, x=x, y=y, confidence=1)
        return tuple(points.values())

    def placing_standards(self, options: Options) -> tuple[Options, list[str]]:
        """Give options that read the standards where they were put, and any doubt."""
        if not (self.standards and options.standards):
            return options, []
        if options.standards.reflectance_percent != tuple(each[0] for each in self.standards):
            return options, ["its standards were placed for other reflectances: place them again"]
        places = {
            "at": tuple(each[1:] for each in self.standards),
            "radius_px": options.standards.radius_px or self.standards_radius_px,
        }
        standards = options.standards.model_copy(update=places)
        return options.model_copy(update={"standards": standards}), []


NOTHING = Given()
