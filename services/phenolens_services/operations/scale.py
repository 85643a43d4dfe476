"""Millimetres, from a ruler or a stated scale."""

import numpy as np
from numpy.typing import NDArray

from phenolens.calibration import Scale
from phenolens.options import Options
from phenolens.results import Outline
from phenolens_services.equipment.ruler import find_ruler
from phenolens_services.io.photos import Photo
from phenolens_services.io.resizing import size_of


def measure_scale(
    photo: Photo, options: Options, specimen: NDArray[np.bool_], outline: Outline | None
) -> tuple[Scale | None, list[str]]:
    """Give the scale if one was asked for and it is sure, and any doubt."""
    if options.px_per_mm:
        return _scale(options.px_per_mm, np.empty((0, 2)), outline), []
    if not options.ruler_tick_mm or photo.detail is None:
        return None, []
    ruler = find_ruler(photo.detail, specimen)
    if ruler is None or ruler.doubt:
        return None, [f"no scale: {ruler.doubt if ruler else 'no ruler was found'}"]
    stretch = np.divide(photo.size, size_of(photo.detail))
    px_per_mm = ruler.period_px * stretch.mean() / options.ruler_tick_mm
    return _scale(px_per_mm, (ruler.ticks + 0.5) * stretch - 0.5, outline), []


def _scale(px_per_mm: float, ticks: NDArray[np.float64], outline: Outline | None) -> Scale:
    sizes = outline and {
        "area_mm2": outline.area_px / px_per_mm**2,
        "length_mm": outline.length_px / px_per_mm,
        "width_mm": outline.width_px / px_per_mm,
        "perimeter_mm": outline.perimeter_px / px_per_mm,
    }
    return Scale(px_per_mm=px_per_mm, ticks=ticks.round(1).tolist(), **sizes or {})
