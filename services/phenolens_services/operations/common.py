"""What every result says, whatever the operation."""

from collections.abc import Iterable
from typing import Any

from phenolens._version import __version__
from phenolens.options import Options
from phenolens.results import PhotoInfo, Provenance
from phenolens_services.io.photos import Photo
from phenolens_services.runtime.network import Network

ALGORITHM = 1
"""Raise this with any change that alters a result, so that reruns redo their work."""


def provenance(options: Options, networks: Iterable[Network]) -> Provenance:
    """Say what made a result."""
    models = tuple(network.info for network in networks)
    return Provenance(
        phenolens=__version__, algorithm=ALGORITHM, method=options.method, models=models
    )


def common_fields(photo: Photo, doubts: Iterable[str], made_by: Provenance) -> dict[str, Any]:
    """Give the fields of `Result`. Any doubt, or any fault in the file, flags it."""
    flags = tuple(dict.fromkeys([*photo.flags, *doubts]))
    info = PhotoInfo(
        name=photo.name,
        sha256=photo.sha256,
        width_px=photo.size[0],
        height_px=photo.size[1],
        colour_space=photo.colour_space,
    )
    return {
        "photo": info,
        "status": "flagged" if flags else "ok",
        "flags": flags,
        "provenance": made_by,
    }
