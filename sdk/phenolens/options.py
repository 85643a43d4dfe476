"""What a caller can ask for. Coordinates are pixels of the upright photo, from its top left."""

from typing import Literal, Self

from pydantic import BaseModel, ConfigDict, Field, field_validator, model_validator

Point = tuple[float, float]
Box = tuple[float, float, float, float]
Method = Literal["auto", "threshold", "region-growing", "chan-vese", "graph-cut"]
Orientation = Literal["exif", "stored"]

MAX_PROMPT_POINTS = 64


class Options(BaseModel):
    """How to read a photo and find the specimen in it. The defaults need no labels or prompt."""

    model_config = ConfigDict(
        frozen=True, extra="forbid", allow_inf_nan=False, use_attribute_docstrings=True
    )

    method: Method = "auto"
    """`auto` uses neural networks; the others are the classic baselines of He et al. (2021)."""

    points: tuple[Point, ...] = Field(default=(), max_length=MAX_PROMPT_POINTS)
    """Places (x, y) on the specimen."""

    background_points: tuple[Point, ...] = Field(default=(), max_length=MAX_PROMPT_POINTS)
    """Places (x, y) to leave out. They need `points` or a `box` beside them."""

    box: Box | None = None
    """A rectangle (left, top, right, bottom) around the specimen."""

    orientation: Orientation = "exif"
    """`stored` ignores the file's orientation tag, for photos whose tag is wrong."""

    models: tuple[str, ...] = Field(default=(), max_length=8)
    """Trained models to use, each as `name`, `version` or `name@version`. For a task that none
    of them does, the first model that was loaded is used. `pretrained` means no trained mask."""

    heatmaps: bool = False
    """Whether `landmarks` also returns its heat maps."""

    @property
    def prompted(self) -> bool:
        """Whether the caller has said where the specimen is."""
        return bool(self.points) or self.box is not None

    @field_validator("method", "orientation", mode="before")
    @classmethod
    def _in_any_case(cls, value: object) -> object:
        return value.lower() if isinstance(value, str) else value

    @model_validator(mode="after")
    def _check_prompt(self) -> Self:
        if self.box and not (self.box[0] < self.box[2] and self.box[1] < self.box[3]):
            raise ValueError("box must be (left, top, right, bottom), with some width and height")
        if self.background_points and not self.prompted:
            raise ValueError("background_points need points or a box beside them")
        if self.background_points and self.method != "auto":
            raise ValueError("the classic methods take no background_points")
        return self
