"""A photo, or an aligned pair, as reflectance in the camera's channels."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from phenolens.calibration import Encoding
from phenolens_services.colour.normalising import Curves
from phenolens_services.io.photos.response import Response

Area = tuple[slice, slice]


class Reflectance(NamedTuple):
    """Part of a photo. A perfect white is 1."""

    values: NDArray[np.float32]
    """Rows x columns x channels."""
    valid: NDArray[np.bool_]
    """Where no channel is clipped."""


@dataclass(frozen=True)
class Band:
    """One photo of a pair, with the curves of the channels that are used."""

    response: Response
    channels: dict[str, int]
    """The place of each in the response, by its name in results."""
    curves: Curves

    @cached_property
    def tables(self) -> NDArray[np.float32]:
        """Channels x codes: the reflectance of each."""
        codes = np.arange(np.iinfo(self.response.codes.dtype).max + 1)[:, None]
        shares = self.response.levels.shares(codes)[:, list(self.channels.values())]
        # Past the brightest standard a polynomial may turn back.
        return np.maximum.accumulate(self.curves(shares).T.astype(np.float32), axis=1)


@dataclass(frozen=True)
class CalibratedPhoto:
    """Bands on one grid. Only the parts that are asked for are converted."""

    bands: Sequence[Band]

    @property
    def channels(self) -> list[str]:
        return [name for band in self.bands for name in band.channels]

    @property
    def encoding(self) -> Encoding:
        return self.bands[0].curves.encoding

    def __getitem__(self, area: Area) -> Reflectance:
        planes, clipped = [], []
        for band in self.bands:
            codes, marks = (
                cv2.split(a[area]) for a in (band.response.codes, band.response.clipped)
            )
            for table, index in zip(band.tables, band.channels.values(), strict=True):
                planes.append(table.take(codes[index]))
                clipped.append(marks[index])
        return Reflectance(cv2.merge(planes), np.maximum.reduce(clipped) == 0)
