"""A hyperspectral cube as some eyes see it, and how well a target in it matches its surround."""

import math
from collections.abc import Iterator, Sequence
from contextlib import ExitStack

import numpy as np
from numpy.typing import NDArray

from phenolens._version import __version__
from phenolens.errors import InputError, LimitError
from phenolens.hsi import CubeView, HsiOptions, PeakScan, RegionSpectrum
from phenolens_services.hsi.eyes import BandEye
from phenolens_services.hsi.preview import primaries, render
from phenolens_services.hsi.reflectance import Calibrated
from phenolens_services.hsi.scan import scan_peaks
from phenolens_services.hsi.spectra import Mask, box_mask, mean_spectra, project
from phenolens_services.hsi.viewing import Masks, Seen, look
from phenolens_services.hsi.zones import Zones, surround_of
from phenolens_services.io.cubes import Cube, File
from phenolens_services.io.cubes.files import describe
from phenolens_services.io.targets import draw_target, looks_inverted
from phenolens_services.operations.common import ALGORITHM
from phenolens_services.operations.hsi_reading import (
    describe_cube,
    open_calibrated,
    read_cube_mask,
)

IMAGE_BYTES = 8 * 1024**2
"""The most that one channel's image takes, unless the options set a step."""
MAX_IMAGE_PIXELS = 2**24
_FEW_PIXELS = 320
_MANY_BAD = 0.1
_BRIGHTEST = 1.5
_UNCALIBRATED = (
    "uncalibrated: with no white reference or scale, catches include the light and the camera's "
    "own sensitivity"
)


def hsi(
    cube: Sequence[File],
    target: Sequence[File],
    white: Sequence[File],
    dark: Sequence[File],
    good_pixels: Sequence[File],
    options: HsiOptions,
) -> CubeView:
    """Give a cube's preview, spectra and catches; and with a target, its contrasts.

    Every list of files but `cube` may be empty.
    """
    with ExitStack() as stack:
        calibrated = open_calibrated(cube, white, dark, good_pixels, options, stack)
        roles = {"cube": cube, "target": target, "white": white, "dark": dark}
        files = describe(roles | {"good_pixels": good_pixels})
        view = view_cube(calibrated, _target(target, calibrated.cube, options), options)
    return view.model_copy(update={"files": files})


def view_cube(source: Calibrated, target: Mask | None, options: HsiOptions) -> CubeView:
    """Look at an open cube, whose target is a mask of its whole frame."""
    cube = source.cube.thinned(_step(source.cube, options))
    calibrated = source.calibration != "uncalibrated"
    target = _thinned(target, cube)
    eyes = [
        BandEye.of(model, cube.wavelengths_nm, min_coverage=options.min_coverage, name=cube.name)
        for model in options.eyes
    ]
    regions = {r.name: box_mask(r.box, cube, f"region {r.name}") for r in options.regions}
    colours = primaries(cube.wavelengths_nm)
    weights = [np.hstack([eye.weights for eye in eyes])] if eyes else []
    linear, *images = project(cube, [colours.weights, *weights])
    catches = images[0] if eyes else None
    usable = np.isfinite((linear if catches is None else catches)[0])
    masks = Masks.of(target, usable, options, cube.name)
    too_bright = calibrated and np.nanmedian(linear[1]) > _BRIGHTEST
    preview = render(linear, calibrated=calibrated and not colours.false_colour)
    del linear
    seen = None if catches is None else look(catches, eyes, masks, options, calibrated=calibrated)
    views = seen.views if seen else ()
    scan = _scan(cube, masks, options, calibrated=calibrated)

    doubts = {
        _UNCALIBRATED: not calibrated,
        "most of the cube is brighter than white: check its scale or reference": too_bright,
        "the preview is in false colour, since the bands miss human vision": colours.false_colour,
        f"{1 - usable.mean():.0%} of pixels are clipped or missing": 1 - usable.mean() > _MANY_BAD,
        "no scanned eye sees the target a JND from its background": (
            scan and scan.best.target_mean_jnd < 1
        ),
        f"the cube is large, so one row and column in {cube.step} was used": (
            cube.step > 1 and not options.step_px
        ),
    }
    flags = (
        *source.flags,
        *(doubt for doubt, holds in doubts.items() if holds),
        *_target_flags(target, masks),
        *(flag for view in views for flag in view.flags),
    )
    first = views[0] if views else None
    return CubeView(
        status="flagged" if flags else "ok",
        flags=flags,
        phenolens=__version__,
        algorithm=ALGORITHM,
        kl_colour_bits=first.colour.kl.bits if first and first.colour else None,
        kl_luminance_bits=first.luminance.kl.bits if first and first.luminance else None,
        cube=describe_cube(source),
        files=(),
        options=options,
        step_px=cube.step,
        bad_px=int((~usable).sum()),
        target_px=None if masks.target is None else int(masks.target.sum()),
        surround_px=None if masks.target is None else int(masks.background.sum()),
        eyes=views,
        spectra=_spectra(cube, masks, regions),
        scan=scan,
        preview=preview,
        catches=catches,
        chromatic_jnd=seen.chromatic_jnd if seen else None,
        luminance_jnd=seen.luminance_jnd if seen else None,
        zones=None if target is None else target + np.uint8(2) * masks.background,
        figure=_figure(seen, masks, target, options, cube) if seen and options.figure else None,
    )


def _target(files: Sequence[File], cube: Cube, options: HsiOptions) -> Mask | None:
    if files and options.polygon:
        raise InputError(f"{cube.name}: its target has both a mask and a polygon. Give one.")
    if options.polygon:
        return draw_target(options.polygon, (cube.frame[1], cube.frame[0]), cube.name)
    return read_cube_mask(files, cube)


def _step(cube: Cube, options: HsiOptions) -> int:
    pixels = math.prod(cube.frame)
    step = options.step_px or math.ceil(math.sqrt(pixels * cube.dtype.itemsize / IMAGE_BYTES))
    if pixels / step**2 > MAX_IMAGE_PIXELS:
        raise LimitError(
            f"{cube.name}: images have at most {MAX_IMAGE_PIXELS:,} pixels. Raise `step_px`."
        )
    return step


def _thinned(target: Mask | None, cube: Cube) -> Mask | None:
    if target is None:
        return None
    thinned = np.ascontiguousarray(target[:: cube.step, :: cube.step])
    if thinned.all() or not thinned.any():
        raise InputError(
            f"{cube.name}: one row and column in {cube.step} misses the target or its "
            "background. Lower `step_px`."
        )
    return thinned


def _spectra(cube: Cube, masks: Masks, regions: dict[str, Mask]) -> list[RegionSpectrum]:
    if masks.target is None:
        regions = {"scene": masks.background} | regions
    else:
        regions = {"target": masks.target, "surround": masks.background} | regions
    return [
        RegionSpectrum(
            name=name,
            pixels=int(counts.max()),
            mean=np.where(counts, mean, None).tolist(),  # type: ignore[call-overload]
            sd=np.where(counts, sd, None).tolist(),  # type: ignore[call-overload]
        )
        for name, (mean, sd, counts) in zip(
            regions, mean_spectra(cube, list(regions.values())), strict=True
        )
    ]


def _scan(cube: Cube, masks: Masks, options: HsiOptions, *, calibrated: bool) -> PeakScan | None:
    if options.scan is None:
        return None
    if masks.target is None:
        raise InputError(f"{cube.name}: a scan of peaks needs a target. Give its mask.")
    zones = Zones.of(masks.target, masks.background)
    return scan_peaks(cube, zones, options.scan, options, calibrated=calibrated)


def _figure(
    seen: Seen, masks: Masks, target: Mask | None, options: HsiOptions, cube: Cube
) -> NDArray[np.uint8]:
    from phenolens_services.hsi.figure import draw_figure

    outlines = None if target is None else (target, surround_of(target, options.surround))
    return draw_figure(seen, masks, outlines, step=cube.step)


def _target_flags(target: Mask | None, masks: Masks) -> Iterator[str]:
    if target is None or masks.target is None:
        return
    if looks_inverted(target):
        yield "the mask marks most of the border: check that the target is the white part"
    if (lost := 1 - masks.target.sum() / target.sum()) > _MANY_BAD:
        yield f"{lost:.0%} of the target is clipped or missing"
    if (fewest := min(masks.target.sum(), masks.background.sum())) < _FEW_PIXELS:
        yield f"the target or its surround has only {fewest} pixels, so divergences are rough"
