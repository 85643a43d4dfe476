"""A cube as some eyes see it."""

from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray
from pydantic import Field

from phenolens.errors import InputError
from phenolens.hsi.options import HsiOptions
from phenolens.results import Binary, Record
from phenolens.vision import VisualRecord

MID_GREY = 0.18
"""The background's value in catch images that are written as files, where white is 1."""

WavelengthSource = Literal["file", "names", "format", "option"]
Calibration = Literal["white reference", "scale", "uncalibrated"]
Images = NDArray[np.floating[Any]]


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
    flags: tuple[str, ...]
    """Those of the result's doubts that are about this eye."""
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
    """With a target: 1 on it, and 2 on the usable pixels of its surround."""
    figure: Binary[NDArray[np.uint8] | None] = None
    """On request: rows x columns x sRGB."""

    def catches_of(self, eye: str, *, background: float = 1) -> Images:
        """Give rows x columns x an eye's channels, adapted so that the background has a value.

        Saliency and camouflage take 1 for white: give them a background of `MID_GREY`.
        """
        start = 0
        for view in self.eyes:
            if view.eye == eye and self.catches is not None:
                planes = self.catches[start : start + len(view.channels)]
                return np.moveaxis(planes * background, 0, -1)
            start += len(view.channels)
        raise InputError(f"{self.cube.name}: this result has no catches for {eye!r}. Ask for them.")
