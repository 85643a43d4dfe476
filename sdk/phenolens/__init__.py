"""Measure photos of organisms, in this process or on a Phenolens server.

Example::

    with phenolens.Client() as client:
        result = client.measure("moth.jpg")
    print(result.outline.area_px)
"""

from phenolens._version import __version__
from phenolens.async_client import AsyncClient
from phenolens.camouflage import Camouflage, CamouflageOptions
from phenolens.client import Client
from phenolens.embedding import Embedding, Phenotype
from phenolens.errors import (
    BusyError,
    InputError,
    LimitError,
    ModelError,
    OutputError,
    PhenolensError,
    PhotoError,
    UnauthorisedError,
    UnreachableError,
)
from phenolens.hsi import CubeView, HsiOptions, Recalibration, RecalibrationOptions
from phenolens.measurement import Measurement
from phenolens.options import Acuity, Options, Standards
from phenolens.plan import Plan
from phenolens.results import (
    Colour,
    Landmark,
    ModelInfo,
    Outline,
    PhotoInfo,
    Pose,
    Provenance,
    Segmentation,
)
from phenolens.saliency import Saliency, SaliencyOptions
from phenolens.texture import TextureDistance, TextureOptions
from phenolens.uploads import Pair
from phenolens.vision import SpectraColours, SpectraOptions

__all__ = [
    "Acuity",
    "AsyncClient",
    "BusyError",
    "Camouflage",
    "CamouflageOptions",
    "Client",
    "Colour",
    "CubeView",
    "Embedding",
    "HsiOptions",
    "InputError",
    "Landmark",
    "LimitError",
    "Measurement",
    "ModelError",
    "ModelInfo",
    "Options",
    "Outline",
    "OutputError",
    "Pair",
    "PhenolensError",
    "Phenotype",
    "PhotoError",
    "PhotoInfo",
    "Plan",
    "Pose",
    "Provenance",
    "Recalibration",
    "RecalibrationOptions",
    "Saliency",
    "SaliencyOptions",
    "Segmentation",
    "SpectraColours",
    "SpectraOptions",
    "Standards",
    "TextureDistance",
    "TextureOptions",
    "UnauthorisedError",
    "UnreachableError",
    "__version__",
]
