"""`study.yaml`: the options of a run, kept in a file."""

from pathlib import Path
from typing import Any

import yaml
from pydantic import ValidationError

from phenolens.errors import InputError, LimitError, describe_faults
from phenolens.options import Options

_MAX_BYTES = 100_000


def read_options(study: Path | None, overrides: dict[str, Any]) -> Options:
    """Combine a study file, if there is one, with options that take precedence over it."""
    try:
        return Options.model_validate((_read_study(study) if study else {}) | overrides)
    except ValidationError as error:
        raise InputError(
            f"{study or 'options'}: {describe_faults(error.errors())}. "
            f"The options are {', '.join(Options.model_fields)}."
        ) from None


def _read_study(path: Path) -> dict[str, Any]:
    try:
        if path.stat().st_size > _MAX_BYTES:
            raise LimitError(f"{path}: a study file has at most {_MAX_BYTES:,} bytes.")
        fields = yaml.safe_load(path.read_bytes()) or {}
    except (OSError, ValueError, RecursionError, yaml.YAMLError) as error:
        raise InputError(f"{path}: cannot read this as YAML ({error}).") from None
    if not isinstance(fields, dict):
        raise InputError(f"{path}: expected lines such as `method: auto`.")
    return fields
