"""Measure photos of organisms, in this process or on a Phenolens server.

Example::

    with phenolens.Client() as client:
        result = client.measure("moth.jpg")
    print(result.outline.area_px)
"""

from phenolens._version import __version__
from phenolens.async_client import AsyncClient
from phenolens.client import Client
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
from phenolens.measurement import Measurement
from phenolens.options import Acuity, Options, Standards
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
from phenolens.uploads import Pair
from phenolens.vision import SpectraColours, SpectraOptions

__all__ = [
    "Acuity",
    "AsyncClient",
    "BusyError",
    "Client",
    "Colour",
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
    "PhotoError",
    "PhotoInfo",
    "Pose",
    "Provenance",
    "Segmentation",
    "SpectraColours",
    "SpectraOptions",
    "Standards",
    "UnauthorisedError",
    "UnreachableError",
    "__version__",
]
