"""Results that rest on a photo's ruler and grey standards.

Channels are `vR`, `vG` and `vB` in the visible photo, and `uR`, `uG` and `uB` in the UV one.
"""

from typing import Literal

from phenolens.options import Point
from phenolens.results import Record
from phenolens.vision import VisualRecord

Encoding = Literal["raw", "linear", "linearised"]
RegionKind = Literal["specimen", "class", "bbox-20", "heatmap-90"]


class Scale(Record):
    """How large a pixel is, and the specimen's size in millimetres."""

    px_per_mm: float
    ticks: tuple[Point, ...]
    """The ruler's ticks. There are none if the scale was stated."""
    area_mm2: float | None = None
    length_mm: float | None = None
    width_mm: float | None = None
    perimeter_mm: float | None = None


class Alignment(Record):
    """Where the UV photo lay. A visible point p shows in it at c + scale (p - c) + shift."""

    shift_x_px: float
    shift_y_px: float
    scale: float
    """About the photo's centre, c."""
    agreement: float
    """The correlation of the two photos' edges around the specimen, once aligned."""


class Standard(Record):
    """A grey standard, as one photo shows it."""

    photo: Literal["visible", "uv"]
    x: float
    y: float
    """In the visible photo's pixels, for both photos."""
    radius_px: float
    reflectance_percent: float
    """As stated."""
    response: dict[str, float]
    """The mean of each channel, as a share of the file's range."""
    fitted_percent: dict[str, float]
    """What the calibration makes of that. Empty if there is no calibration."""
    fault: str | None = None
    """Why it was left out."""


class RegionColour(Record):
    """The mean colour of part of a specimen."""

    kind: RegionKind
    name: str
    area_px: int
    clipped_share: float
    """Of its pixels. They are left out; past a fifth, the region has no colour."""
    reflectance: dict[str, float]
    """By camera channel. A perfect white is 1."""
    catches: dict[str, float]
    """By receptor, with luminance last. These and the next need a cone mapping."""
    relative: dict[str, float]


class Colouration(Record):
    """The metrics of He et al. (2021), over cells of the specimen."""

    cells: int
    dark_share: float
    """Cells under 1% reflectance, which count as achromatic."""
    floored_share: float
    """Of the other cells' catches, those that were raised to the visual model's floor."""
    mean: dict[str, float]
    """The mean relative catch of each receptor."""
    volume: float | None
    """Of the cells' convex hull in the tetrahedron, for an eye with four receptors."""
    peak_u: float | None
    """The mean of the upper quartile of u. This and the rest need an eye that sees UV."""
    uv_share: float | None
    """The share of cells that are UV colours."""
    uv_coloured: bool | None
    """Whether that is over 5%."""
    uv_proxy: str | None
    """What stands in for the two criteria that need a spectrum."""


class CalibratedColour(Record):
    """Colour relative to the grey standards."""

    encoding: Encoding
    """`raw`; a `linear` file of another kind; or one `linearised` from its standards."""
    residual_percent: float
    """The greatest difference between a standard's fitted and stated reflectance."""
    regions: tuple[RegionColour, ...]
    """The whole specimen, then its classes if it has several, then a pose model's points."""
    colouration: Colouration | None
    visual_model: VisualRecord | None
    """These two need a cone mapping."""
