"""The columns that a study's pairs, ruler, standards and cone mapping add to the tables."""

from collections.abc import Iterable, Iterator
from typing import Any

from phenolens.calibration import CalibratedColour, RegionColour
from phenolens.measurement import Measurement
from phenolens.plan import MappingInfo
from phenolens_services.batch.study import Study

Cells = dict[str, Any]

_PAIR = ("uv_file", "uv_sha256", "uv_shift_x_px", "uv_shift_y_px", "uv_scale")
_SIZES = ("area_mm2", "length_mm", "width_mm", "perimeter_mm")
_CALIBRATION = ("calibration", "standards_dropped", "standards_residual_percent", "clipped_share")
_UV_METRICS = ("peak_u", "uv_share", "uv_coloured")
_CELLS = ("cells", "dark_share", "floored_share")
_REGION = ("file", "kind", "region", "area_px", "clipped_share")
_PLOTTED_CELLS = 24


class StudyColumns:
    """Which of them a run has."""

    def __init__(self, study: Study, mapping: MappingInfo | None) -> None:
        channels = ["vR", "vG", "vB", *(["uR", "uB"] if study.pairs else [])]
        channels = [*dict.fromkeys([*channels, *(mapping.channels if mapping else ())])]
        colour = [f"reflectance_{channel}" for channel in channels] if study.standards else []
        receptors = mapping.visual_model.receptors if mapping else ()
        outputs = mapping.visual_model.outputs if mapping else ()
        colour += [f"catch_{output}" for output in outputs]
        metrics = [f"mean_{receptor}" for receptor in receptors]
        metrics += _UV_METRICS if mapping and mapping.judges_uv else ()
        metrics += ["colour_volume"] if len(receptors) == 4 else []
        sizes = _SIZES if study.ruler_tick_mm or study.px_per_mm else ()

        self.averaged = [*sizes, *colour, *metrics]
        """Those whose means, over photos, are worth having."""
        self.measurements = [
            *self.averaged,
            *(["px_per_mm"] if sizes else []),
            *(_CALIBRATION if study.standards else ()),
            *(("eye", *_CELLS) if mapping else ()),
            *(["uv_proxy"] if mapping and mapping.judges_uv else []),
            *(_PAIR if study.pairs else ()),
        ]
        self.regions = [*_REGION, *colour, *(f"relative_{receptor}" for receptor in receptors)]


def study_cells(result: Measurement) -> Cells:
    """Flatten those parts of a result. Lists are for the report and `colours.csv`."""
    cells: Cells = {}
    if result.uv_photo:
        cells |= {"uv_file": result.uv_photo.name, "uv_sha256": result.uv_photo.sha256}
    if result.alignment:
        cells |= _prefixed("uv_", result.alignment.model_dump(exclude={"agreement"}))
    if result.scale:
        cells |= result.scale.model_dump(exclude={"ticks"})
    if result.standards:
        cells["standards"] = [standard.model_dump() for standard in result.standards]
        cells["standards_dropped"] = ", ".join(
            f"{s.photo} {s.reflectance_percent:g}% {s.fault}" for s in result.standards if s.fault
        )
    if result.calibrated:
        cells |= _colour_cells(result.calibrated)
    if result.cells is not None:
        cells["some_cells"] = result.cells[:_PLOTTED_CELLS].round(3).tolist()
    return cells


def region_rows(rows: Iterable[Cells]) -> Iterator[Cells]:
    """Give the rows of `colours.csv`."""
    return ({"file": row["file"]} | region for row in rows for region in row.get("regions", ()))


def _colour_cells(colour: CalibratedColour) -> Cells:
    cells = _region_cells(colour.regions[0]) | {
        "calibration": colour.encoding,
        "standards_residual_percent": colour.residual_percent,
        "regions": [
            {"kind": region.kind, "region": region.name, "area_px": region.area_px}
            | _region_cells(region)
            for region in colour.regions
        ],
    }
    if (metrics := colour.colouration) and colour.visual_model:
        cells |= metrics.model_dump(exclude={"mean", "volume"}) | _prefixed("mean_", metrics.mean)
        cells |= {"colour_volume": metrics.volume, "eye": colour.visual_model.eye.name}
    return cells


def _region_cells(region: RegionColour) -> Cells:
    return {
        "clipped_share": region.clipped_share,
        **_prefixed("reflectance_", region.reflectance),
        **_prefixed("catch_", region.catches),
        **_prefixed("relative_", region.relative),
    }


def _prefixed(prefix: str, values: Cells) -> Cells:
    return {prefix + name: value for name, value in values.items()}
