"""A camera-to-cone mapping, and its folder in the model store."""

import hashlib
import os
from pathlib import Path
from typing import Literal, Self

import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel, ConfigDict, ValidationError, model_validator

from phenolens.errors import InputError, ModelError, OutputError, describe_faults
from phenolens.vision import VisualRecord
from phenolens_services.colour.mapping_terms import Polynomial
from phenolens_services.colour.uv_proxy import UvProxy
from phenolens_services.io.atomic import write_atomically
from phenolens_services.runtime.store import MANIFEST, MAPPING, MAPPING_TASK, Manifest, Model
from phenolens_services.vision.catches import Catches

Channel = Literal["vR", "vG", "vB", "uR", "uG", "uB"]
"""The red, green and blue of the visible photo (v) and of the UV photo (u)."""


class ConeMapping(BaseModel):
    """What an eye would catch from a surface, given what a camera's channels read from it."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    channels: tuple[Channel, ...]
    """Those that it takes, in order."""
    visual_model: VisualRecord
    fitted_on: dict[str, str]
    """The camera, light and spectra, or the chart."""
    linearised: bool = False
    """Whether it is for rendered files, such as JPEGs, whose channels the camera has mixed."""
    samples: int
    held_out_r2: dict[str, float]
    """Of each output, on samples that played no part in choosing or fitting the terms."""
    held_out_relative_error: float
    """The mean absolute error of their relative catches."""
    uv_proxy: str | None
    """The name of the stand-in for the second and third UV-colouration criteria."""
    uv_proxy_agreement: float | None
    """The share of those samples for which `uv_coloured` agrees with the exact criteria."""
    cones: Polynomial
    uv: UvProxy | None

    @model_validator(mode="after")
    def _check_shapes(self) -> Self:
        inputs = {len(self.cones.axes), len((self.uv.bands if self.uv else self.cones).axes)}
        if inputs != {len(self.channels) - 1} or len(self.cones.weights[0]) != len(self.outputs):
            raise ValueError("the coefficients do not fit the channels and receptors")
        return self

    @property
    def receptors(self) -> tuple[str, ...]:
        """Their names, from short to long."""
        return self.visual_model.receptors

    @property
    def luminance(self) -> str:
        """The name of the luminance channel."""
        return self.visual_model.luminance

    @property
    def outputs(self) -> tuple[str, ...]:
        return self.visual_model.outputs

    def catches(self, reflectance: Catches) -> Catches:
        """Give linear catches, ... x `outputs`, of reflectance in fractions, ... x `channels`.

        A perfect white is 1 in both, and scaling the input scales the output alike. Float32 stays
        float32, and NaN stays NaN. Noise can give a catch at or below zero: apply
        `vision.catches.floored` before taking ratios or logarithms.
        """
        if reflectance.shape[-1:] != (len(self.channels),):
            raise InputError(
                f"The cone mapping takes the channels {', '.join(self.channels)}, and was given an "
                f"array of shape {reflectance.shape}. Use a mapping made for these photos."
            )
        return self.cones(reflectance)

    def uv_coloured(self, reflectance: Catches) -> NDArray[np.bool_] | None:
        """Mark the UV colours in ... x `channels`. None unless the eye and the data have UV."""
        return self.uv(reflectance, self.catches(reflectance)[..., 0]) if self.uv else None


def save_mapping(mapping: ConeMapping, folder: Path, name: str) -> Model:
    """Make a folder a model. An earlier mapping there is replaced, and nothing else is."""
    if any(os.path.lexists(folder / file) for file in (MANIFEST, MAPPING)):
        try:
            load_mapping(Model.open(folder))
        except ModelError:
            raise OutputError(
                f"{folder}: it holds a {MANIFEST} or {MAPPING} that is not a whole cone mapping's. "
                "Choose another output folder."
            ) from None
    content = mapping.model_dump_json().encode()
    manifest = Manifest(
        name=name,
        task=MAPPING_TASK,
        input_size=(1, 1),
        channels=len(mapping.channels),
        names=mapping.outputs,
        files={MAPPING: hashlib.sha256(content).hexdigest()},
    )
    write_atomically(folder / MAPPING, content)
    write_atomically(folder / MANIFEST, manifest.model_dump_json(indent=2))
    return Model.open(folder)


def load_mapping(model: Model) -> ConeMapping:
    """Read the mapping that a model holds."""
    if model.manifest.task != MAPPING_TASK:
        raise ModelError(f"{model.folder}: this is no cone mapping. `phenolens mapping` makes one.")
    try:
        return ConeMapping.model_validate_json((model.folder / MAPPING).read_bytes())
    except ValidationError as error:
        raise ModelError(
            f"{model.folder}: {MAPPING} is not valid ({describe_faults(error.errors())}). "
            "Fit it again with `phenolens mapping`."
        ) from error
