"""From a camera's values to reflectance: dark and white references, cross-talk and bad bands."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from phenolens.errors import InputError
from phenolens.hsi import Calibration, CrossTalk, ReflectanceOptions
from phenolens_services.hsi.spectra import Mask, box_mask, mean_spectra
from phenolens_services.io.cubes import Cube, Values
from phenolens_services.io.cubes.reading import same_bands
from phenolens_services.vision.curves import Floats

MIN_SIGNAL_TO_NOISE = 5
"""Of the white reference, in a band that is kept."""
_MIN_USABLE = 0.9  # of a white reference's cells in a band, which are otherwise clipped
_DEAD = 0.02  # of the band's mean, in a cell of a white reference
_NAMED_WITHIN_NM = 2


class Calibrated(NamedTuple):
    """A cube of good bands, in which a bad value is NaN."""

    cube: Cube
    calibration: Calibration
    dropped_nm: tuple[float, ...]
    flags: tuple[str, ...]


class _White(NamedTuple):
    cube: Cube
    """In the shape of the scene."""
    has_signal: Mask
    flags: tuple[str, ...]


def calibrate(
    cube: Cube,
    options: ReflectanceOptions,
    *,
    white: Cube | None = None,
    dark: Cube | None = None,
    good_pixels: Mask | None = None,
) -> Calibrated:
    """Give (cube - dark) / (white - dark), with cross-talk undone above and below the line.

    Raises:
        InputError: A reference or the matrix does not fit the cube, or no signal is left.
    """
    if options.scale and (white or options.white_region):
        raise InputError(f"{cube.name}: it has both a scale and a white reference. Give one.")
    if options.white_reflectance != 1 and not (white or options.white_region):
        raise InputError(f"{cube.name}: `white_reflectance` needs a white reference. Give one.")
    for reference in (dark, None if options.white_region else white):
        _check_shape(reference, cube)
    kept = ~_named(cube, [*cube.bad_nm, *options.bad_bands_nm])
    has_signal = _live_bands(cube)
    scene = _corrected(_masked(cube, good_pixels), dark, options)
    flags: tuple[str, ...] = ()
    calibration: Calibration
    if white or options.white_region:
        lit = _corrected(white, dark, options) if white else scene
        standard = _white(lit, cube, options)
        has_signal &= standard.has_signal
        scene = scene.then(lambda values, rows: values / standard.cube.read(rows))
        calibration, flags = "white reference", standard.flags
    elif scale := options.scale or cube.scale:
        scene, calibration = scene.then(lambda values, _: values / scale), "scale"
    else:
        calibration = "uncalibrated"
    if (silent := cube.wavelengths_nm[kept & ~has_signal]).size:
        where = f"{silent[0]:g}" + (f" to {silent[-1]:g}" if len(silent) > 1 else "")
        flags += (f"bands that are dark or clipped were left out: {len(silent)}, at {where} nm",)
    kept &= has_signal
    if kept.sum() < 2:
        raise InputError(
            f"{cube.name}: fewer than two bands have a signal. Check that the white reference is "
            "lit, even and not clipped, and that it is not swapped with the dark one."
        )
    dropped_nm = tuple(cube.wavelengths_nm[~kept].tolist())
    return Calibrated(scene.bands(np.flatnonzero(kept)), calibration, dropped_nm, flags)


def less_dark(cube: Cube, dark: Cube | None, *, average_lines: bool = False) -> Cube:
    """Subtract a dark reference; from a cube of another width, its mean spectrum."""
    if dark is None:
        return cube
    level = _fitted(dark, cube, average_lines=average_lines)
    return cube.then(lambda values, rows: values - level.read(rows))


def unmixed(cube: Cube, cross_talk: CrossTalk | None) -> Cube:
    """Apply a cross-talk matrix to every pixel."""
    if cross_talk is None:
        return cube
    matrix = matrix_for(cross_talk, cube.wavelengths_nm, cube.name).astype(cube.dtype)
    return cube.then(lambda values, _: np.tensordot(matrix, values, 1))


def matrix_for(cross_talk: CrossTalk, wavelengths_nm: Floats, name: str) -> Floats:
    """Give a matrix, once it is known to fit the bands of what messages call `name`."""
    matrix = np.array(cross_talk.matrix)
    if len(matrix) != len(wavelengths_nm) or not same_bands(
        cross_talk.wavelengths_nm or wavelengths_nm, wavelengths_nm
    ):
        raise InputError(
            f"{name}: its {len(wavelengths_nm)} bands are not the {len(matrix)} of "
            f"{cross_talk.name}. Use this camera's own matrix."
        )
    return matrix


def _check_shape(reference: Cube | None, cube: Cube) -> None:
    if reference and reference.frame[1] != cube.frame[1] and reference.frame != (1, 1):
        raise InputError(
            f"{reference.name}: it is {reference.frame[1]} pixels wide, and {cube.name} is "
            f"{cube.frame[1]}. Take it at the same width; or, for a picture of a white standard, "
            "say where that lies with `white_region`."
        )


def _corrected(cube: Cube, dark: Cube | None, options: ReflectanceOptions) -> Cube:
    return unmixed(less_dark(cube, dark, average_lines=options.average_lines), options.cross_talk)


def _named(cube: Cube, wavelengths_nm: Iterable[float]) -> Mask:
    named = np.zeros(cube.shape[0], bool)
    for wanted in wavelengths_nm:
        gaps = np.abs(cube.wavelengths_nm - wanted)
        if gaps.min() > _NAMED_WITHIN_NM:
            raise InputError(
                f"{cube.name}: it has no band at {wanted:g} nm; the nearest is at "
                f"{cube.wavelengths_nm[gaps.argmin()]:g}. Correct the bad bands."
            )
        named[gaps.argmin()] = True
    return named


def _live_bands(cube: Cube) -> Mask:
    """Mark the bands that hold anything but zeros and missing values."""
    live = np.zeros(cube.shape[0], bool)
    for rows in cube.strips():
        live |= (np.abs(cube.read(rows)) > 0).any((1, 2))
        if live.all():
            break
    return live


def _masked(cube: Cube, good_pixels: Mask | None) -> Cube:
    """Leave out bad pixels, and rows that are zero throughout: those are padding."""

    def mask(values: Values, rows: slice) -> Values:
        good = np.reshape(values.any((0, 2)), (-1, 1))
        if good_pixels is not None:
            good = good & good_pixels[rows]
        return values if good.all() else np.where(good, values, np.nan)

    return cube.then(mask)


def _white(lit: Cube, cube: Cube, options: ReflectanceOptions) -> _White:
    region = options.white_region
    inside = box_mask(region, lit, "the white region") if region else np.ones(lit.frame, bool)
    level, _, counts = mean_spectra(lit, [inside])[0]
    has_signal = level > MIN_SIGNAL_TO_NOISE * _noise(lit, inside)
    has_signal &= counts >= _MIN_USABLE * counts.max()
    usable = counts.max() / inside.sum()
    flags = (f"{1 - usable:.0%} of the white reference is clipped or missing",)
    if region:
        frames = _repeated(level[:, None], cube)
    else:
        frames = _fitted(lit, cube, average_lines=options.average_lines)
    least = (_DEAD * level.clip(0)).astype(cube.dtype)[:, None, None]

    def of_perfect_white(values: Values, _rows: slice) -> Values:
        return np.where(values > least, values / options.white_reflectance, np.nan)

    return _White(frames.then(of_perfect_white), has_signal, flags * bool(usable < _MIN_USABLE))


def _noise(cube: Cube, inside: Mask) -> Floats:
    """Estimate each band's noise from neighbouring pixels, which shading hardly separates."""
    pairs = inside[:, 1:] & inside[:, :-1]
    steps = cube.then(lambda values, _: np.abs(np.diff(values)))
    return np.nan_to_num(mean_spectra(steps, [pairs])[0].mean) * np.sqrt(np.pi) / 2


def _fitted(reference: Cube, cube: Cube, *, average_lines: bool) -> Cube:
    """Give a reference whose strips broadcast against a cube's."""
    if reference.frame == cube.frame and not average_lines:
        return reference
    axes = (1,) if reference.frame[1] == cube.frame[1] else (1, 2)
    sums = counts = np.zeros(1)
    for rows in reference.strips():
        values = reference.read(rows)
        sums = sums + np.nansum(values, axes, float)
        counts = counts + (~np.isnan(values)).sum(axes)
    with np.errstate(invalid="ignore"):
        return _repeated((sums / counts).reshape(len(sums), -1), cube)


def _repeated(line: NDArray[np.float64], cube: Cube) -> Cube:
    """Give one line, of bands x (columns or 1), for each of a cube's rows."""
    shape = (len(line), cube.frame[0], line.shape[1])
    return Cube.of(np.broadcast_to(line.astype(cube.dtype)[:, None], shape), cube.wavelengths_nm)
