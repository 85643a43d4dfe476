"""The colours of a calibrated specimen: of the whole, its classes and its body regions."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from phenolens.calibration import CalibratedColour, RegionColour, RegionKind, Scale
from phenolens.options import Acuity
from phenolens_services.colour.colouration import (
    WIDEST_CELL_PX,
    sample_cells,
    see,
    summarise_cells,
)
from phenolens_services.colour.mapping import ConeMapping
from phenolens_services.colour.reflectance import CalibratedPhoto, Reflectance
from phenolens_services.io.photos import Photo
from phenolens_services.io.resizing import size_of
from phenolens_services.operations.calibrate import Calibration
from phenolens_services.pose.regions import Region
from phenolens_services.vision import acuity

_RIM = 0.005  # of the specimen's length: about as fine as an outline is
_NOTABLY_CLIPPED = 0.01
_MOST_CLIPPED = 0.2


class NamedRegion(NamedTuple):
    """A region on the grid of `Photo.pixels`."""

    kind: RegionKind
    name: str
    region: Region


@dataclass
class Colours:
    """What `measure` reports of calibrated colour."""

    calibrated: CalibratedColour | None = None
    cells: NDArray[np.float64] | None = None
    doubts: list[str] = field(default_factory=list)


def fitting_mapping(
    photo: CalibratedPhoto, mapping: ConeMapping | None
) -> tuple[ConeMapping | None, list[str]]:
    """Give the mapping if it was made for this photo's channels, or else the reason why not."""
    if not mapping:
        return None, []
    if missing := [channel for channel in mapping.channels if channel not in photo.channels]:
        lack = "a UV photo" if len(photo.bands) == 1 else f"the channel {missing[0]}"
        return None, [f"no cone catches: the mapping needs {lack}"]
    if (photo.encoding == "linearised") != mapping.linearised:
        kind = "JPEG and other rendered files" if mapping.linearised else "RAW and linear files"
        return None, [f"no cone catches: the mapping is for {kind}. Fit one to a chart in these"]
    return mapping, []


def measure_colours(
    photo: Photo,
    calibration: Calibration,
    mapping: ConeMapping | None,
    mask: NDArray[np.uint8],
    classes: tuple[str, ...],
    body_regions: Iterable[NamedRegion],
) -> Colours:
    """Measure inside a mask on the grid of `photo.pixels`, which must not be empty."""
    assert calibration.photo
    source = calibration.photo
    inside = _without_rim((mask > 0).view(np.uint8))
    left, top, width, height = cv2.boundingRect(inside)
    area = np.s_[top : top + height, left : left + width]
    whole, px_per_cell = source[area], photo.size[0] / mask.shape[1]

    def parts() -> Iterator[tuple[RegionKind, str, Reflectance, NDArray[np.float32]]]:
        weights = inside[area].astype(np.float32)
        yield "specimen", "specimen", whole, weights
        for label, name in enumerate(classes if len(classes) > 1 else (), 1):
            yield "class", name, whole, weights * (mask[area] == label)
        for kind, name, region in body_regions:
            yield kind, name, source[region.area], region.weights * inside[region.area]

    regions = tuple(
        _average(kind, name, part, weights, px_per_cell**2, source.channels, mapping)
        for kind, name, part, weights in parts()
    )
    doubts = []
    if (share := regions[0].clipped_share) > _NOTABLY_CLIPPED:
        doubts.append(f"{share:.0%} of the specimen is clipped, or outside the UV photo")
    if share > _MOST_CLIPPED:
        return Colours(doubts=[f"not calibrated: {doubts[0]}"])

    colouration = catches = None
    if mapping:
        cells = sample_cells(
            whole.values,
            inside[area].view(bool) & whole.valid,
            widest=int(WIDEST_CELL_PX / px_per_cell),
            seed=int(photo.sha256[:16], 16),
        )
        colouration, catches = summarise_cells(cells[:, _order(source.channels, mapping)], mapping)
    calibrated = CalibratedColour(
        encoding=source.encoding,
        residual_percent=max(
            abs(fitted - standard.reflectance_percent)
            for standard in calibration.standards
            for fitted in standard.fitted_percent.values()
            if not standard.fault
        ),
        regions=regions,
        colouration=colouration,
        visual_model=mapping.visual_model if mapping else None,
    )
    return Colours(calibrated, catches, doubts)


def cone_image(
    photo: Photo,
    source: CalibratedPhoto,
    mapping: ConeMapping,
    viewer: Acuity | None,
    scale: Scale | None,
) -> NDArray[np.float32] | None:
    """Map the whole photo to catches. None if it should be blurred, and its scale is unknown."""
    if viewer and not scale:
        return None
    whole = source[:, :]
    image = mapping.catches(whole.values[..., _order(source.channels, mapping)])
    image[~whole.valid] = np.nan
    if not (viewer and scale):
        return image
    mm_per_px = photo.size[0] / size_of(image)[0] / scale.px_per_mm
    angle = acuity.degrees_per_px(mm_per_px=mm_per_px, distance_mm=viewer.distance_mm)
    return acuity.blur(image, degrees_per_px=angle, cycles_per_degree=viewer.cycles_per_degree)


def _without_rim(specimen: NDArray[np.uint8]) -> NDArray[np.uint8]:
    """Trim the rim, where an outline may take in background, but never half of the specimen."""
    widest = 1 + round(_RIM * max(cv2.boundingRect(specimen)[2:]))
    for rim in range(widest, 0, -1):
        core = cv2.erode(specimen, np.ones((2 * rim + 1,) * 2, np.uint8))
        if 2 * cv2.countNonZero(core) > cv2.countNonZero(specimen):
            return core
    return specimen


def _average(
    kind: RegionKind,
    name: str,
    part: Reflectance,
    weights: NDArray[np.float32],
    pixel_area: float,
    channels: list[str],
    mapping: ConeMapping | None,
) -> RegionColour:
    usable = weights * part.valid
    total, kept = float(weights.sum()), float(usable.sum())
    clipped = 1 - kept / total if total else 0
    fields: dict[str, dict[str, float]] = {"reflectance": {}, "catches": {}, "relative": {}}
    if kept and clipped <= _MOST_CLIPPED:
        mean = (usable[:, None] @ part.values).sum(axis=0, dtype=float) / kept
        fields["reflectance"] = dict(zip(channels, mean[0], strict=True))
        if mapping:
            seen = see(mean[:, _order(channels, mapping)], mapping)
            fields["catches"] = dict(zip(mapping.outputs, seen.catches[0], strict=True))
            fields["relative"] = dict(zip(mapping.receptors, seen.relative[0], strict=True))
    return RegionColour(
        kind=kind, name=name, area_px=round(total * pixel_area), clipped_share=clipped, **fields
    )


def _order(channels: list[str], mapping: ConeMapping) -> list[int]:
    return [channels.index(channel) for channel in mapping.channels]
