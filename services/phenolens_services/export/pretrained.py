"""The pretrained models: fetched from the hub and exported on first use, then cached."""

import contextlib
import logging
import subprocess
import sys
from collections.abc import Sequence
from pathlib import Path

from filelock import FileLock

from phenolens.errors import ModelError
from phenolens.texture import LAYERS
from phenolens_services.runtime.store import TEXTURE_TASK, BaseWeights, Manifest, Model
from phenolens_services.settings import disable_usage_reports

_log = logging.getLogger(__name__)

_RECIPE = 1  # raise it when the exported graphs change

DINO_WEIGHTS = BaseWeights(
    repository="facebook/dinov2-small",
    revision="ed25f3a31f01632728cabb09d1542f84ab7b0056",
    licence="Apache-2.0",
)
_RESNET_WEIGHTS = BaseWeights(
    repository="microsoft/resnet-50",
    revision="34c2154c194f829b11125337b98c8f5f9965ff19",
    licence="Apache-2.0",
)
_SAM_WEIGHTS = BaseWeights(
    repository="facebook/sam2.1-hiera-tiny",
    revision="de431c4043854a71d8101e17995dfe596bf101a5",
    licence="Apache-2.0",
)
_SAM_SIZE = (896, 672)  # whole numbers of the encoder's attention windows

FEATURES = Manifest(
    name="dinov2-small", task="patch features", input_size=(504, 336), base_weights=(DINO_WEIGHTS,)
)
EVIDENCE = Manifest(
    name="resnet-50",
    task="evidence of life",
    input_size=(576, 384),
    base_weights=(_RESNET_WEIGHTS,),
)
SAM_ENCODER = Manifest(
    name="sam2.1-tiny-encoder", task="prompting", input_size=_SAM_SIZE, base_weights=(_SAM_WEIGHTS,)
)
SAM_DECODER = SAM_ENCODER.model_copy(update={"name": "sam2.1-tiny-decoder"})
PRETRAINED = (FEATURES, EVIDENCE, SAM_ENCODER, SAM_DECODER)

VGG_WEIGHTS = {
    "vgg16": BaseWeights(
        repository="timm/vgg16.tv_in1k",
        revision="b8d8aa2dd860af9233c8c67385a8097fd6c35d3f",
        licence="BSD-3-Clause",
    ),
    "vgg19": BaseWeights(
        repository="timm/vgg19.tv_in1k", revision="main", licence="see its model card"
    ),
}
TEXTURE = Manifest(
    name="vgg16",
    task=TEXTURE_TASK,
    input_size=(256, 192),
    names=LAYERS,
    layer_weights=(1,) * len(LAYERS),
    base_weights=(VGG_WEIGHTS["vgg16"],),
)


def folder_of(manifest: Manifest, cache: Path) -> Path:
    """Say where a pretrained model is kept."""
    return cache / "models" / f"{manifest.name}-{_RECIPE}"


def cached(manifest: Manifest, cache: Path) -> Model | None:
    """Open a pretrained model if the cache holds it whole."""
    with contextlib.suppress(ModelError):
        return Model.open(folder_of(manifest, cache))
    return None


def fetch_pretrained(cache: Path) -> list[Model]:
    """Open all of `PRETRAINED`, first exporting any that is missing or damaged."""
    return _fetch(PRETRAINED, cache, "segmentation", "the pretrained models (350 MB)")


def fetch_texture(cache: Path) -> Model:
    """Open `TEXTURE` in the same way. It is fetched apart, as most studies never use it."""
    return _fetch((TEXTURE,), cache, TEXTURE_TASK, "VGG-16 (550 MB)")[0]


def _fetch(manifests: Sequence[Manifest], cache: Path, group: str, what: str) -> list[Model]:
    models = [model for manifest in manifests if (model := cached(manifest, cache))]
    if len(models) == len(manifests):
        return models
    disable_usage_reports()
    try:
        cache.mkdir(parents=True, exist_ok=True)
        lock = FileLock(cache / "models.lock").acquire()
    except OSError as error:
        raise ModelError(
            f"{cache}: cannot store {what} there ({error.strerror}). Set PHENOLENS_CACHE to a "
            "folder that you can write to."
        ) from None
    with lock:
        _log.info("Fetching and converting %s. This happens once.", what)
        # In a child, so that torch and its memory never enter a process that measures.
        command = [sys.executable, "-P", "-m", "phenolens_services.export.hub", str(cache), group]
        export = subprocess.run(command, capture_output=True, text=True, errors="replace")
    if export.returncode:
        cause = export.stderr.strip().rpartition("\n")[2] or f"exit status {export.returncode}"
        raise ModelError(
            f"The pretrained models could not be prepared: {cause}\nTheir first use needs "
            "huggingface.co. Without it, run `phenolens doctor --fetch` on another machine, "
            f"and copy that machine's cache to {cache}."
        )
    return [Model.open(folder_of(manifest, cache)) for manifest in manifests]
