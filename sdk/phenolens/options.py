"""What a caller can ask for. Coordinates are pixels of the upright photo, from its top left."""

from typing import Annotated, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, field_validator, model_validator

Point = tuple[float, float]
Box = tuple[float, float, float, float]
Method = Literal["auto", "threshold", "region-growing", "chan-vese", "graph-cut"]
Orientation = Literal["exif", "stored"]

Percents = Annotated[
    tuple[Annotated[float, Field(ge=0, le=110)], ...], Field(min_length=1, max_length=12)
]
Positive = Annotated[float, Field(ge=1e-6, le=1e6)]

MAX_PROMPT_POINTS = 64


class Setting(BaseModel):
    """Immutable options, in which a misspelt name is an error."""

    model_config = ConfigDict(
        frozen=True, extra="forbid", allow_inf_nan=False, use_attribute_docstrings=True
    )


class Standards(Setting):
    """The grey standards in each photo. They are found by their shape, unless placed."""

    reflectance_percent: Percents
    """In any order, or in the order of `at` or `landmarks`."""
    uv_reflectance_percent: Percents | None = None
    """In the same order, if it differs in UV."""
    kind: Literal["round", "colorchecker"] = "round"
    """`colorchecker` uses the six greys of a 24-patch chart."""
    at: tuple[Point, ...] = ()
    """Their centres, if these are the same in every photo."""
    landmarks: tuple[str, ...] = ()
    """The points of a pose model that mark their centres."""
    radius_px: Positive | None = None
    """How far around a given centre to read. By default 0.6% of the photo's long side."""

    @model_validator(mode="after")
    def _check(self) -> Self:
        count = len(self.reflectance_percent)
        if max(self.reflectance_percent) <= 1.1:
            raise ValueError("give reflectances in percent, such as 40, and not as fractions")
        if self.at and self.landmarks:
            raise ValueError("give either `at` or `landmarks`")
        for name in ("uv_reflectance_percent", "at", "landmarks"):
            if len(getattr(self, name) or ()) not in (0, count):
                raise ValueError(f"{name} needs one entry for each of the {count} standards")
        if self.kind == "colorchecker" and count != 6:
            raise ValueError("a ColorChecker has six greys: give six reflectances")
        return self


class Acuity(Setting):
    """How sharply a viewer sees, and from how far."""

    cycles_per_degree: Positive
    distance_mm: Positive


class Options(Setting):
    """How to read a photo and measure the specimen in it. The defaults need no labels or prompt."""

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

    embed: bool = False
    """Whether `measure` gives a phenotype even with no embedding model, from a pretrained one."""

    ruler_tick_mm: Positive | None = None
    """What the finest tick of the ruler in each photo stands for. Gives sizes in millimetres."""

    px_per_mm: Positive | None = None
    """The scale, if it is known and there is no ruler."""

    standards: Standards | None = None
    """Gives calibrated colour and, with a cone mapping among the models, cone catches."""

    cone_image: bool = False
    """Whether `measure` also gives the whole photo as cone catches."""

    acuity: Acuity | None = None
    """Blurs that image as its viewer's eye would."""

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

    @model_validator(mode="after")
    def _check_calibration(self) -> Self:
        if self.ruler_tick_mm and self.px_per_mm:
            raise ValueError("give either ruler_tick_mm or px_per_mm")
        if self.cone_image and not self.standards:
            raise ValueError("cone_image needs standards")
        if self.acuity and not (self.cone_image and (self.ruler_tick_mm or self.px_per_mm)):
            raise ValueError("acuity needs cone_image, and ruler_tick_mm or px_per_mm")
        return self
