"""The `measure` operation."""

import cv2

from phenolens.options import Options
from phenolens.results import Measurement
from phenolens_services.colour.summary import summarise_colour
from phenolens_services.io.photos import Photo
from phenolens_services.operations.models import Models
from phenolens_services.operations.segment import segment
from phenolens_services.segmentation.outline import measure_outline


def measure(photo: Photo, options: Options, models: Models) -> Measurement:
    """Find the specimen and measure it."""
    found = segment(photo, options, models)
    present = cv2.hasNonZero(found.mask)
    return Measurement(
        **dict(found),
        outline=measure_outline(found.mask) if present else None,
        colour=summarise_colour(photo, found.mask) if present else None,
    )
