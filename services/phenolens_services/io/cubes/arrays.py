"""Cubes, and masks of good pixels, in NumPy and MATLAB files."""

import math
import re
from contextlib import ExitStack
from typing import Any

from numpy.typing import NDArray

from phenolens.errors import InputError
from phenolens.hsi import MAX_BANDS, CubeOptions
from phenolens_services.io.cubes.files import File, decoding, name_of, suffix_of
from phenolens_services.io.cubes.raw import Layout, unpack
from phenolens_services.io.cubes.stored import Stored
from phenolens_services.io.cubes.variables import Variable, list_variables
from phenolens_services.io.cubes.wavelengths import in_nanometres

SUFFIXES = (".mat", ".npz", ".npy")
_WAVELENGTHS = re.compile(r"(?:wavelengths?|wl|wvl|lambda|bands)(?:_?(nm|um))?", re.IGNORECASE)


def read(file: File, options: CubeOptions, stack: ExitStack) -> Stored:
    """Open the one array with three axes, or the one that the options name."""
    name = name_of(file)
    with decoding(name, f"a {suffix_of(file)} file"):
        variables = list_variables(file, stack)
        cube = _only(variables, 3, name, options.variable)
        wavelengths_nm = options.wavelengths_nm or _wavelengths(variables, name)
        axes = _axes(cube.shape, len(wavelengths_nm), options, name)
        order = -1 if cube.reversed else 1
        layout = Layout(axes[::order], cube.shape[::order], cube.dtype)
        raw = unpack(name, layout, cube.planes(), stack)
    return Stored(suffix_of(file), raw, wavelengths_nm)


def read_plane(file: File) -> NDArray[Any]:
    """Read the one array that has rows and columns alone."""
    name = name_of(file)
    with decoding(name, f"a {suffix_of(file)} file"), ExitStack() as stack:
        planes = {k: v for k, v in list_variables(file, stack).items() if 1 not in v.shape}
        return _only(planes, 2, name).load(name)


def _only(variables: dict[str, Variable], axes: int, name: str, key: str | None = None) -> Variable:
    fitting = {k: v for k, v in variables.items() if len(v.shape) == axes}
    if key in fitting or (key is None and len(fitting) == 1):
        return fitting[key or next(iter(fitting))]
    listed = ", ".join(f"{k} {v.shape}" for k, v in list(variables.items())[:12]) or "no numbers"
    wanted = f"one array with {axes} axes" + (f", called {key!r}," if key else "")
    remedy = "Name it as `variable`" if fitting and axes == 3 else "Save it alone"
    raise InputError(f"{name}: {wanted} is wanted, and it holds {listed}. {remedy}.")


def _wavelengths(variables: dict[str, Variable], name: str) -> tuple[float, ...]:
    for key, array in variables.items():
        if (found := _WAVELENGTHS.fullmatch(key)) and 1 < math.prod(array.shape) <= MAX_BANDS:
            return in_nanometres(array.load(name).ravel().tolist(), found[1] or "", name)
    return ()


def _axes(shape: tuple[int, ...], bands: int, options: CubeOptions, name: str) -> str:
    if options.band_axis is None and shape[0] == shape[2] == bands:
        raise InputError(
            f"{name}: the bands of its {shape} array could be first or last. State `band_axis`."
        )
    first = options.band_axis == "first" if options.band_axis else shape[0] == bands
    return "brc" if first else "rcb"
