"""The `landmarks` operation."""

import math

import numpy as np

from phenolens.errors import InputError
from phenolens.options import Options
from phenolens.results import Landmark, Pose
from phenolens_services.io.letterbox import Letterbox
from phenolens_services.io.photos import Photo
from phenolens_services.operations.common import common_fields, provenance
from phenolens_services.operations.models import Models
from phenolens_services.pose.heatmaps import decode_heatmaps

_DOUBTFUL = 0.15


def landmarks(photo: Photo, options: Options, models: Models) -> Pose:
    """Place a pose model's points."""
    if not (network := models.pose(options)):
        raise InputError("Landmarks need a pose model. Train one, and load it with --model.")
    box = Letterbox(photo.size, network.input_size)
    outputs = network(pictures=box.fit(photo.view)[None])
    heatmaps = outputs["heatmaps"][0]
    peaks = decode_heatmaps(heatmaps, outputs["presence"][0], box)
    points = tuple(
        Landmark(name=name, x=_or_none(x), y=_or_none(y), confidence=confidence)
        for name, (x, y), confidence in zip(
            network.info.names, peaks.points, peaks.confidence, strict=True
        )
    )
    return Pose(
        **common_fields(photo, _doubts(points), provenance(options, [network])),
        landmarks=points,
        heatmaps=np.stack([box.crop(plane) for plane in heatmaps]) if options.heatmaps else None,
    )


def _or_none(coordinate: float) -> float | None:
    return None if math.isnan(coordinate) else coordinate


def _doubts(points: tuple[Landmark, ...]) -> list[str]:
    present = [point for point in points if point.x is not None]
    if not present:
        return ["no landmarks found"]
    unsure = [point.name for point in present if point.confidence < _DOUBTFUL]
    return [f"uncertain landmarks: {', '.join(unsure)}"] if unsure else []
