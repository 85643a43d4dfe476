"""How much a target stands out to an animal: the saliency model of Pike (2018)."""

from itertools import product
from typing import Annotated, Literal, Self

import numpy as np
from numpy.typing import NDArray
from pydantic import AfterValidator, Field, field_validator, model_validator

from phenolens.results import Binary, Record
from phenolens.scenes import SceneOptions, SceneResult
from phenolens.vision import ReceptorName

FEATURES = ("luminance", "colour", "orientation")
MAX_GRID_STEPS = 21

Variant = Literal["code", "paper"]
Weight = Annotated[float, Field(ge=0, le=1e6)]
Weights = tuple[Weight, Weight, Weight]
"""Of luminance, colour and orientation. Only their ratios matter."""


def _some_weight(weights: Weights) -> Weights:
    if not any(weights):
        raise ValueError("at least one weight must be above zero")
    return weights


class SaliencyOptions(SceneOptions):
    """Which model to run, and how to weigh its features. `heatmaps` adds pictures of the maps."""

    variant: Variant = "code"
    """`code` follows the code behind Pike's published numbers, and `paper` his equations."""

    iterations: int = Field(default=3, ge=1, le=10)
    """Of the normalisation in the `paper` variant."""

    opponents: tuple[tuple[ReceptorName, ReceptorName], ...] = Field(default=(), max_length=136)
    """The pairs of channels that give colour, also as `l-m,s-u`. By default, all of them."""

    weights: Annotated[Weights, AfterValidator(_some_weight)] = (1, 1, 1)

    grid_steps: int | None = Field(default=None, ge=2, le=MAX_GRID_STEPS)
    """Also gives target salience for every mix of this many weights from 0 to 1."""

    grid_weights: tuple[Weights, ...] = Field(default=(), max_length=MAX_GRID_STEPS**3)
    """Or for each of these."""

    @property
    def weightings(self) -> tuple[Weights, ...]:
        """The grid, in whichever way it was given."""
        if not self.grid_steps:
            return self.grid_weights
        steps = [round(step / (self.grid_steps - 1), 6) for step in range(self.grid_steps)]
        return tuple(product(steps, steps, steps))

    @field_validator("opponents", mode="before")
    @classmethod
    def _split_pairs(cls, pairs: object) -> object:
        if isinstance(pairs, str):
            pairs = pairs.split(",")
        if not isinstance(pairs, list | tuple):
            return pairs
        return [p.replace(" ", "").split("-") if isinstance(p, str) else p for p in pairs]

    @model_validator(mode="after")
    def _check_choices(self) -> Self:
        if self.grid_steps and self.grid_weights:
            raise ValueError("give either grid_steps or grid_weights")
        pairs = {frozenset(name.lower() for name in pair) for pair in self.opponents}
        if len(pairs) < len(self.opponents) or any(len(pair) < 2 for pair in pairs):
            raise ValueError("give each pair of opponents once, as two different channels")
        return self


class Weighting(Record):
    """Three weights, and the target's salience under them. Weights of zero give a salience of 0."""

    luminance: float
    colour: float
    orientation: float
    target_salience: float


class Saliency(SceneResult):
    """Where a scene draws attention, and how much of it the target draws."""

    target_salience: float | None
    """From -0.99 to 0.99; near 0 is no more salient than the background. None with no target."""
    variant: Variant
    weights: Weights
    opponents: tuple[tuple[str, str], ...]
    scales: tuple[tuple[int, int], ...]
    """The pyramid's centre and surround levels that were compared. Small scenes have fewer."""
    grid: tuple[Weighting, ...] = ()
    saliency_map: Binary[NDArray[np.float32]]
    """From 0 to 1, on the grid of `scene`."""
    conspicuity_maps: Binary[NDArray[np.float32]]
    """`FEATURES` x 75 x 100, each stretched over the whole scene, before weighting."""
    heatmaps: Binary[NDArray[np.uint8] | None] = None
    """On request: pictures of the saliency map and then of the three, 4 x rows x columns x 3."""
