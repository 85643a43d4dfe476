"""The `embed` operation, and the one way of cropping that training shares with it."""

from typing import NamedTuple

import cv2

from phenolens.embedding import Embedding, Phenotype
from phenolens.errors import InputError
from phenolens.options import Options
from phenolens.results import Segmentation
from phenolens_services.embedding.crops import crop_to_mask, plain_mask
from phenolens_services.embedding.vectors import classified, pooled
from phenolens_services.io.letterbox import Letterbox
from phenolens_services.io.photos import Photo, Pixels
from phenolens_services.io.resizing import size_of
from phenolens_services.operations.common import common_fields, provenance
from phenolens_services.operations.models import Models
from phenolens_services.operations.segment import segment
from phenolens_services.runtime.network import Network


class Crop(NamedTuple):
    """A specimen on plain grey, any doubts about its mask, and the networks that drew that."""

    pixels: Pixels
    doubts: tuple[str, ...] = ()
    networks: tuple[Network, ...] = ()


def embed(photo: Photo, options: Options, models: Models) -> Embedding:
    """Place the specimen in phenotype space."""
    network = models.embedder(options)
    crop = require_crop(photo, models.crop_options(options), models)
    made_by = provenance(options, dict.fromkeys([*crop.networks, network]))
    return Embedding(
        **common_fields(photo, crop.doubts, made_by), **dict(_phenotype(crop.pixels, network))
    )


def embed_measured(
    photo: Photo, options: Options, models: Models, found: Segmentation, *, corrected: bool
) -> tuple[Phenotype | None, tuple[str, ...]]:
    """Give the phenotype that `embed` would, and any doubts, without finding a mask twice."""
    how = models.crop_options(options)
    if corrected:
        crop: Crop | None = Crop(crop_to_mask(photo.view, found.mask))
    else:
        crop = _crop(photo, how, models, found if how is options else None)
    if crop:
        return _phenotype(crop.pixels, models.embedder(options)), crop.doubts
    return None, ("no specimen found to embed",)


def require_crop(photo: Photo, options: Options, models: Models) -> Crop:
    """Cut out the specimen. One that is alone on a plain backdrop needs no network."""
    if crop := _crop(photo, options, models, None):
        return crop
    raise InputError(f"{photo.name}: no specimen was found to embed. Check the photo.")


def _crop(
    photo: Photo, options: Options, models: Models, found: Segmentation | None
) -> Crop | None:
    if not options.prompted and (mask := plain_mask(photo.view)) is not None:
        return Crop(crop_to_mask(photo.view, mask))
    found = found or segment(photo, options, models)
    if not cv2.hasNonZero(found.mask):
        return None
    return Crop(crop_to_mask(photo.view, found.mask), found.flags, models.for_mask(options))


def _phenotype(crop: Pixels, network: Network) -> Phenotype:
    picture = Letterbox(size_of(crop), network.input_size).fit(crop)
    outputs = network(pictures=picture[None])
    if "features" in outputs:
        return pooled(outputs["features"][0], picture)
    return classified(outputs["vector"][0], outputs["logits"][0], network.info.names)
