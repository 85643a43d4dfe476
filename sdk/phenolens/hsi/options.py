"""How a cube is read and calibrated, and whose view of it is wanted."""

from typing import Annotated, Literal, Self

from pydantic import Field, field_validator, model_validator

from phenolens.options import Point, Setting
from phenolens.vision import Text, VisualModel, Weber

MAX_BANDS = 4096
MAX_EYES = 8
MAX_REGIONS = 64
MAX_MATRIX_BANDS = 256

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
    saturation: float | None = Field(default=None, gt=0, le=1e30)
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
    scale: float | None = Field(default=None, ge=1e-12, le=1e12)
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
