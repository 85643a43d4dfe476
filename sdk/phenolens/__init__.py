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
from phenolens.options import Options
from phenolens.results import (
    Colour,
    Landmark,
    Measurement,
    ModelInfo,
    Outline,
    PhotoInfo,
    Pose,
    Provenance,
    Segmentation,
)

__all__ = [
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
    "PhenolensError",
    "PhotoError",
    "PhotoInfo",
    "Pose",
    "Provenance",
    "Segmentation",
    "UnauthorisedError",
    "UnreachableError",
    "__version__",
]
