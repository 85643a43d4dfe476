"""The `segment` operation."""

import cv2
import numpy as np
from numpy.typing import NDArray

from phenolens.errors import InputError
from phenolens.options import Options
from phenolens.results import Segmentation
from phenolens_services.io.corrections import LONE_CLASS
from phenolens_services.io.letterbox import Letterbox
from phenolens_services.io.photos import Photo
from phenolens_services.operations.common import common_fields, provenance
from phenolens_services.operations.corrected import NOTHING, Given
from phenolens_services.operations.models import Models
from phenolens_services.runtime.network import Network
from phenolens_services.segmentation.classic import segment_classically
from phenolens_services.segmentation.masks import Found
from phenolens_services.segmentation.prompting import Prompt
from phenolens_services.segmentation.trained import decode_logits

_DOUBTFUL = 0.7


def segment(photo: Photo, options: Options, models: Models, given: Given = NOTHING) -> Segmentation:
    """Find the specimen, and say whether a person should check the result."""
    if given.mask is not None:
        found, classes = Found(given.mask), given.classes
    elif trained := models.trained_mask(options):
        found, classes = _apply(trained, photo), trained.info.names
    else:
        found, classes = _find_untrained(photo, options, models), (LONE_CLASS,)
    mask = found.mask
    if photo.opaque is not None:
        mask *= cv2.resize(photo.opaque.view(np.uint8), photo.size, interpolation=cv2.INTER_NEAREST)
    return Segmentation(
        **common_fields(
            photo, _doubts(mask, found.confidence), provenance(options, models.for_mask(options))
        ),
        confidence=found.confidence,
        classes=classes,
        mask=mask,
    )


def _apply(network: Network, photo: Photo) -> Found:
    box = Letterbox(photo.size, network.input_size)
    picture = box.fit(photo.view)
    if network.model.manifest.channels > 3:
        if not photo.uv:
            raise InputError(f"{photo.name}: {network.info.name} needs its UV partner too.")
        picture = np.dstack([picture, box.fit(photo.uv.view)])
    return decode_logits(network(pictures=picture[None])["logits"][0], box)


def _find_untrained(photo: Photo, options: Options, models: Models) -> Found:
    prompt = _prompt(photo, options)
    if options.method != "auto":
        centre = prompt.box.mean(axis=0, keepdims=True) if options.box else prompt.box
        seeds = prompt.inside if options.points else centre
        return segment_classically(
            photo.view, photo.size, options.method, seeds=seeds, box=prompt.box
        )
    if options.prompted:
        return models.pretrained.follow(photo, prompt)
    return models.pretrained.find(photo)


def _prompt(photo: Photo, options: Options) -> Prompt:
    box, inside, outside = (
        np.reshape(coordinates or (), (-1, 2)) / photo.size
        for coordinates in (options.box, options.points, options.background_points)
    )
    box = box.clip(0, 1)
    points = np.concatenate([inside, outside])
    if ((points < 0) | (points > 1)).any() or (options.box and (box[0] >= box[1]).any()):
        raise InputError(
            f"{photo.name}: the prompt lies outside the photo. Give x from 0 to {photo.size[0]} "
            f"and y from 0 to {photo.size[1]}, from the top left of the upright photo."
        )
    return Prompt(box=box, inside=inside, outside=outside)


def _doubts(mask: NDArray[np.uint8], confidence: float | None) -> list[str]:
    if not cv2.hasNonZero(mask):
        return ["no specimen found"]
    doubts = []
    if confidence is not None and confidence < _DOUBTFUL:
        doubts.append("the outline is uncertain")
    if any(
        edge.mean() > 0.02 for edge in (mask[0] > 0, mask[-1] > 0, mask[:, 0] > 0, mask[:, -1] > 0)
    ):
        doubts.append("the specimen runs off the photo")
    return doubts
