"""The fit of a camera's cross-talk matrix to pictures of a colour chart."""

from typing import Literal, Self

from pydantic import Field, model_validator

from phenolens.hsi.options import MAX_BANDS, CrossTalk, CubeOptions
from phenolens.hsi.results import InputFile
from phenolens.options import Point, Setting
from phenolens.results import Record
from phenolens.vision import Illuminant, ReflectanceUnits

MAX_CHARTS = 32


class Chart(Setting):
    """One picture of a colour chart, or a table of its patches' mean values."""

    files: int = Field(default=1, ge=1, le=MAX_BANDS)
    """How many of the call's chart files, taken in order, are this one's."""
    corners: tuple[Point, Point, Point, Point] | None = None
    """The centres of the first row's first and last patches, then the last row's last and first.
    A 24-patch ColorChecker is found without them."""
    illuminant: Illuminant | None = None
    """Give every chart's or none. With none, all were under the same light."""


class RecalibrationOptions(CubeOptions):
    """What to fit a camera's cross-talk matrix to."""

    charts: tuple[Chart, ...] = Field(default=(), max_length=MAX_CHARTS)
    """By default, all the chart files are one chart's."""
    columns: int = Field(default=6, ge=1, le=64)
    """Patches in a row of the chart. The reference spectra run along its rows."""
    vendor: CrossTalk | None = None
    """The matrix to start from. By default, no cross-talk."""
    units: ReflectanceUnits | None = None
    """Of the reference spectra."""

    @model_validator(mode="after")
    def _check_lights(self) -> Self:
        if len({chart.illuminant is None for chart in self.charts}) > 1:
            raise ValueError("give every chart an illuminant, or none")
        return self


class ChartFit(Record):
    """One chart's part in a fit."""

    name: str
    gain: float
    """Its exposure, as a multiple of the first chart's."""
    held_out_errors: dict[str, float]
    """By patch: the length of the error's spectrum over the true one's, with that patch left out
    of every chart."""


class Recalibration(Record):
    """A fitted cross-talk matrix, and how far to trust it."""

    format_version: Literal[1] = 1
    status: Literal["ok", "flagged"]
    flags: tuple[str, ...]
    phenolens: str
    algorithm: int
    fitted: Literal["matrix", "gains"]
    """`gains` if only the rows of the starting matrix were scaled."""
    held_out_error: float
    """The mean of the charts' `held_out_errors`."""
    vendor_error: float
    """The same for the starting matrix, with gains alone fitted."""
    pull: float | None
    """The ridge penalty towards the starting matrix, which cross-validation chose."""
    cross_talk: CrossTalk
    charts: tuple[ChartFit, ...]
    files: tuple[InputFile, ...]
