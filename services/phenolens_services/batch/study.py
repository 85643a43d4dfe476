"""`study.yaml`: the options of a run, kept in a file."""

from pathlib import Path
from typing import Any

from pydantic import ValidationError, field_validator

from phenolens.errors import InputError, LimitError, describe_faults
from phenolens.options import Options
from phenolens_services.io.documents import parse_yaml
from phenolens_services.io.photos.pairs import PairNames

_MAX_BYTES = 100_000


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
    try:
        return Study.model_validate((_read_fields(path) if path else {}) | overrides)
    except ValidationError as error:
        raise InputError(
            f"{path or 'options'}: {describe_faults(error.errors())}. "
            f"The options are {', '.join(Study.model_fields)}."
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
