"""A distance or saliency map laid on its photo, and what fixations see of it."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from phenolens.errors import InputError
from phenolens.options import Point
from phenolens.saliency import Saliency
from phenolens.texture import TextureDistance

Floats = NDArray[np.floating[Any]]


@dataclass(frozen=True)
class SceneMap:
    """Rows x columns of values, NaN where excluded. Places are in the photo's pixels."""

    values: Floats
    first_centre_px: Point = (0, 0)
    step_px: Point = (1, 1)

    @classmethod
    def covering(cls, values: Floats, size_px: tuple[float, float]) -> Self:
        """Stretch values over the whole of a photo of this width and height."""
        x, y = size_px[0] / values.shape[1], size_px[1] / values.shape[0]
        return cls(values, ((x - 1) / 2, (y - 1) / 2), (x, y))

    @classmethod
    def all_of(cls, result: TextureDistance | Saliency) -> dict[str, Self]:
        """Give a result's maps by name: `saliency`, or `distance` and any `control`."""
        if isinstance(result, Saliency):
            size = result.photo.width_px, result.photo.height_px
            return {"saliency": cls.covering(result.saliency_map, size)}
        fields = {"distance": result.distance, "control": result.control_distance}
        return {
            name: cls(np.where(result.excluded, np.nan, v), result.first_centre_px, result.step_px)
            for name, v in fields.items()
            if v is not None
        }

    @property
    def centres(self) -> tuple[Floats, Floats]:
        """The x of each column, and the y of each row."""
        axes = zip(self.first_centre_px, self.step_px, self.values.shape[::-1], strict=True)
        x, y = (first + step * np.arange(count, dtype=float) for first, step, count in axes)
        return x, y

    @property
    def known(self) -> Floats:
        """The values that are not excluded."""
        return self.values[np.isfinite(self.values)]

    def normalised(self) -> Self:
        """Scale the values to run from 0 to 1."""
        known = self.known
        if not known.size or not np.ptp(known):
            raise InputError("the map is flat or all excluded, so it has no high and low")
        return replace(self, values=(self.values - known.min()) / np.ptp(known))

    def around(self, x: float, y: float, radius_px: float) -> tuple[Floats, int]:
        """Give a disc's known values, and count all its cells: excluded or off the map, too.

        The disc always holds the cell that is nearest its centre.
        """
        places, offsets = [], []
        for along, first, step in zip((x, y), self.first_centre_px, self.step_px, strict=True):
            reach = int(radius_px / step) + 1
            middle = float(np.clip((along - first) / step, -1e9, 1e9))
            places.append(round(middle) + np.arange(-reach, reach + 1))
            offsets.append((places[-1] - middle) * step)
        away = np.hypot(offsets[0], offsets[1][:, None])
        rows, columns = np.nonzero(away <= max(radius_px, away.min()))
        rows, columns = places[1][rows], places[0][columns]
        height, width = self.values.shape
        inside = (rows >= 0) & (rows < height) & (columns >= 0) & (columns < width)
        values = self.values[rows[inside], columns[inside]]
        return values[np.isfinite(values)], len(rows)


def dwell_map(fixations: pd.DataFrame, like: SceneMap, *, sigma_px: float) -> SceneMap:
    """Sum a Gaussian for each fixation, times its duration, on a map's grid. The peak is 1."""
    across, down = (
        np.exp(-0.5 * ((centres - fixations[[axis]].to_numpy(float)) / sigma_px) ** 2)
        for axis, centres in zip("xy", like.centres, strict=True)
    )
    dwell = (down * fixations[["duration_ms"]].to_numpy(float)).T @ across
    return replace(like, values=dwell / (dwell.max() or 1))


def correlation(dwell: SceneMap, scene: SceneMap) -> float:
    """Give Pearson's r over the cells that are not excluded; NaN if either map is flat there."""
    values = np.array([dwell.values[np.isfinite(scene.values)], scene.known])
    return float(np.corrcoef(values)[0, 1]) if values.size and np.ptp(values, 1).all() else np.nan


def count_under(values: Floats, thresholds: Floats) -> NDArray[np.intp]:
    """Count the values at or under each threshold."""
    return np.searchsorted(np.sort(values), thresholds, side="right")
