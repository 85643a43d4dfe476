"""Texture distance (Risbud 2022): what can be asked for, and what comes back."""

from typing import Annotated, Literal, Self, get_args

import numpy as np
from numpy.typing import NDArray
from pydantic import Field, field_validator, model_validator

from phenolens.options import Point, Positive
from phenolens.results import Binary, Record
from phenolens.scenes import SceneOptions, SceneResult

Layer = Literal["conv1_1", "conv2_1", "conv3_1", "conv4_1", "conv5_1"]
LAYERS: tuple[Layer, ...] = get_args(Layer)
Estimator = Literal["dense", "patch"]

PATCH_PX = 69
STRIDE_PX = 5
MIN_PATCH_PX = 16  # one cell of the deepest layer
MAX_PATCH_PX = 256
MAX_POSITIONS = 4_000_000
MAX_PATCH_MEGAPIXELS = 250
"""For `patch`: the area of all the patches together, which its time follows."""

PatchSize = Annotated[int, Field(ge=MIN_PATCH_PX, le=MAX_PATCH_PX)]


class TextureOptions(SceneOptions):
    """Which patch to compare a scene with, and how.

    Points and the body's radius are in the photo's pixels. The patch and the stride are in the
    scene's, which differ only if it is resampled.
    """

    at: Point | None = None
    """The centre of the reference patch. By default, the place deepest inside the target."""

    estimator: Estimator = "dense"
    """`patch` runs the network on every patch, as the thesis does. `dense` runs it once."""

    patch_px: PatchSize = PATCH_PX
    stride_px: int = Field(default=STRIDE_PX, ge=1, le=10_000)

    layers: tuple[Layer, ...] = Field(default=LAYERS, min_length=1)
    layer_weights: tuple[Annotated[float, Field(ge=0, le=1e6)], ...] = ()
    """One for each of `layers`. By default the model's, which are 1 unless they were fitted."""

    control_at: Point | None = None
    """The centre of a control patch: something that the animal does not resemble."""

    find_control: bool = False
    """Whether to take the patch of background that is least like the reference as the control."""

    body_radius_px: Positive | None = None
    """By default that of a circle with the target's area; with no target, half a patch."""

    excluded_radii: float = Field(default=2, ge=0, le=100)
    """Patches centred within this many body radii of the animal are not background."""

    @field_validator("layers", "layer_weights", mode="before")
    @classmethod
    def _split_lists(cls, text: object) -> object:
        return [part.strip().lower() for part in text.split(",")] if isinstance(text, str) else text

    @model_validator(mode="after")
    def _check_texture(self) -> Self:
        if len(set(self.layers)) < len(self.layers):
            raise ValueError("name each of the layers once")
        if self.layer_weights and len(self.layer_weights) != len(self.layers):
            raise ValueError(f"layer_weights needs a number for each of {len(self.layers)} layers")
        if self.layer_weights and not any(self.layer_weights):
            raise ValueError("at least one of layer_weights must be above 0")
        if self.control_at and self.find_control:
            raise ValueError("give either control_at or find_control")
        return self


class Background(Record):
    """The distances from one patch to those of the background."""

    patches: int
    mean: float
    sd: float
    min: float
    p05: float
    p25: float
    median: float
    p75: float
    p95: float
    max: float


class TextureDistance(SceneResult):
    """How unlike a reference patch each part of a scene is. Places are in the photo's pixels."""

    method: Estimator
    patch_px: int
    stride_px: int
    layer_weights: dict[Layer, float]
    layer_shares: dict[Layer, float]
    """What each layer adds to the mean distance of the whole map."""

    rows: int
    columns: int
    first_centre_px: Point
    """Of the patch in the maps' first row and column."""
    step_px: Point
    """From one column's centre to the next, and from one row's."""

    reference_px: Point
    control_px: Point | None
    """The centres of the two patches."""
    body_centre_px: Point
    body_radius_px: float

    background: Background | None
    """None if the exclusions leave no patch."""
    control_background: Background | None

    distance: Binary[NDArray[np.float32]]
    """Equation 2.1 for every patch: rows x columns."""
    control_distance: Binary[NDArray[np.float32] | None] = None
    excluded: Binary[NDArray[np.bool_]]
    """The patches that are near the animal, or overlap it, the reference or the control."""
    heat_map: Binary[NDArray[np.uint8]]
    """`distance` over a small copy of the photo, in sRGB."""
    control_heat_map: Binary[NDArray[np.uint8] | None] = None
