"""Labels from no labels: the pretrained models' masks, where those are sure."""

import logging
from contextlib import closing
from pathlib import Path

import cv2
from tqdm import tqdm

from phenolens import Client
from phenolens.errors import InputError
from phenolens_services.io.atomic import replacing, write_atomically
from phenolens_services.io.photos import list_photos
from phenolens_training.dataset import evenly

_MOST_PHOTOS = 120
_LEAST_CONFIDENCE = 0.75


def write_model_labels(photos: Path, folder: Path) -> None:
    """Write masks for an even spread of a collection. A folder that exists is left as it is."""
    if folder.exists():
        return
    chosen = dict(evenly(list(list_photos(photos).photos.items()), _MOST_PHOTOS))
    kept = 0
    with closing(Client()) as client, replacing(folder) as draft:
        results = tqdm(
            client.map(client.segment, chosen.values()),
            "Labelling",
            len(chosen),
            unit="photo",
            mininterval=2,
        )
        for name, result in zip(chosen, results, strict=True):
            if not isinstance(result, InputError) and (result.confidence or 0) >= _LEAST_CONFIDENCE:
                write_atomically(
                    draft / f"{name}.png", cv2.imencode(".png", result.mask * 255)[1].data
                )
                kept += 1
        if not kept:
            raise InputError(
                f"{photos}: no specimen was found with confidence. Give some --labels."
            )
    logging.getLogger(__name__).info(
        "%d of %d photos are model-labelled, in %s", kept, len(chosen), folder
    )
