"""The `landmarks` operation."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from phenolens.errors import InputError
from phenolens.options import Options
from phenolens.results import Landmark, Pose
from phenolens_services.io.letterbox import Letterbox
from phenolens_services.io.photos import Photo
from phenolens_services.operations.common import common_fields, provenance
from phenolens_services.operations.models import Models
from phenolens_services.pose.heatmaps import decode_heatmaps
from phenolens_services.runtime.network import Network

_DOUBTFUL = 0.15


class Placing(NamedTuple):
    """A pose model's answer for one photo."""

    landmarks: tuple[Landmark, ...]
    doubts: list[str]
    heatmaps: NDArray[np.float32]
    """Points x rows x columns, covering the input that `box` describes."""
    box: Letterbox
    sigma: float
    """The width, in cells, of the peaks that the model learnt."""


def landmarks(photo: Photo, options: Options, models: Models) -> Pose:
    """Place a pose model's points."""
    if not (network := models.pose(options)):
        raise InputError("Landmarks need a pose model. Train one, and load it with --model.")
    placing = place_landmarks(photo, network)
    return Pose(
        **common_fields(photo, placing.doubts, provenance(options, [network])),
        landmarks=placing.landmarks,
        heatmaps=np.stack([*map(placing.box.crop, placing.heatmaps)]) if options.heatmaps else None,
    )


def place_landmarks(photo: Photo, network: Network) -> Placing:
    """Run a pose model."""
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
    return Placing(points, _doubts(points), heatmaps, box, network.model.manifest.heatmap_sigma)


def _or_none(coordinate: float) -> float | None:
    return None if math.isnan(coordinate) else coordinate


def _doubts(points: tuple[Landmark, ...]) -> list[str]:
    present = [point for point in points if point.x is not None]
    if not present:
        return ["no landmarks found"]
    unsure = [point.name for point in present if point.confidence < _DOUBTFUL]
    return [f"uncertain landmarks: {', '.join(unsure)}"] if unsure else []
