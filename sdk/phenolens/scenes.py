"""What the operations on a whole scene share: how it is read, and what results say of it."""

from typing import Annotated, Literal, Self

from pydantic import Field, field_validator, model_validator

from phenolens.options import Options, Point, Positive
from phenolens.results import PhotoInfo, Record, Result
from phenolens.vision import MAX_RECEPTORS, ReceptorName

MAX_CHANNELS = MAX_RECEPTORS + 1
MAX_SCENE_MEGAPIXELS = 50
MAX_POLYGON_VERTICES = 10_000

ChannelNames = Annotated[tuple[ReceptorName, ...], Field(max_length=MAX_CHANNELS)]
SceneKind = Literal["stack", "calibrated", "uncalibrated", "cube"]


class SceneOptions(Options):
    """How to read a scene, where its target is, and at what scale to measure it.

    The target is a mask file, a `polygon`, or what a prompt or `find_target` segments.
    """

    channels: ChannelNames = ()
    """Names a TIFF's or an array's channels, in order, and says that they are linear catches."""

    luminance: ChannelNames = ()
    """The channels whose mean is luminance. By default the one for that alone, or else `l`."""

    polygon: tuple[Point, ...] = Field(default=(), max_length=MAX_POLYGON_VERTICES)
    """The target's corners (x, y). It holds the pixels whose centres are inside."""

    find_target: bool = False
    """Whether to find the target with no prompt, as `segment` does."""

    px_per_degree: Positive | None = None
    """The scene's own angular scale, if it is known."""

    distance_mm: Positive | None = None
    """From the viewer to the scene. Turns millimetres into degrees; `acuity` has its own."""

    resample_px_per_mm: Positive | None = None
    resample_px_per_degree: Positive | None = None
    """The scale to measure at, as one of these two. By default, the scene's own pixels."""

    @property
    def resampled(self) -> bool:
        """Whether a scale to measure at is stated."""
        return bool(self.resample_px_per_mm or self.resample_px_per_degree)

    @field_validator("channels", "luminance", mode="before")
    @classmethod
    def _split(cls, names: object) -> object:
        return [name.strip() for name in names.split(",")] if isinstance(names, str) else names

    @model_validator(mode="after")
    def _check_target(self) -> Self:
        if 0 < len(self.polygon) < 3:
            raise ValueError("a polygon needs at least three corners")
        if self.polygon and (self.prompted or self.find_target):
            raise ValueError("give either a polygon, or a prompt or find_target")
        return self

    @model_validator(mode="after")
    def _check_calibration(self) -> Self:
        """Replace the check of `Options`: a scene needs no `cone_image` for its acuity."""
        for pair in (
            ("ruler_tick_mm", "px_per_mm"),
            ("resample_px_per_mm", "resample_px_per_degree"),
            ("px_per_degree", "distance_mm"),
            ("acuity", "distance_mm"),
            ("channels", "standards"),
        ):
            if all(getattr(self, name) for name in pair):
                raise ValueError("give either {} or {}".format(*pair))
        if len({name.lower() for name in self.channels}) < len(self.channels):
            raise ValueError("each of the channels needs a name of its own")
        return self


class SceneInfo(Record):
    """A scene as it was measured, after any resampling. Maps are on this grid."""

    kind: SceneKind
    """An `uncalibrated` photo's channels are linear sRGB, and not any animal's catches."""
    channels: tuple[str, ...]
    luminance: tuple[str, ...]
    """The channels whose mean was taken as luminance."""
    width_px: int
    height_px: int
    px_per_mm: float | None
    px_per_degree: float | None
    filled_share: float = 0
    """Of the pixels, those that were clipped or missing and took their nearest neighbour's."""


class TargetInfo(Record):
    """The part of a scene that was taken as its target."""

    source: Literal["mask", "polygon", "segmented"]
    area_px: int
    """On the grid of `SceneInfo`."""
    mask_name: str | None = None
    mask_sha256: str | None = None


class SceneResult(Result):
    """What every operation says of a scene. `photo` describes the file, at its full size."""

    scene: SceneInfo
    target: TargetInfo | None
    uv_photo: PhotoInfo | None = None
