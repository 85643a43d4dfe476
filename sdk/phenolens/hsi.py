"""Hyperspectral cubes through an animal's eye, and the recalibration of a camera.

Wavelengths are in nanometres. A box is left, top, right, bottom, and excludes the last two.
"""

import os
import re
from collections import defaultdict
from pathlib import Path
from typing import Annotated, Any, Literal, Self

import numpy as np
from numpy.typing import NDArray
from pydantic import Field, field_validator, model_validator

from phenolens.errors import InputError
from phenolens.options import Point, Setting
from phenolens.results import Binary, Record
from phenolens.vision import (
    Illuminant,
    ReflectanceUnits,
    Text,
    VisualModel,
    VisualRecord,
    Weber,
)

MAX_BANDS = 4096
MAX_EYES = 8
MAX_REGIONS = 64
MAX_CHARTS = 32
MAX_MATRIX_BANDS = 256

IMAGE_SUFFIXES = (".tif", ".tiff", ".png")
SELF_CONTAINED_SUFFIXES = (".mat", ".npz", ".npy", ".3d")
_ENVI_DATA_SUFFIXES = ("", ".raw", ".img", ".dat", ".bil", ".bip", ".bsq", ".cue", ".cube", ".bin")

Pixel = Annotated[int, Field(ge=0)]
PixelBox = tuple[Pixel, Pixel, Pixel, Pixel]
Wavelengths = Annotated[
    tuple[Annotated[float, Field(ge=100, le=100_000)], ...], Field(max_length=MAX_BANDS)
]
MatrixRow = Annotated[
    tuple[Annotated[float, Field(ge=-1e30, le=1e30)], ...], Field(max_length=MAX_MATRIX_BANDS)
]
Surround = Literal["size", "area", "scene"]
Average = Literal["arithmetic", "geometric"]
WavelengthSource = Literal["file", "names", "format", "option"]
Calibration = Literal["white reference", "scale", "uncalibrated"]
Images = NDArray[np.floating[Any]]


def cube_files(path: str | os.PathLike[str]) -> list[Path]:
    """List the files of the cube at a path: an ENVI header or data file, or a folder of bands.

    In a folder, the bands are the largest set of images whose names differ only in their numbers.
    """
    path = Path(path)
    if not path.exists():
        raise InputError(f"{path}: there is no such file or folder. Check the path.")
    if path.is_dir():
        families = defaultdict(list)
        for file in sorted(path.iterdir()):
            if file.suffix.lower() in IMAGE_SUFFIXES and not file.name.startswith("."):
                families[re.sub(r"\d+(\.\d+)?", "0", file.stem)].append(file)
        if not families:
            raise InputError(f"{path}: it holds no TIFF or PNG bands. Name the cube's file.")
        return max(families.values(), key=len)
    if path.suffix.lower() in IMAGE_SUFFIXES + SELF_CONTAINED_SUFFIXES:
        return [path]
    if path.suffix.lower() == ".hdr":
        names = [path.stem + suffix for suffix in _ENVI_DATA_SUFFIXES]
    else:
        names = [f"{path.name}.hdr", f"{path.stem}.hdr"]
    beside = {file.name.lower(): file for file in path.parent.iterdir() if file.is_file()}
    return [path, *[beside[name.lower()] for name in names if name.lower() in beside][:1]]


class CrossTalk(Setting):
    """A matrix that takes a camera's bands to corrected ones, both in order of wavelength."""

    name: Text = "matrix"
    matrix: tuple[MatrixRow, ...] = Field(min_length=2, max_length=MAX_MATRIX_BANDS, repr=False)
    wavelengths_nm: Wavelengths | None = None
    """If given, a cube with other bands is refused."""

    @model_validator(mode="after")
    def _check_shape(self) -> Self:
        if {len(row) for row in (*self.matrix, self.wavelengths_nm or self.matrix)} != {
            len(self.matrix)
        }:
            raise ValueError("the matrix needs a row and a column for each band")
        return self


class CubeOptions(Setting):
    """How to read a cube."""

    wavelengths_nm: Wavelengths | None = None
    """One for each band, in the file's order. They replace the file's own."""
    variable: Text | None = None
    """Which array is the cube, in a `.mat` or `.npz` file that holds several."""
    band_axis: Literal["first", "last"] | None = None
    """Of an array whose first and last axes are both as long as its list of wavelengths."""
    saturation: float | None = Field(default=None, gt=0)
    """Values from here up are left out. By default, the largest that the file's integers hold."""


class ReflectanceOptions(CubeOptions):
    """How to take a cube's values to reflectance."""

    cross_talk: CrossTalk | None = None
    """Applied to the cube and its white reference, after the dark reference is subtracted."""
    white_region: PixelBox | None = None
    """Where the white standard lies: in the white reference if there is one, or in the cube."""
    white_reflectance: float = Field(default=1, gt=0, le=1.1)
    """The standard's, as a fraction."""
    average_lines: bool = False
    """Whether to average a reference's lines even when it has as many as the cube."""
    scale: float | None = Field(default=None, gt=0)
    """For a cube that already holds reflectance: the value of a perfect white."""
    bad_bands_nm: Wavelengths = ()
    """Bands to leave out."""


class Region(Setting):
    """A box whose mean spectrum is wanted."""

    name: Text
    box: PixelBox


class ScanOptions(Setting):
    """Which eyes to try: every set of unfiltered pigments on a grid of peaks."""

    receptors: Literal[2, 3] = 3
    step_nm: int = Field(default=10, ge=5, le=100)
    weber: Weber = 0.05
    """Of every receptor."""


class HsiOptions(ReflectanceOptions):
    """Whose view of a cube is wanted."""

    eyes: tuple[VisualModel, ...] = Field(
        default=(VisualModel(eye="pollock"),), max_length=MAX_EYES
    )
    """A built-in eye's name stands for its model."""
    min_coverage: float = Field(default=0.5, ge=0.05, le=1)
    """The least share of each receptor's sensitivity that the bands must span."""
    polygon: tuple[Point, ...] = Field(default=(), max_length=10_000, repr=False)
    """The target's outline, in place of a mask."""
    surround: Surround = "size"
    """A ring as wide as the target, a ring of the target's area, or the rest of the scene."""
    average: Average = "arithmetic"
    """How the background's catches are averaged."""
    bins: int = Field(default=32, ge=2, le=127)
    """For the KL divergence."""
    regions: tuple[Region, ...] = Field(default=(), max_length=MAX_REGIONS)
    step_px: int | None = Field(default=None, ge=1, le=1024)
    """Use every nth row and column. By default, all of a cube of up to 2 megapixels."""
    scan: ScanOptions | None = None
    figure: bool = False

    @field_validator("eyes", mode="before")
    @classmethod
    def _from_names(cls, eyes: object) -> object:
        if not isinstance(eyes, str | list | tuple):
            return eyes
        listed = [eyes] if isinstance(eyes, str) else eyes
        return [{"eye": eye} if isinstance(eye, str) else eye for eye in listed]

    @model_validator(mode="after")
    def _check(self) -> Self:
        if any(model.von_kries for model in self.eyes):
            raise ValueError("leave von_kries out: eyes adapt to the cube's own background")
        if 0 < len(self.polygon) < 3:
            raise ValueError("a polygon needs three corners")
        eyes = [m.eye if isinstance(m.eye, str) else m.eye.name for m in self.eyes]
        regions = ["target", "surround", "scene", *(region.name for region in self.regions)]
        if len({eye.casefold() for eye in eyes}) < len(eyes):
            raise ValueError("give each eye once, under a name of its own")
        if len(set(regions)) < len(regions):
            raise ValueError("give each region its own name, other than target, surround or scene")
        return self


class InputFile(Record):
    """A file that a result was made from."""

    role: str
    name: str
    sha256: str


class CubeInfo(Record):
    """A cube, and how it was read."""

    name: str
    format: str
    width_px: int
    height_px: int
    wavelengths_nm: tuple[float, ...]
    """Of the bands that were used."""
    wavelengths_from: WavelengthSource
    dropped_nm: tuple[float, ...]
    """Bands that are marked as bad, or have no signal."""
    calibration: Calibration


class RegionSpectrum(Record):
    """The spectrum of a region, at the cube's wavelengths; None where no pixel is usable."""

    name: str
    pixels: int
    mean: tuple[float | None, ...]
    sd: tuple[float | None, ...]


class Divergence(Record):
    """The KL divergence of the target's distribution from its surround's."""

    bits: float
    low_bits: float
    """With `high_bits`, a 95% interval from resampling tiles of the image."""
    high_bits: float
    bins: int
    ceiling_bits: float
    """What these pixel counts would give if the distributions did not overlap."""


class Contrast(Record):
    """How a target stands out from its surround in one channel of vision."""

    kl: Divergence
    target_mean_jnd: float
    surround_mean_jnd: float


class EyeView(Record):
    """What one eye makes of a cube."""

    eye: str
    visual_model: VisualRecord
    channels: tuple[str, ...]
    """The receptors, and last luminance."""
    coverage: tuple[float, ...]
    """The share of each channel's sensitivity that the bands span."""
    background_catches: tuple[float, ...]
    """What the eye adapted to. Multiply the catch images by these to undo that."""
    floored_share: float
    colour: Contrast | None
    """With a target, for an eye with two receptors or more."""
    luminance: Contrast | None
    """With a target."""


class ScannedEye(Record):
    """A hypothetical eye, and how well it tells the target from its surround by colour."""

    peaks_nm: tuple[float, ...]
    kl_colour_bits: float
    target_mean_jnd: float


class PeakScan(Record):
    """Hypothetical eyes, scored on half of the target and surround."""

    best: ScannedEye
    held_out_bits: float
    """The best eye's divergence on the other half, which played no part in choosing it."""
    eyes: tuple[ScannedEye, ...] = Field(repr=False)


class CubeView(Record):
    """A cube as some eyes see it. Images hold every `step_px`th pixel, and NaN for a bad one."""

    status: Literal["ok", "flagged"]
    flags: tuple[str, ...]
    phenolens: str
    algorithm: int
    kl_colour_bits: float | None
    """For the first eye."""
    kl_luminance_bits: float | None
    cube: CubeInfo
    files: tuple[InputFile, ...]
    options: HsiOptions
    step_px: int
    bad_px: int
    """This count and the next two are of the pixels in the images."""
    target_px: int | None
    surround_px: int | None
    eyes: tuple[EyeView, ...]
    spectra: tuple[RegionSpectrum, ...]
    """Of the target and surround, or else the scene; then of each region."""
    scan: PeakScan | None
    preview: Binary[NDArray[np.uint8] | None] = None
    """Rows x columns x sRGB."""
    catches: Binary[Images | None] = None
    """The channels of every eye x rows x columns, adapted. See `catches_of`."""
    chromatic_jnd: Binary[Images | None] = None
    """Eyes x rows x columns: each pixel's distance from the background."""
    luminance_jnd: Binary[Images | None] = None
    """The same for luminance, and negative where a pixel is darker than the background."""
    zones: Binary[NDArray[np.uint8] | None] = None
    """With a target: 1 on the pixels that stood for it, and 2 on those for its surround."""
    figure: Binary[NDArray[np.uint8] | None] = None
    """On request: rows x columns x sRGB."""

    def catches_of(self, eye: str) -> Images:
        """Give one eye's adapted catches, as rows x columns x its channels."""
        start = 0
        for view in self.eyes:
            if view.eye == eye and self.catches is not None:
                return np.moveaxis(self.catches[start : start + len(view.channels)], 0, -1)
            start += len(view.channels)
        raise InputError(f"{self.cube.name}: this result has no catches for {eye!r}. Ask for them.")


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
