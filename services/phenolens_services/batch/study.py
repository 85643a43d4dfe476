"""`study.yaml`: the options of a run, kept in a file."""

from pathlib import Path
from typing import Any, TypeVar

from pydantic import BaseModel, ValidationError, field_validator

from phenolens.errors import InputError, LimitError, describe_faults
from phenolens.options import Options
from phenolens_services.io.documents import parse_yaml
from phenolens_services.io.photos.pairs import PairNames

OptionsT = TypeVar("OptionsT", bound=BaseModel)

_MAX_BYTES = 100_000
_OF_THE_COLLECTION = ("pairs", "specimens")


class Study(Options):
    """The options for each photo, and what is known of the collection."""

    pairs: PairNames | Path | None = None
    """How visible and UV photos are named, or a table of them."""
    specimens: Path | None = None
    """A table of each photo's species, sex and view."""

    @field_validator("pairs", mode="before")
    @classmethod
    def _names_or_table(cls, value: object) -> object:
        """Report the faults of the form that was meant, and not of both."""
        if isinstance(value, dict):
            return PairNames.model_validate(value)
        if isinstance(value, PairNames | Path | str | None):
            return value
        raise ValueError("give the path of a table, or `visible` and `uv` patterns")

    @property
    def options(self) -> Options:
        """The part that applies to each photo."""
        return Options(**{name: getattr(self, name) for name in Options.model_fields})


def read_study(path: Path | None, overrides: dict[str, Any]) -> Study:
    """Combine a study file, if there is one, with options that take precedence over it."""
    return _validate(Study, (_read_fields(path) if path else {}) | overrides, path)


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


def _read_fields(path: Path) -> dict[str, Any]:
    try:
        if path.stat().st_size > _MAX_BYTES:
            raise LimitError(f"{path}: a study file has at most {_MAX_BYTES:,} bytes.")
        fields = parse_yaml(path.read_bytes(), str(path)) or {}
    except OSError as error:
        raise InputError(f"{path}: cannot open the file ({error.strerror}).") from None
    if not isinstance(fields, dict):
        raise InputError(f"{path}: expected lines such as `method: auto`.")
    tables = [name for name in ("pairs", "specimens") if isinstance(fields.get(name), str)]
    return fields | {name: path.absolute().parent / fields[name] for name in tables}
