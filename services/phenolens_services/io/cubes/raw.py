"""Values that lie uncompressed in a file, in any order of axes.

Strips are read and not mapped, since the pages of a mapped file count towards a process's memory.
Formats that cannot be read by strips are unpacked to a temporary file first.
"""

import math
from collections.abc import Iterable
from contextlib import ExitStack
from dataclasses import dataclass
from tempfile import SpooledTemporaryFile
from typing import IO, Any

import numpy as np
from numpy.typing import NDArray

from phenolens.errors import InputError, LimitError
from phenolens.hsi import MAX_BANDS

MAX_CUBE_BYTES = 64 * 1024**3
MAX_UNPACKED_BYTES = 4 * 1024**3
MAX_PLANE_BYTES = 256 * 1024**2
"""The most that is decoded at once."""
MAX_PIXELS = 2**27
MAX_ROW_VALUES = 2**23
_SPOOLED_BYTES = 64 * 1024**2


@dataclass(frozen=True)
class Layout:
    """The shape and type of an array as it is stored."""

    axes: str
    """`b`, `r` and `c` for bands, rows and columns, from the slowest to the fastest."""
    sizes: tuple[int, ...]
    dtype: np.dtype[Any]

    @property
    def shape(self) -> tuple[int, int, int]:
        """Bands, rows and columns."""
        bands, rows, columns = (self.sizes[self.axes.index(axis)] for axis in "brc")
        return bands, rows, columns

    @property
    def nbytes(self) -> int:
        return math.prod(self.sizes) * self.dtype.itemsize

    def check(self, name: str) -> None:
        """Refuse what is not numbers, or is past the limits."""
        bands, rows, columns = self.shape
        if self.dtype.kind not in "buif" or min(self.sizes) < 1:
            raise InputError(
                f"{name}: it holds {rows} x {columns} x {bands} values of type {self.dtype}. "
                "Save a cube of real numbers."
            )
        if (
            bands > MAX_BANDS
            or rows * columns > MAX_PIXELS
            or bands * columns > MAX_ROW_VALUES
            or self.nbytes > MAX_CUBE_BYTES
        ):
            raise LimitError(
                f"{name}: {rows} x {columns} pixels in {bands} bands is past the limits of "
                f"{MAX_BANDS} bands, {MAX_PIXELS:,} pixels, {MAX_ROW_VALUES:,} values in a row and "
                f"{MAX_CUBE_BYTES >> 30} GiB. Crop it."
            )


@dataclass(frozen=True)
class Raw:
    """An array in an open file. Its rows are not its fastest axis."""

    name: str
    stream: IO[bytes]
    layout: Layout
    offset: int = 0

    def read(self, rows: slice) -> NDArray[Any]:
        """Give bands x some rows x columns."""
        axes, sizes, dtype = self.layout.axes, self.layout.sizes, self.layout.dtype
        axis = axes.index("r")
        strip = np.empty((*sizes[:axis], rows.stop - rows.start, *sizes[axis + 1 :]), dtype)
        row_bytes = math.prod(sizes[axis + 1 :]) * dtype.itemsize
        for outer, run in enumerate(strip.reshape(math.prod(sizes[:axis]), -1).view(np.uint8)):
            self.stream.seek(self.offset + (outer * sizes[axis] + rows.start) * row_bytes)
            if self.stream.readinto(run) != len(run):  # type: ignore[attr-defined]
                raise InputError(f"{self.name}: the file ends early. Copy it again.")
        return strip.transpose([axes.index(axis) for axis in "brc"])


def unpack(name: str, layout: Layout, planes: Iterable[NDArray[Any]], stack: ExitStack) -> Raw:
    """Copy an array, given by planes along its slowest axis, to where strips can be read."""
    layout.check(name)
    if layout.nbytes > MAX_UNPACKED_BYTES:
        raise LimitError(
            f"{name}: this format is read up to {MAX_UNPACKED_BYTES >> 30} GiB, once unpacked. "
            "Save the cube as ENVI."
        )
    check_decoded(name, layout.nbytes // layout.sizes[0])
    order = (0, 2, 1) if layout.axes.endswith("r") else (0, 1, 2)
    spool = stack.enter_context(SpooledTemporaryFile(_SPOOLED_BYTES))  # noqa: SIM115
    for plane in planes:
        spool.write(np.ascontiguousarray(plane[None].transpose(order), layout.dtype).data)
    axes, sizes = "".join(layout.axes[i] for i in order), tuple(layout.sizes[i] for i in order)
    return Raw(name, spool, Layout(axes, sizes, layout.dtype))


def check_decoded(name: str, nbytes: int) -> None:
    """Refuse to decode too much at once."""
    if nbytes > MAX_PLANE_BYTES:
        raise LimitError(
            f"{name}: {nbytes >> 20} MiB would have to be decoded at once, and the limit is "
            f"{MAX_PLANE_BYTES >> 20}. Save the cube as ENVI, `.npz` or MATLAB 7.3."
        )
