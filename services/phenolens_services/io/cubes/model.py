"""A cube that is read on demand."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from phenolens.hsi import WavelengthSource

Values = NDArray[np.floating[Any]]

_STRIP_VALUES = 2**22


@dataclass(frozen=True, kw_only=True)
class Cube:
    """Bands x rows x columns, none of which need be in memory."""

    name: str
    format: str
    shape: tuple[int, int, int]
    dtype: np.dtype[Any]
    read: Callable[[slice], NDArray[Any]]
    """Give bands x some rows x columns. The slice has a start and a stop."""
    wavelengths_nm: NDArray[np.float64]
    """Empty if the file gives none."""
    wavelengths_from: WavelengthSource = "file"
    bad_nm: tuple[float, ...] = ()
    """Bands that the file marks as bad."""
    scale: float | None = None
    """The value of a perfect white, if the file says that it holds reflectance."""
    step: int = 1
    """How many of the file's pixels lie between two of these."""

    @property
    def frame(self) -> tuple[int, int]:
        """Rows and columns."""
        return self.shape[1:]

    def strips(self, within: NDArray[np.bool_] | None = None) -> Iterator[slice]:
        """Divide the rows into strips of a few megabytes, passing over those outside a mask."""
        bands, rows, columns = self.shape
        height = max(1, _STRIP_VALUES // (bands * columns * self.step**2))
        for top in range(0, rows, height):
            strip = slice(top, min(top + height, rows))
            if within is None or within[strip].any():
                yield strip

    def then(self, change: Callable[[Values, slice], Values]) -> Self:
        """Give the cube whose strips have been through a function of their values and rows."""
        return replace(self, read=lambda rows: change(self.read(rows), rows))

    def bands(self, chosen: NDArray[np.intp]) -> Self:
        """Give the cube of some bands."""
        if np.array_equal(chosen, np.arange(self.shape[0])):
            return self
        return replace(
            self.then(lambda values, _: values[chosen]),
            shape=(len(chosen), *self.frame),
            wavelengths_nm=self.wavelengths_nm[chosen],
        )

    def thinned(self, step: int) -> Self:
        """Give the cube of every nth row and column."""
        if step == 1:
            return self

        def read(rows: slice) -> Values:
            return self.read(slice(rows.start * step, (rows.stop - 1) * step + 1))[
                :, ::step, ::step
            ]

        rows, columns = (-(-side // step) for side in self.frame)
        return replace(self, shape=(self.shape[0], rows, columns), read=read, step=step)

    @classmethod
    def of(cls, values: NDArray[Any], wavelengths_nm: Any, name: str = "array") -> Self:
        """Wrap bands x rows x columns that are in memory."""
        bands, rows, columns = values.shape
        return cls(
            name=name,
            format="array",
            shape=(bands, rows, columns),
            dtype=values.dtype,
            read=lambda rows: values[:, rows],
            wavelengths_nm=np.asarray(wavelengths_nm, float),
        )
