"""Scales that stand out from the rest of a collection, as a misread ruler's does."""

from collections.abc import Iterable
from typing import Self

import numpy as np

from phenolens_services.batch.table import Row, flagged

_FEWEST = 3
_DEVIATIONS = 5
_LEAST_RATIO = 1.1


class UsualScale:
    """The range of a collection's scales. It is wide if the camera was moved between photos."""

    def __init__(self, median: float = 1, ratio: float = np.inf) -> None:
        self._median, self._ratio = median, ratio

    @classmethod
    def of(cls, rows: Iterable[Row]) -> Self:
        logs = np.log([row["px_per_mm"] for row in rows if row.get("px_per_mm")])
        if len(logs) < _FEWEST:
            return cls()
        spread = 1.4826 * np.median(np.abs(logs - np.median(logs)))  # a robust standard deviation
        # However varied the collection, a factor of two is what a wrong period gives.
        ratio = np.clip(np.exp(_DEVIATIONS * spread), _LEAST_RATIO, 1.9)
        return cls(float(np.exp(np.median(logs))), float(ratio))

    def check(self, row: Row) -> Row:
        """Give the row, flagged if its scale is unusual."""
        factor = (row.get("px_per_mm") or self._median) / self._median
        if 1 / self._ratio <= factor <= self._ratio:
            return row
        return flagged(row, f"its scale is {factor:.2f} times the median: check the ticks")
