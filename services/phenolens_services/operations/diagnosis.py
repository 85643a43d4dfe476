"""The state of an installation."""

from pathlib import Path

from pydantic import BaseModel

from phenolens._version import __version__
from phenolens.plan import Machine
from phenolens_services.export.pretrained import (
    PRETRAINED,
    TEXTURE,
    cached,
    fetch_pretrained,
    fetch_texture,
)
from phenolens_services.runtime.machine import describe_machine
from phenolens_services.runtime.network import Network
from phenolens_services.runtime.store import Manifest
from phenolens_services.runtime.tensorrt.engine import describe_gpu
from phenolens_services.runtime.trials import Trial, trials_of
from phenolens_services.settings import Settings


class ModelState(BaseModel):
    """A pretrained model. It has no version or engine until it is cached."""

    name: str
    version: str | None = None
    engine: str | None = None
    trials: dict[str, Trial] = {}


class Diagnosis(BaseModel):
    """What `phenolens doctor` reports."""

    phenolens: str
    device: Machine
    gpu: str
    """The GPU that TensorRT can use, or why there is none."""
    cache: Path
    models: list[ModelState]


def diagnose(*, fetch: bool) -> Diagnosis:
    """Describe the installation. Nothing is downloaded unless `fetch` is set."""
    settings = Settings.from_environment()
    if fetch:
        fetch_pretrained(settings.pretrained_cache)
        fetch_texture(settings.pretrained_cache)
    return Diagnosis(
        phenolens=__version__,
        device=describe_machine(),
        gpu=describe_gpu(),
        cache=settings.cache,
        models=[_state_of(manifest, settings) for manifest in (*PRETRAINED, TEXTURE)],
    )


def _state_of(manifest: Manifest, settings: Settings) -> ModelState:
    if (model := cached(manifest, settings.pretrained_cache)) is None:
        return ModelState(name=manifest.name)
    info = Network(model, settings).info
    return ModelState(
        name=info.name,
        version=info.version,
        engine=f"{info.engine}, {info.precision}",
        trials=trials_of(model, settings.cache),
    )
