"""A cube with its references, ready for an operation."""

from collections.abc import Sequence
from contextlib import ExitStack

from phenolens.errors import InputError
from phenolens.hsi import CubeInfo, ReflectanceOptions
from phenolens_services.hsi.reflectance import Calibrated, calibrate
from phenolens_services.hsi.spectra import Mask
from phenolens_services.io.cubes import Cube, File, arrays
from phenolens_services.io.cubes.files import name_of, suffix_of, whole
from phenolens_services.io.cubes.reading import open_with_references
from phenolens_services.io.targets import fit_target, read_target


def open_calibrated(
    cube: Sequence[File],
    white: Sequence[File],
    dark: Sequence[File],
    good_pixels: Sequence[File],
    options: ReflectanceOptions,
    stack: ExitStack,
) -> Calibrated:
    """Open a cube, and take it as near to reflectance as its references allow."""
    raw, (lit, unlit) = open_with_references(cube, (white, dark), options, stack)
    good = read_cube_mask(good_pixels, raw)
    return calibrate(raw, options, white=lit, dark=unlit, good_pixels=good)


def read_cube_mask(files: Sequence[File], cube: Cube) -> Mask | None:
    """Read a mask of a cube's frame, if there is one: an image, or an array that is not 0 on it."""
    if not files:
        return None
    file, size = files[0], (cube.frame[1], cube.frame[0])
    if len(files) > 1:
        raise InputError(f"{name_of(file)}: it is one of {len(files)} masks. Give one.")
    if suffix_of(file) not in (".mat", ".npz"):
        return read_target(whole(file), size, orientation="stored")
    mask = arrays.read_plane(file) > 0
    if mask.shape != cube.frame:
        raise InputError(
            f"{name_of(file)}: the mask is {mask.shape[1]} x {mask.shape[0]} pixels, and "
            f"{cube.name} is {size[0]} x {size[1]}. Make it the same size."
        )
    return fit_target(mask.copy(), size, f"{name_of(file)}: the mask")


def describe_cube(calibrated: Calibrated) -> CubeInfo:
    """Say how a cube was read."""
    cube = calibrated.cube
    return CubeInfo(
        name=cube.name,
        format=cube.format,
        width_px=cube.frame[1],
        height_px=cube.frame[0],
        wavelengths_nm=cube.wavelengths_nm.tolist(),
        wavelengths_from=cube.wavelengths_from,
        dropped_nm=calibrated.dropped_nm,
        calibration=calibrated.calibration,
    )
