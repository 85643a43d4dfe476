"""An entry under `textures` in `params.yaml`, and where its stages keep their files."""

from pathlib import Path
from typing import Literal

from pydantic import Field, ValidationError

from phenolens.errors import InputError, describe_faults
from phenolens.texture import PATCH_PX, PatchSize
from phenolens_training.layout import Layout
from phenolens_training.params import PARAMS, ExportParams, Section, read_params


class TrunkParams(Section):
    """What `trunk` reads."""

    network: Literal["vgg16", "vgg19"] = "vgg16"


class SampleParams(Section):
    """What `sample` reads."""

    photos: Path
    targets: Path
    """A folder with a mask for each photo."""
    patch_px: PatchSize = PATCH_PX
    positions: int = Field(default=300, ge=10, le=10_000)
    """In each scene. Each costs a pass of the network."""
    seed: int = Field(default=0, ge=0)


class EvaluateParams(Section):
    """What `evaluate` reads."""

    weights: Literal["equal", "balanced"] = "equal"
    """`balanced` fits weights with which each layer adds as much to a distance as any other."""


class TextureParams(Section):
    """One texture model."""

    trunk: TrunkParams = TrunkParams()
    sample: SampleParams
    evaluate: EvaluateParams = EvaluateParams()
    export: ExportParams = ExportParams()


class TextureLayout(Layout):
    """Paths from the project's folder. `dvc.yaml` names the same places."""

    @property
    def trunk(self) -> Path:
        return Path("work", self.name, "trunk")

    @property
    def samples(self) -> Path:
        return Path("work", self.name, "samples.npz")


def read_texture_params(name: str) -> TextureParams:
    """Read and check one entry."""
    textures = read_params().textures
    if name not in textures:
        raise InputError(f"{PARAMS}: there is no {name!r} under `textures`. Add it.")
    try:
        return TextureParams.model_validate(textures[name])
    except ValidationError as error:
        raise InputError(f"{PARAMS}: textures.{name}: {describe_faults(error.errors())}") from None
