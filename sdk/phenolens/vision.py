"""Visual models, and the colours that they give to spectra. Wavelengths are in nanometres."""

from itertools import pairwise
from typing import Annotated, Literal, Self

import numpy as np
from numpy.typing import NDArray
from pydantic import Field, field_validator, model_validator

from phenolens.options import Setting
from phenolens.results import Binary, Record

MAX_CURVE_POINTS = 4096
MAX_RECEPTORS = 16

EyeName = Literal[
    "avian-uv", "avian-v", "blue-tit", "peafowl", "human", "pollock", "seabass", "flounder"
]
DropletType = Literal["C", "Y", "R", "P"]
LightUnits = Literal["energy", "photons"]
ReflectanceUnits = Literal["percent", "fraction"]

Text = Annotated[str, Field(min_length=1, max_length=300)]
ReceptorName = Annotated[str, Field(pattern=r"^[A-Za-z][A-Za-z0-9_.]{0,31}$")]
Wavelength = Annotated[float, Field(ge=300, le=700)]
Weber = Annotated[float, Field(ge=1e-4, le=10)]
Ratio = Annotated[float, Field(ge=1e-6, le=1e9)]
Webers = Weber | Annotated[tuple[Weber, ...], Field(max_length=MAX_RECEPTORS)]
Ratios = Annotated[tuple[Ratio, ...], Field(max_length=MAX_RECEPTORS)]
Samples = Annotated[
    tuple[Annotated[float, Field(ge=-1e30, le=1e30)], ...],
    Field(min_length=2, max_length=MAX_CURVE_POINTS, repr=False),
]


class Curve(Setting):
    """Values by wavelength, joined by straight lines. Negative values count as zero."""

    name: Text = "curve"
    """What messages and records call it. It is never opened."""
    wavelengths_nm: Samples
    values: Samples

    @model_validator(mode="after")
    def _check_samples(self) -> Self:
        if len(self.values) != len(self.wavelengths_nm):
            raise ValueError("give one value for each wavelength")
        if any(low >= high for low, high in pairwise(self.wavelengths_nm)):
            raise ValueError("wavelengths_nm must rise")
        return self


class Illuminant(Curve):
    """A light's spectrum, on any scale."""

    units: LightUnits
    """Whether the values measure energy (W, µW) or count photons (µmol, quanta)."""


class Droplet(Setting):
    """An oil droplet (Hart and Vorobyev 2005), by its cut-off and either its type or midpoint."""

    cut_nm: Wavelength
    type: DropletType | None = None
    mid_nm: Wavelength | None = None
    """Where it transmits half."""

    @model_validator(mode="after")
    def _check_slope(self) -> Self:
        if (self.type is None) == (self.mid_nm is None):
            raise ValueError("give a droplet either a type or mid_nm")
        if self.mid_nm is not None and self.mid_nm <= self.cut_nm:
            raise ValueError("mid_nm must be above cut_nm")
        return self


class Receptor(Setting):
    """A photoreceptor, by its pigment's peak or by its sensitivity curve."""

    name: ReceptorName
    peak_nm: Wavelength | None = None
    curve: Curve | None = None
    """Sensitivity per photon, on any scale, and zero outside its range."""
    includes: tuple[Literal["droplet", "ocular media"], ...] = Field(default=(), max_length=2)
    """The filters that `curve` already holds, which are then not applied again."""
    droplet: Droplet | None = None

    @model_validator(mode="after")
    def _check_source(self) -> Self:
        if (self.peak_nm is None) == (self.curve is None):
            raise ValueError("give a receptor either peak_nm or a curve")
        if self.includes and self.curve is None:
            raise ValueError("includes describes a curve, and this receptor has none")
        if self.droplet and "droplet" in self.includes:
            raise ValueError("the curve already includes a droplet")
        return self


class Eye(Setting):
    """A set of photoreceptors, and the filters in front of them."""

    name: Text = "custom"
    receptors: tuple[Receptor, ...] = Field(min_length=1, max_length=MAX_RECEPTORS)
    """Those that serve colour vision, from short wavelengths to long."""
    luminance: Receptor | Annotated[dict[str, Ratio], Field(min_length=1)] | None = None
    """A receptor of its own, or weights by receptor name. By default, the longest receptor."""
    ocular_media: Wavelength | Curve | None = None
    """A transmission curve, or the wavelength at which a bird-like one passes half."""
    optical_density: float = Field(default=0, ge=0, le=5)
    """Of the pigments at their peaks, for self-screening. 0 leaves that out."""
    beta_band: bool = True
    weber: Webers | None = None
    """The longest receptor's Weber fraction, or one for each receptor."""
    cone_ratios: Ratios | None = None
    """How common each receptor is. Needed beside a single Weber fraction."""
    luminance_weber: Weber | None = None
    """By default, the longest receptor's."""
    unverified: tuple[Text, ...] = Field(default=(), max_length=16)
    """Parameters that are assumed, or have not been checked against their source."""

    @model_validator(mode="after")
    def _check_names(self) -> Self:
        names = [receptor.name for receptor in self.receptors]
        if isinstance(self.luminance, Receptor):
            names.append(self.luminance.name)
        elif self.luminance and not set(self.luminance) <= set(names):
            raise ValueError(f"luminance can weigh only {', '.join(names)}")
        if len({*names, "luminance"}) <= len(names):
            raise ValueError("each receptor needs a name of its own, other than `luminance`")
        return self


class VisualModel(Setting):
    """Who is looking, and in what light."""

    eye: EyeName | Eye = "avian-uv"
    illuminant: Illuminant | None = None
    """By default ideal: as many photons at every wavelength."""
    von_kries: bool = False
    """Whether the eye adapts, so that the background gives every receptor a catch of 1."""
    background: Curve | None = None
    """What it adapts to, as reflectance in fractions. By default a perfect white."""
    weber: Webers | None = None
    """This and the next two replace the eye's own."""
    cone_ratios: Ratios | None = None
    luminance_weber: Weber | None = None

    @field_validator("eye", mode="before")
    @classmethod
    def _in_any_case(cls, value: object) -> object:
        return value.lower() if isinstance(value, str) else value

    @model_validator(mode="after")
    def _check_background(self) -> Self:
        if self.background and not self.von_kries:
            raise ValueError("a background has an effect only with von_kries")
        return self


class SpectraOptions(VisualModel):
    """How to read reflectance spectra, and whose colours to give them."""

    units: ReflectanceUnits | None = None
    """Of files that do not state theirs. By default they are inferred where the values allow."""
    distances: bool = True
    """Whether to compare every pair of spectra."""


class VisualRecord(Record):
    """A visual model with nothing left to a default."""

    eye: Eye
    """With the Weber fractions and cone ratios that were used."""
    illuminant: Illuminant | Literal["ideal"]
    von_kries: bool
    background: Curve | Literal["ideal"]
    receptors: tuple[str, ...]
    luminance: str
    """The luminance receptor's name, or `luminance` where colour receptors serve."""
    noise: tuple[float, ...]
    """Each receptor's Weber fraction."""
    luminance_noise: float
    sees_uv: bool
    """Whether a receptor has over a tenth of its sensitivity below 400 nm."""
    catch_floor: float
    """The share of a perfect white's catch to which lower catches are raised."""

    @property
    def outputs(self) -> tuple[str, ...]:
        """The receptors' names, then that of luminance."""
        return (*self.receptors, self.luminance)


class SpectraFile(Record):
    """A file of spectra, and how it was read."""

    name: str
    sha256: str
    format: str
    spectra: int
    units: ReflectanceUnits
    units_from: Literal["file", "option", "values"]


class UvColouration(Record):
    """The three criteria of He et al. (2021), and what they were applied to."""

    u_of_white: float
    """The shortest cone's catch, as a share of a perfect white's. It must exceed 0.05."""
    mean_uv_reflectance: float
    """Over 300 to 400 nm. It must exceed 0.03, and `min_visible_reflectance`."""
    min_visible_reflectance: float
    """Over 400 to 700 nm."""
    uv_coloured: bool


class TetrahedralPoint(Record):
    """A colour's place in the tetrahedron of Stoddard and Prum (2008)."""

    x: float
    y: float
    z: float
    theta_rad: float | None
    """Hue, with `phi_rad`. The achromatic centre has none."""
    phi_rad: float | None
    r: float
    r_achieved: float


class SpectrumColour(Record):
    """One spectrum as the eye sees it. Values follow the order of the model's receptors."""

    name: str
    file: str
    relative: tuple[float, ...]
    """Catches as shares of their sum."""
    catches: tuple[float, ...]
    luminance: float
    floored: int
    """How many of the catches, luminance included, were raised to the floor."""
    range_nm: tuple[float, float]
    """The part of 300 to 700 nm that was measured."""
    coverage: tuple[float, ...]
    """The share of each receptor's sensitivity in that range, and last the luminance channel's."""
    tetrahedral: TetrahedralPoint | None
    """For an eye with four receptors."""
    uv: UvColouration | None
    """For an eye that sees UV, and a spectrum that spans 300 to 700 nm."""


class SpectraColours(Record):
    """The colours of some spectra, and the distances between them."""

    status: Literal["ok", "flagged"]
    flags: tuple[str, ...]
    """Why a person should look at these spectra."""
    phenolens: str
    algorithm: int
    visual_model: VisualRecord
    files: tuple[SpectraFile, ...]
    spectra: tuple[SpectrumColour, ...]
    floored_share: float
    """Of all catches."""
    volume: float | None
    """Of the colours' convex hull in the tetrahedron, for an eye with four receptors."""
    chromatic_jnd: Binary[NDArray[np.float64] | None] = None
    """Spectra x spectra: receptor-noise distances, in just noticeable differences."""
    luminance_jnd: Binary[NDArray[np.float64] | None] = None

    @property
    def names(self) -> tuple[str, ...]:
        return tuple(spectrum.name for spectrum in self.spectra)

    @property
    def relative(self) -> NDArray[np.float64]:
        """Spectra x receptors."""
        return np.array([spectrum.relative for spectrum in self.spectra])

    @property
    def catches(self) -> NDArray[np.float64]:
        """Spectra x receptors."""
        return np.array([spectrum.catches for spectrum in self.spectra])
