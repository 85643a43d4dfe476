"""The `measure` operation."""

import cv2

from phenolens.options import Options
from phenolens.results import Measurement, Provenance
from phenolens_services.colour.summary import summarise_colour
from phenolens_services.io.photos import Photo
from phenolens_services.operations.common import common_fields, provenance
from phenolens_services.operations.landmarks import landmarks
from phenolens_services.operations.models import Models
from phenolens_services.operations.segment import segment
from phenolens_services.segmentation.outline import class_areas, measure_outline


def measure(photo: Photo, options: Options, models: Models) -> Measurement:
    """Find the specimen and measure it."""
    found = segment(photo, options, models)
    present = cv2.hasNonZero(found.mask)
    pose = landmarks(photo, options, models) if models.pose(options) else None
    if pose and pose.flags != photo.flags and not present:
        pose = None  # neither model sees a specimen
    doubts = found.flags + (pose.flags if pose else ())
    return Measurement(
        **dict(found) | common_fields(photo, doubts, measure_provenance(options, models)),
        outline=measure_outline(found.mask) if present else None,
        colour=summarise_colour(photo, found.mask) if present else None,
        class_areas_px=class_areas(found.mask, found.classes) if present else {},
        landmarks=pose.landmarks if pose else (),
    )


def measure_provenance(options: Options, models: Models) -> Provenance:
    """Say what `measure` will use."""
    pose = models.pose(options)
    return provenance(options, [*models.for_mask(options), *([pose] if pose else [])])
