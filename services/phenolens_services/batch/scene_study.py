"""A `study.yaml` for the commands on scenes, which also read the one that `measure` takes."""

from pathlib import Path
from typing import Any, TypeVar

from pydantic import BaseModel, ValidationError

from phenolens.errors import InputError, describe_faults
from phenolens_services.batch.study import Study, _read_fields
from phenolens_services.io.photos.pairs import PairNames

OptionsT = TypeVar("OptionsT", bound=BaseModel)

_OF_THE_COLLECTION = ("pairs", "specimens")


def read_scene_options(
    kind: type[OptionsT], path: Path | None, overrides: dict[str, Any]
) -> OptionsT:
    """Combine a study file, if there is one, with options that take precedence over it."""
    fields = _read_fields(path) if path else {}
    own = {name: value for name, value in fields.items() if name not in _OF_THE_COLLECTION}
    return _validate(kind, own | overrides, path)


def read_pairs(path: Path | None) -> PairNames | Path | None:
    """Give a study's way of pairing visible and UV photos."""
    return (
        _validate(Study, {"pairs": _read_fields(path).get("pairs")}, path).pairs if path else None
    )


def _validate(kind: type[OptionsT], fields: dict[str, Any], path: Path | None) -> OptionsT:
    try:
        return kind.model_validate(fields)
    except ValidationError as error:
        unknown = any(fault["type"] == "extra_forbidden" for fault in error.errors())
        choices = f" The options are {', '.join(kind.model_fields)}." if unknown else ""
        raise InputError(
            f"{path or 'options'}: {describe_faults(error.errors())}.{choices}"
        ) from None
