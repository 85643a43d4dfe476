"""What operations return. Units are in the names; a value that was not measured is None."""

from types import NoneType
from typing import Annotated, Literal, TypeVar

import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel, ConfigDict, Field, GetPydanticSchema
from pydantic.json_schema import SkipJsonSchema
from pydantic_core import core_schema

ArrayT = TypeVar("ArrayT")

# Arrays travel beside a result's JSON, never in it.
Binary = Annotated[
    ArrayT,
    GetPydanticSchema(
        lambda _type, _handler: core_schema.is_instance_schema((np.ndarray, NoneType))
    ),
    SkipJsonSchema(),
    Field(exclude=True, repr=False),
]


class Record(BaseModel):
    """An immutable part of a result."""

    model_config = ConfigDict(frozen=True, use_attribute_docstrings=True)


class ModelInfo(Record):
    """A model, and how it is run."""

    name: str
    task: str
    version: str
    """The hash of the model's content."""
    engine: str
    precision: str
    names: tuple[str, ...] = ()
    """Of a trained model's classes or points."""

    @property
    def label(self) -> str:
        """`name@version`, which pins it in `Options.models`."""
        return f"{self.name}@{self.version}"


class PhotoInfo(Record):
    """The photo that a result describes."""

    name: str
    sha256: str
    width_px: int
    height_px: int
    colour_space: str
    """What the file's values were taken to mean, before they were converted to sRGB."""


class Provenance(Record):
    """What made a result."""

    phenolens: str
    algorithm: int
    """Rises with every change of code that alters a number."""
    method: str
    models: tuple[ModelInfo, ...]


class Result(Record):
    """What every operation says of a photo."""

    photo: PhotoInfo
    status: Literal["ok", "flagged"]
    flags: tuple[str, ...]
    """Why a person should look at this photo."""
    provenance: Provenance


class Segmentation(Result):
    """Where the specimen is."""

    confidence: float | None
    """From 0 to 1, for ranking photos; not a probability. The classic methods give none."""
    classes: tuple[str, ...]
    mask: Binary[NDArray[np.uint8]]
    """Height x width of the upright photo; 0 is background, and `classes` count from 1."""


class Landmark(Record):
    """A named point. One that is absent from the photo has no coordinates."""

    name: str
    x: float | None
    y: float | None
    confidence: float


class Pose(Result):
    """Where the landmarks are, in the order of the labels that the model learnt from."""

    landmarks: tuple[Landmark, ...]
    heatmaps: Binary[NDArray[np.float32] | None] = None
    """On request: landmarks x rows x columns, covering the whole photo at a lower resolution."""

    @property
    def points(self) -> NDArray[np.float64]:
        """N x (x, y), with NaN for an absent point."""
        return points_of(self.landmarks)


def points_of(landmarks: tuple[Landmark, ...]) -> NDArray[np.float64]:
    """Give N x (x, y), with NaN for an absent point."""
    return np.array([(point.x, point.y) for point in landmarks], float).reshape(-1, 2)


class Outline(Record):
    """The size and shape of a mask, all its parts taken together."""

    area_px: int
    length_px: float
    """The greatest distance across the mask."""
    width_px: float
    """The mask's extent at right angles to its length."""
    perimeter_px: float
    """The length of the parts' outer edges."""
    parts: int
    centre_x_px: float
    centre_y_px: float


class Colour(Record):
    """Colour inside a mask as the camera rendered it. It depends on light and exposure."""

    calibration: Literal["uncalibrated"] = "uncalibrated"
    srgb_mean: tuple[float, float, float]
    """Red, green and blue, from 0 to 255 whatever the file's depth."""
    lab_mean: tuple[float, float, float]
    """CIE L*, a* and b*, for a D65 white."""
    lab_sd: tuple[float, float, float]
