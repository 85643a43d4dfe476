"""What every result says, whatever the operation."""

from collections.abc import Iterable
from typing import Any, Protocol

from phenolens._version import __version__
from phenolens.options import Options
from phenolens.results import ModelInfo, PhotoInfo, Provenance
from phenolens_services.io.photos import Photo

ALGORITHM = 1
"""Raise this with any change that alters a result, so that reruns redo their work."""


class Loaded(Protocol):
    """A model that is ready for use."""

    @property
    def info(self) -> ModelInfo: ...


def provenance(options: Options, used: Iterable[Loaded]) -> Provenance:
    """Say what made a result."""
    models = tuple(model.info for model in used)
    return Provenance(
        phenolens=__version__, algorithm=ALGORITHM, method=options.method, models=models
    )


def common_fields(photo: Photo, doubts: Iterable[str], made_by: Provenance) -> dict[str, Any]:
    """Give the fields of `Result`. Any doubt, or any fault in the file, flags it."""
    in_uv = [f"in the UV photo, {flag}" for flag in photo.uv.flags] if photo.uv else []
    flags = tuple(dict.fromkeys([*photo.flags, *in_uv, *doubts]))
    return {
        "photo": describe_photo(photo),
        "status": "flagged" if flags else "ok",
        "flags": flags,
        "provenance": made_by,
    }


def describe_photo(photo: Photo) -> PhotoInfo:
    """Say which photo a result is of."""
    return PhotoInfo(
        name=photo.name,
        sha256=photo.sha256,
        width_px=photo.size[0],
        height_px=photo.size[1],
        colour_space=photo.colour_space,
    )
