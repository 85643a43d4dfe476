"""From the files of any format to a cube of floats, in order of wavelength."""

import os
from collections.abc import Sequence
from contextlib import ExitStack
from pathlib import Path

import numpy as np

from phenolens.errors import InputError, LimitError
from phenolens.hsi import IMAGE_SUFFIXES, MAX_BANDS, CubeOptions
from phenolens_services.io.cubes import arrays, envi, mosaic, stacks
from phenolens_services.io.cubes.files import File, name_of, suffix_of
from phenolens_services.io.cubes.model import Cube, Values
from phenolens_services.io.cubes.stored import Stored
from phenolens_services.io.cubes.wavelengths import REMEDY

_SAME_BAND_NM = 0.5


def open_cube(files: Sequence[File], options: CubeOptions, stack: ExitStack) -> Cube:
    """Open a cube, which can be read until `stack` closes.

    Values are 32-bit floats, or 64-bit if the file's are. Saturated and missing ones are NaN.

    Raises:
        InputError: The files are not one cube, or its wavelengths are unknown.
        LimitError: It is past the limits in `raw`.
    """
    return open_with_references(files, (), options, stack)[0]


def open_with_references(
    files: Sequence[File],
    references: Sequence[Sequence[File]],
    options: CubeOptions,
    stack: ExitStack,
) -> tuple[Cube, list[Cube | None]]:
    """Open a cube as `open_cube` does, and other frames that must have the same bands."""
    stored = _open(files, options, stack)
    name, bands = _name(files), stored.raw.layout.shape[0]
    listed = options.wavelengths_nm or stored.wavelengths_nm
    if bands < 2:
        raise InputError(f"{name}: this is one band. Give the folder that holds them all.")
    if len(listed) != bands:
        raise InputError(
            f"{name}: it has {bands} bands and {len(listed) or 'no'} wavelengths. {REMEDY}"
        )
    rising = np.sort(listed)
    if not (rising[0] >= 100 and rising[-1] <= 100_000 and np.diff(rising).all()):
        raise InputError(
            f"{name}: its wavelengths, {rising[0]:g} to {rising[-1]:g} nm, repeat or are not "
            f"those of light. Give the bands of one cube. {REMEDY}"
        )

    def reference(files: Sequence[File]) -> Cube:
        other = _open(files, options, stack)
        count = other.raw.layout.shape[0]
        own = options.wavelengths_nm or other.wavelengths_nm or listed
        if {count, len(own)} != {bands} or not same_bands(np.sort(own), rising):
            raise InputError(
                f"{_name(files)}: its {count} bands are not the {bands} of {name}, at "
                f"{rising[0]:g} to {rising[-1]:g} nm. Take it with the same camera settings."
            )
        return _as_cube(_name(files), other, own, options)

    others = [reference(files) if files else None for files in references]
    return _as_cube(name, stored, listed, options), others


def same_bands(first: Sequence[float] | Values, second: Sequence[float] | Values) -> bool:
    """Tell whether two rising lists of wavelengths agree but for rounding."""
    return len(first) == len(second) and np.allclose(first, second, rtol=0, atol=_SAME_BAND_NM)


def _open(files: Sequence[File], options: CubeOptions, stack: ExitStack) -> Stored:
    if not files:
        raise InputError("There is no cube. Give its files.")
    if len(files) > MAX_BANDS:
        raise LimitError(f"{name_of(files[0])}: a cube has at most {MAX_BANDS} files. Give fewer.")
    suffixes = {suffix_of(file) for file in files}
    if ".hdr" in suffixes:
        return envi.read(files, options, stack)
    if suffixes <= set(IMAGE_SUFFIXES):
        if len(files) == 1 and suffixes != {".png"}:
            return stacks.read_tiff(files[0], stack)
        return stacks.read_bands(files, stack)
    if len(files) == 1 and suffixes == {".3d"}:
        return mosaic.read(files[0], stack)
    if len(files) == 1 and suffixes <= set(arrays.SUFFIXES):
        return arrays.read(files[0], options, stack)
    raise InputError(
        f"{name_of(files[0])}: this is not one cube. Give an ENVI data file with its .hdr, TIFF or "
        "PNG bands, or one TIFF, .mat, .npz, .npy or .3d file."
    )


def _name(files: Sequence[File]) -> str:
    """Call a cube by its header or only file, or by what its bands' names share."""
    names = [name_of(file) for file in files if suffix_of(file) == ".hdr"]
    names = names or [name_of(file) for file in files]
    if len(names) == 1:
        return names[0]
    return f"{os.path.commonprefix(names)}*{Path(names[0]).suffix}"  # noqa: RUF071


def _as_cube(name: str, stored: Stored, listed: Sequence[float], options: CubeOptions) -> Cube:
    kind = stored.raw.layout.dtype
    dtype = np.dtype(np.float64 if kind.kind == "f" and kind.itemsize > 4 else np.float32)
    ceiling = options.saturation or (np.iinfo(kind).max if kind.kind in "ui" else np.inf)

    def read(rows: slice) -> Values:
        codes = stored.raw.read(rows)
        values = codes.astype(dtype, copy=False)
        unusable = codes >= ceiling
        if kind.kind == "f":
            unusable |= np.isneginf(codes)
        if stored.no_data is not None:
            unusable |= codes == stored.no_data
        np.copyto(values, np.nan, where=unusable)
        return values

    cube = Cube(
        name=name,
        format=stored.format,
        shape=stored.raw.layout.shape,
        dtype=dtype,
        read=read,
        wavelengths_nm=np.array(listed, float),
        wavelengths_from="option" if options.wavelengths_nm else stored.wavelengths_from,
        bad_nm=tuple(listed[band] for band in stored.bad_bands),
        scale=stored.scale,
    )
    return cube.bands(np.argsort(listed))
