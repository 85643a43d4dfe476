"""The named arrays in NumPy and MATLAB files."""

import math
import zipfile
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack
from dataclasses import dataclass
from functools import partial
from typing import IO, Any

import numpy as np
from numpy.typing import NDArray

from phenolens.errors import LimitError
from phenolens_services.io.cubes.files import File, name_of, opened, suffix_of
from phenolens_services.io.cubes.raw import check_decoded

MAX_VARIABLES = 1000
_SLAB_BYTES = 64 * 1024**2
_MATLAB_TYPES = {"logical": "u1"} | {
    name: name
    for name in ("double", "single", *(f"{u}int{n}" for u in ("", "u") for n in (8, 16, 32, 64)))
}


@dataclass(frozen=True)
class Variable:
    """An array of numbers that has not been read yet."""

    shape: tuple[int, ...]
    """As its author saw it."""
    dtype: np.dtype[Any]
    reversed: bool
    """Whether it is stored with its last axis slowest, as MATLAB does."""
    planes: Callable[[], Iterable[NDArray[Any]]]
    """Give it as it is stored, along the slowest axis."""

    def load(self, name: str) -> NDArray[Any]:
        """Read it whole, from the file that messages call `name`."""
        check_decoded(name, math.prod(self.shape) * self.dtype.itemsize)
        values = np.array(list(self.planes()))
        return values.T if self.reversed else values


def list_variables(file: File, stack: ExitStack) -> dict[str, Variable]:
    """Give the arrays of numbers at the top level of a `.npy`, `.npz` or `.mat` file."""
    name, stream = name_of(file), stack.enter_context(opened(file))
    if suffix_of(file) == ".npy":
        found = {"array": _npy(stream)}
    elif suffix_of(file) == ".npz":
        archive = stack.enter_context(zipfile.ZipFile(stream))
        found = {
            member.removesuffix(".npy"): _npy(stack.enter_context(archive.open(member)))
            for member in _few(archive.namelist(), name)
            if member.endswith(".npy")
        }
    else:
        from scipy.io.matlab import matfile_version

        is_hdf5 = matfile_version(stream)[0] == 2
        found = _matlab_hdf5(stream, name, stack) if is_hdf5 else _matlab(stream, name)
    return {key: array for key, array in found.items() if array.dtype.kind in "buif"}


def _npy(stream: IO[bytes]) -> Variable:
    if np.lib.format.read_magic(stream) == (1, 0):
        shape, is_reversed, dtype = np.lib.format.read_array_header_1_0(stream)
    else:
        shape, is_reversed, dtype = np.lib.format.read_array_header_2_0(stream)

    def planes() -> Iterator[NDArray[Any]]:
        count, *plane = shape[::-1] if is_reversed else shape
        for _ in range(count):
            content = stream.read(math.prod(plane) * dtype.itemsize)
            yield np.frombuffer(content, dtype).reshape(plane)

    return Variable(shape, dtype, is_reversed, planes)


def _matlab(stream: IO[bytes], name: str) -> dict[str, Variable]:
    from scipy.io import loadmat, whosmat

    def planes(key: str, nbytes: int) -> NDArray[Any]:
        check_decoded(name, nbytes)
        return loadmat(stream, variable_names=[key])[key].T

    found = {}
    for key, shape, kind in _few(whosmat(stream), name):
        if kind in _MATLAB_TYPES:
            dtype = np.dtype(_MATLAB_TYPES[kind])
            nbytes = math.prod(shape) * dtype.itemsize
            found[key] = Variable(shape, dtype, True, partial(planes, key, nbytes))
    return found


def _matlab_hdf5(stream: IO[bytes], name: str, stack: ExitStack) -> dict[str, Variable]:
    import h5py

    def planes(array: Any) -> Iterator[NDArray[Any]]:
        check_decoded(name, math.prod(array.chunks or (1,)) * array.dtype.itemsize)
        count = max(1, _SLAB_BYTES * len(array) // array.nbytes)
        for start in range(0, len(array), count):
            yield from array[start : start + count]

    root = stack.enter_context(h5py.File(stream))
    # Links, and arrays that are external or virtual, would open the files that they name.
    own = [
        key
        for key in _few(list(root), name)
        if isinstance(root.get(key, getlink=True), h5py.HardLink)
    ]
    return {
        key: Variable(array.shape[::-1], array.dtype, True, partial(planes, array))
        for key in own
        if isinstance(array := root[key], h5py.Dataset) and not (array.external or array.is_virtual)
    }


def _few(entries: list[Any], name: str) -> list[Any]:
    if len(entries) > MAX_VARIABLES:
        raise LimitError(f"{name}: it holds over {MAX_VARIABLES} arrays. Save the cube alone.")
    return entries
