"""What the environment can set, and what is switched off in it."""

import os
from pathlib import Path
from typing import Literal, Self

from platformdirs import user_cache_path
from pydantic import Field, PositiveInt, ValidationError
from pydantic_settings import BaseSettings, SettingsConfigDict

from phenolens.errors import InputError, describe_faults

# Each library reads its switch once, at import.
_NO_USAGE_REPORTS = {
    "BENTOML_DO_NOT_TRACK": "true",
    "DVC_NO_ANALYTICS": "1",
    "HF_HUB_DISABLE_TELEMETRY": "1",
    "OPENVINO_TELEMETRY_OPTOUT": "1",
    "ORT_DISABLE_TELEMETRY": "1",
}

EngineName = Literal["auto", "cpu", "tensorrt", "onnxruntime", "openvino", "openvino-bf16"]


def disable_usage_reports() -> None:
    """Stop dependencies from reporting usage, in this process and those that it starts."""
    os.environ.update(_NO_USAGE_REPORTS)


class Settings(BaseSettings):
    """Settings of the machine, each read from `PHENOLENS_<NAME>`."""

    model_config = SettingsConfigDict(env_prefix="PHENOLENS_", env_ignore_empty=True, frozen=True)

    cache: Path = Field(default_factory=lambda: user_cache_path("phenolens"))
    pretrained: Path | None = None
    """Another cache, from which to take the pretrained models."""
    engine: EngineName = "auto"
    cores: PositiveInt | None = None
    """By default, all that the process may use."""
    max_megapixels: PositiveInt = 250

    @property
    def pretrained_cache(self) -> Path:
        return self.pretrained or self.cache

    @classmethod
    def from_environment(cls) -> Self:
        """Read the settings, naming any that is wrong."""
        try:
            return cls()
        except ValidationError as error:
            faults = describe_faults(error.errors())
            raise InputError(f"A PHENOLENS_ environment variable is wrong. {faults}") from None
