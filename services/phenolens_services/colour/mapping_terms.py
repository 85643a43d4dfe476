"""The form of a cone mapping: brightness times a polynomial in chromaticity.

Brightness is the mean of the channels, and chromaticity is their departure from it, as a share of
it. So halving the channels halves every output, and a grey gives its own reflectance. Beyond the
colours that it was fitted on only the linear terms grow, so noise cannot make it run away.
"""

from collections.abc import Iterator
from itertools import combinations_with_replacement
from math import comb
from typing import Self

import numpy as np
from pydantic import BaseModel, ConfigDict, Field, model_validator

from phenolens_services.vision.catches import Catches

MAX_DEGREE = 4
_BLOCK = 8192  # pixels whose terms fit in the processor's cache
_BLACK = 1e-12

Matrix = tuple[tuple[float, ...], ...]


class Polynomial(BaseModel):
    """A function from camera channels to any number of outputs."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    degree: int = Field(ge=1, le=MAX_DEGREE)
    penalty: float
    """The ridge penalty that it was fitted with."""
    axes: Matrix = Field(repr=False)
    """Axes of chromaticity x channels. Each sums to zero."""
    limits: Matrix = Field(repr=False)
    """For each axis, the least and the greatest chromaticity that was fitted."""
    weights: Matrix = Field(repr=False)
    """Terms x outputs."""

    @model_validator(mode="after")
    def _check_shapes(self) -> Self:
        count = len(self.axes)
        shapes = np.shape(self.axes), np.shape(self.limits), np.shape(self.weights)[:1]
        if shapes != ((count, count + 1), (count, 2), (term_count(count, self.degree),)):
            raise ValueError("the axes, limits and weights do not fit one another")
        return self

    def __call__(self, channels: Catches) -> Catches:
        """Give ... x outputs for ... x channels, in float32 if that is what they are."""
        outputs = np.empty(
            (*channels.shape[:-1], len(self.weights[0])), np.result_type(channels, np.float32)
        )
        rows = outputs.reshape(-1, outputs.shape[-1])
        for place, block in self.blocks(channels):
            rows[place] = block.T
        return outputs

    def blocks(self, channels: Catches) -> Iterator[tuple[slice, Catches]]:
        """Yield runs of the flattened pixels, each with its outputs x pixels."""
        kind = np.result_type(channels, np.float32)
        axes, limits, weights = (np.array(m, kind) for m in (self.axes, self.limits, self.weights))
        rows = channels.reshape(-1, channels.shape[-1])
        for start in range(0, len(rows), _BLOCK):
            place = slice(start, start + _BLOCK)
            block = np.ascontiguousarray(rows[place].T, kind)
            yield place, block.mean(0) + weights.T @ terms(block, axes, limits, self.degree)


def term_count(axes: int, degree: int) -> int:
    """Count the products of up to `degree` axes."""
    return comb(axes + degree, degree) - 1


def brightness(channels: Catches) -> Catches:
    """Give a positive brightness for channels x pixels."""
    return np.maximum(channels, _BLACK).mean(0)


def terms(channels: Catches, axes: Catches, limits: Catches, degree: int) -> Catches:
    """Give terms x pixels for channels x pixels, those of lower degree first."""
    count, level = len(axes), brightness(channels)
    values = np.empty((term_count(count, degree), channels.shape[1]), channels.dtype)
    linear = axes @ channels
    chromaticity = np.clip(linear / level, limits[:, :1], limits[:, 1:])
    values[:count] = chromaticity * level
    rows: dict[tuple[int, ...], int] = {(axis,): axis for axis in range(count)}
    for order in range(2, degree + 1):
        for product in combinations_with_replacement(range(count), order):
            row = rows[product] = len(rows)
            np.multiply(values[rows[product[:-1]]], chromaticity[product[-1]], out=values[row])
    values[:count] = linear
    return values
