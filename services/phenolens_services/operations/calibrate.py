"""From a photo or a pair to reflectance: align, place and read the standards, and fit."""

from dataclasses import dataclass, field
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from phenolens.calibration import Alignment, Standard
from phenolens.options import Standards
from phenolens.results import Landmark, points_of
from phenolens_services.colour.alignment import align
from phenolens_services.colour.normalising import UncalibratedError, describe_faults, fit_curves
from phenolens_services.colour.reflectance import Band, CalibratedPhoto
from phenolens_services.colour.standards import CLIPPED, Readings, read_standards
from phenolens_services.equipment.chart import find_chart
from phenolens_services.equipment.standards import find_round_standards
from phenolens_services.io.photos import Photo
from phenolens_services.io.photos.response import Response
from phenolens_services.io.resizing import size_of

Kind = Literal["visible", "uv"]
Discs = NDArray[np.float64]
"""N x (x, y, radius), in the pixels of `Photo.pixels`."""

_LEAST_AGREEMENT = 0.3
_MOST_ZOOM = 0.1
_DEFAULT_RADIUS = 0.006  # of the long side


@dataclass
class Calibration:
    """How far calibration got."""

    responses: dict[Kind, Response] = field(default_factory=dict)
    """On one grid."""
    alignment: Alignment | None = None
    standards: list[Standard] = field(default_factory=list)
    photo: CalibratedPhoto | None = None
    """None unless every step succeeded, for both photos of a pair."""
    doubts: list[str] = field(default_factory=list)


def calibrate(
    photo: Photo,
    standards: Standards | None,
    specimen: NDArray[np.bool_],
    landmarks: tuple[Landmark, ...] = (),
    *,
    uv_green: bool = False,
) -> Calibration:
    """Align a pair and, if there are standards, normalise it. UV green is used only if asked."""
    done = Calibration()
    if photo.response is None:
        return done
    done.responses["visible"] = photo.response
    try:
        if photo.uv and photo.uv.response:
            done.responses["uv"], done.alignment = _aligned(photo, photo.uv, specimen)
        if standards:
            discs = _place(photo, standards, specimen, landmarks)
            bands = [
                _normalise(done, kind, standards, discs, photo, uv_green) for kind in done.responses
            ]
            if len({band.curves.encoding == "linearised" for band in bands}) > 1:
                raise UncalibratedError("only one photo of the pair is linear")
            done.photo = CalibratedPhoto(bands)
    except UncalibratedError as error:
        done.doubts = [f"not calibrated: {error}"]
        done.standards = [s.model_copy(update={"fitted_percent": {}}) for s in done.standards]
    return done


def discs_at(photo: Photo, centres: NDArray[np.float64], radius_px: float | None) -> Discs:
    """Give discs around places in the full-size photo."""
    shrink = np.divide(size_of(photo.pixels), photo.size)
    radius = (radius_px or _DEFAULT_RADIUS * max(photo.size)) * shrink.mean()
    return np.column_stack([(centres + 0.5) * shrink - 0.5, np.full(len(centres), radius)])


def _aligned(photo: Photo, uv: Photo, specimen: NDArray[np.bool_]) -> tuple[Response, Alignment]:
    assert photo.response
    assert uv.response
    stretch = np.divide(uv.size, photo.size)
    if abs(stretch[0] / stretch[1] - 1) > 0.005:
        raise UncalibratedError("the UV photo has another shape than the visible one")
    warp, agreement = align(photo.response, uv.response, specimen)
    if agreement < _LEAST_AGREEMENT or abs(warp.scale - 1) > _MOST_ZOOM:
        raise UncalibratedError(
            "the specimen does not line up in the two photos. Check that they are a pair"
        )
    x, y = warp.shift * photo.size
    alignment = Alignment(shift_x_px=x, shift_y_px=y, scale=warp.scale, agreement=agreement)
    return warp.undo(uv.response, size_of(photo.pixels)), alignment


def _place(
    photo: Photo, standards: Standards, specimen: NDArray[np.bool_], landmarks: tuple[Landmark, ...]
) -> Discs:
    """Give a disc for each standard, in the order of the stated reflectances."""
    if standards.at or standards.landmarks:
        named = {point.name: point for point in landmarks}
        points = standards.at or points_of(
            tuple(named[name] for name in standards.landmarks if name in named)
        )
        inside = np.all(np.greater_equal(points, 0) & np.less(points, photo.size), axis=1)
        if inside.sum() < len(standards.reflectance_percent):
            raise UncalibratedError("a standard is absent, or lies outside the photo")
        return discs_at(photo, np.array(points), standards.radius_px)

    count = len(standards.reflectance_percent)
    if standards.kind == "colorchecker":
        patches, sought = find_chart(photo.view, specimen)[-count:], "no whole ColorChecker was"
    else:
        patches = find_round_standards(photo.view, count, specimen)
        sought = f"the {count} round standards were not all"
    if not patches:
        raise UncalibratedError(f"{sought} found. Give their places with `at` or `landmarks`")
    discs = np.array([(patch.x, patch.y, patch.radius) for patch in patches])
    assert photo.response
    every_channel = range(len(photo.response.channels))
    brightness = read_standards(photo.response, every_channel, discs).means.sum(axis=1)
    return discs[np.argsort(brightness)][np.argsort(np.argsort(standards.reflectance_percent))]


def _normalise(
    done: Calibration, kind: Kind, standards: Standards, discs: Discs, photo: Photo, uv_green: bool
) -> Band:
    """Fit one photo's curves, and record its standards whether or not that succeeds."""
    response = done.responses[kind]
    channels = _channels(response, kind, uv_green)
    percents = standards.reflectance_percent
    if kind == "uv":
        if standards.kind == "colorchecker" and not standards.uv_reflectance_percent:
            raise UncalibratedError(
                "a ColorChecker's greys are not grey in UV. State uv_reflectance_percent"
            )
        percents = standards.uv_reflectance_percent or percents
    stated = np.divide(percents, 100)
    readings = read_standards(response, list(channels.values()), discs)
    fitted: NDArray[Any] = np.empty((len(discs), 0))
    where = "in the UV photo, " if kind == "uv" else ""
    try:
        curves, faults = fit_curves(readings, stated, raw=response.raw)
        readings, fitted = Readings(readings.means, faults), 100 * curves(readings.means)
    except UncalibratedError as error:
        raise UncalibratedError(f"{where}{error}") from None
    finally:
        stretch = np.divide(photo.size, size_of(photo.pixels))
        done.standards += [
            Standard(
                photo=kind,
                x=(x + 0.5) * stretch[0] - 0.5,
                y=(y + 0.5) * stretch[1] - 0.5,
                radius_px=radius * stretch.mean(),
                reflectance_percent=percents[index],
                response=dict(zip(channels, readings.means[index], strict=True)),
                fitted_percent=dict(zip(channels, fitted[index], strict=False)),
                fault=readings.faults[index],
            )
            for index, (x, y, radius) in enumerate(discs)
        ]
    # A clipped white is routine, and the others stand in for it. Other faults may hide more.
    if odd := describe_faults(stated, [f if f != CLIPPED else None for f in readings.faults]):
        done.doubts.append(f"{where}a standard was left out: {odd}")
    return Band(response, channels, curves)


def _channels(response: Response, kind: Kind, uv_green: bool) -> dict[str, int]:
    if response.channels == "RGB":
        skip_green = kind == "uv" and not uv_green
        return {kind[0] + c: i for i, c in enumerate("RGB") if not (skip_green and c == "G")}
    if response.channels == "Y" and kind == "uv":
        return {"uR": 0}
    raise UncalibratedError(f"its channels are {response.channels}, and not red, green and blue")
