"""The measures of camouflage that Pike (2018) compares in his Table 1, and granularity."""

from typing import Literal, get_args

import numpy as np
from numpy.typing import NDArray
from pydantic import Field, field_validator

from phenolens.options import Setting
from phenolens.results import Binary, Record
from phenolens.scenes import SceneOptions, SceneResult

MAX_CAMOUFLAGE_MEGAPIXELS = 25

Metric = Literal["gabrat", "congestion", "entropy", "sift", "hough", "granularity"]
METRICS: tuple[Metric, ...] = get_args(Metric)


class GaborFilter(Setting):
    """GabRat's filters. The defaults are those of its authors' plugin."""

    sigma_px: float = Field(default=3, ge=0.5, le=30)
    angles: int = Field(default=4, ge=2, le=16, multiple_of=2)
    gamma: float = Field(default=1, ge=0.25, le=4)
    """Sigma across the stripes, over sigma along them."""
    frequency: float = Field(default=2, ge=0.1, le=20)
    """In cycles across the kernel, which is six sigmas and one pixel wide."""


class CamouflageOptions(SceneOptions):
    """What to measure. `heatmaps` adds a picture of the congestion map."""

    metrics: tuple[Metric, ...] = Field(default=(), max_length=len(METRICS))
    """By default all of them or, with no target, congestion and entropy."""

    gabor: GaborFilter = GaborFilter()

    sift_distance: float = Field(default=0.45, gt=0, le=1.4)
    """How far apart two SIFT descriptors of unit length may be, and still correspond."""

    granularity_bands: int = Field(default=6, ge=1, le=10)
    """How many octaves to measure, from a wavelength of 5.6 pixels."""

    @field_validator("metrics", mode="before")
    @classmethod
    def _split_metrics(cls, names: object) -> object:
        return names.lower().replace(",", " ").split() if isinstance(names, str) else names


class Pattern(Record):
    """A region's granularity spectrum, in the units of its luminance channel."""

    energies: tuple[float, ...]
    """Each band's standard deviation."""
    total_energy: float
    peak_wavelength_px: float | None
    """Of the strongest band: the size of the dominant markings. A plain region has none."""
    peak_share: float | None
    """That band's share of the total."""


class Granularity(Record):
    """The target's pattern and the background's."""

    wavelengths_px: tuple[float, ...]
    target: Pattern
    background: Pattern


class Camouflage(SceneResult):
    """How a target meets its background. A metric that was not asked for is None."""

    gabrat: float | None = None
    """From 0 to 1: how far edges cross the outline. None if no edge comes near it."""
    feature_congestion: float | None = None
    """Of the whole scene, as are the next four."""
    colour_congestion: float | None = None
    luminance_congestion: float | None = None
    orientation_congestion: float | None = None
    subband_entropy: float | None = None
    """In nats."""
    sift_correspondences: int | None = None
    """How many of the background's SIFT features resemble one of the target's."""
    sift_target_features: int | None = None
    sift_background_features: int | None = None
    hough_edges: int | None = None
    """How many of the outline's straight sides can be seen as lines."""
    hough_sides: int | None = None
    pattern_difference: float | None = None
    """The sum over bands of the gap between the target's energy and the background's."""
    granularity: Granularity | None = None
    channels_read: dict[Metric, tuple[str, ...]]
    """For congestion and entropy, those taken as red, green and blue; for the rest, luminance."""
    congestion_map: Binary[NDArray[np.float32] | None] = None
    """On the grid of `scene`. Its mean is `feature_congestion`."""
    heatmap: Binary[NDArray[np.uint8] | None] = None
    """On request: a picture of that map."""
