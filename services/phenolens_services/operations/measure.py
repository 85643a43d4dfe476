"""The `measure` operation."""

from collections.abc import Iterator
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from phenolens.calibration import Scale
from phenolens.measurement import Measurement
from phenolens.options import Options
from phenolens.results import Landmark, Provenance, points_of
from phenolens_services.colour.false_colour import false_colour
from phenolens_services.colour.summary import summarise_colour
from phenolens_services.io.photos import Photo
from phenolens_services.io.resizing import size_of
from phenolens_services.operations.calibrate import calibrate
from phenolens_services.operations.colour import (
    NamedRegion,
    cone_image,
    fitting_mapping,
    measure_colours,
)
from phenolens_services.operations.common import common_fields, describe_photo, provenance
from phenolens_services.operations.corrected import NOTHING, Given
from phenolens_services.operations.embed import embed_measured
from phenolens_services.operations.landmarks import Placing, place_landmarks
from phenolens_services.operations.models import Models
from phenolens_services.operations.scale import measure_scale
from phenolens_services.operations.segment import segment
from phenolens_services.pose.regions import box_region, heat_region, ideal_heat_region
from phenolens_services.segmentation.outline import class_areas, measure_outline


def measure(photo: Photo, options: Options, models: Models, given: Given = NOTHING) -> Measurement:
    """Find the specimen and measure it, using whatever a person has `given`."""
    made_by = measure_provenance(options, models)
    found = segment(photo, options, models, given)
    present = cv2.hasNonZero(found.mask)
    placing = place_landmarks(photo, network) if (network := models.pose(options)) else None
    if placing and placing.doubts and not present:
        placing = None  # neither model sees a specimen
    points = given.landmarks(placing.landmarks if placing else ())
    options, doubts = given.placing_standards(options)
    doubts += placing.doubts if placing and not given.points else ()
    outline = measure_outline(found.mask) if present else None
    mask = cv2.resize(found.mask, size_of(photo.pixels), interpolation=cv2.INTER_NEAREST_EXACT)
    scale, scale_doubts = measure_scale(photo, options, mask > 0, outline)
    colour, colour_doubts = _colour_fields(
        photo, options, models, mask, found.classes, points, placing, scale
    )
    doubts = [*found.flags, *doubts, *scale_doubts, *colour_doubts]
    phenotype = None
    if present and models.for_phenotype(options):
        phenotype, crop_doubts = embed_measured(
            photo, options, models, found, corrected=given.mask is not None
        )
        doubts += crop_doubts
    return Measurement(
        **dict(found) | common_fields(photo, doubts, made_by) | colour,
        outline=outline,
        colour=summarise_colour(photo, mask),
        class_areas_px=class_areas(found.mask, found.classes) if present else {},
        landmarks=points,
        phenotype=phenotype,
        scale=scale,
        uv_photo=describe_photo(photo.uv) if photo.uv else None,
    )


def measure_provenance(options: Options, models: Models) -> Provenance:
    """Say what `measure` will use, or refuse options that the models cannot serve."""
    models.check_colour(options)
    chosen = (models.pose(options), models.mapping(options), *models.for_phenotype(options))
    return provenance(options, dict.fromkeys([*models.for_mask(options), *filter(None, chosen)]))


def _colour_fields(
    photo: Photo,
    options: Options,
    models: Models,
    mask: NDArray[np.uint8],
    classes: tuple[str, ...],
    points: tuple[Landmark, ...],
    placing: Placing | None,
    scale: Scale | None,
) -> tuple[dict[str, Any], list[str]]:
    """Give the fields of `Measurement` that come of a pair or of standards, and any doubts."""
    mapping = loaded.mapping if (loaded := models.mapping(options)) else None
    calibration = calibrate(
        photo,
        options.standards,
        mask > 0,
        points,
        uv_green=bool(mapping and "uG" in mapping.channels),
    )
    fields: dict[str, Any] = {
        "alignment": calibration.alignment,
        "standards": calibration.standards,
    }
    if calibration.alignment:
        fields["false_colour"] = false_colour(*calibration.responses.values())
    if not calibration.photo:
        return fields, calibration.doubts

    mapping, doubts = fitting_mapping(calibration.photo, mapping)
    if options.cone_image and mapping:
        fields["cone_image"] = cone_image(photo, calibration.photo, mapping, options.acuity, scale)
    if cv2.hasNonZero(mask):
        regions = _body_regions(points, placing, options, photo.size, size_of(mask))
        colours = measure_colours(photo, calibration, mapping, mask, classes, regions)
        fields |= {"calibrated": colours.calibrated, "cells": colours.cells}
        doubts += colours.doubts
    return fields, calibration.doubts + doubts


def _body_regions(
    points: tuple[Landmark, ...],
    placing: Placing | None,
    options: Options,
    size: tuple[int, int],
    grid: tuple[int, int],
) -> Iterator[NamedRegion]:
    standards = options.standards.landmarks if options.standards else ()
    predicted = points_of(placing.landmarks if placing else ())
    for index, (point, place) in enumerate(zip(points, points_of(points), strict=True)):
        if point.x is not None and point.name not in standards:
            yield NamedRegion("bbox-20", point.name, box_region(place, size, grid))
            if placing and index < len(predicted) and np.allclose(place, predicted[index]):
                hot = heat_region(placing.heatmaps[index], placing.sigma, placing.box, grid)
            else:  # a person put it there
                hot = ideal_heat_region(place, size, grid)
            yield NamedRegion("heatmap-90", point.name, hot)
