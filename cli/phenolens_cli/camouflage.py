"""`phenolens camouflage`."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

import click

from phenolens_cli.scenes import SceneRequest, scene_options

if TYPE_CHECKING:
    from phenolens.camouflage import Camouflage

_BAND_COLUMNS = ("wavelength_px", "target_energy", "background_energy")


@click.command()
@scene_options
@click.option(
    "--metrics",
    metavar="NAME,...",
    help="Of gabrat, congestion, entropy, sift, hough and granularity. By default, all.",
)
@click.option("--gabrat-sigma", type=float, help="Of its filters, in pixels. By default, 3.")
@click.option("--gabrat-angles", type=int, help="An even number. By default, 4.")
def camouflage(gabrat_sigma: float | None, gabrat_angles: int | None, **flags: Any) -> None:
    """Measure edge disruption, clutter and pattern around a target.

    IMAGE is a stack of cone catches, a photo, or a folder of them. With -o, writes camouflage.csv,
    granularity.csv and the congestion map.
    """
    from phenolens.camouflage import CamouflageOptions
    from phenolens_services.batch.scenes import LongTable, SceneTask
    from phenolens_services.operations import camouflage as operation

    request = SceneRequest.of(**flags)
    given = {"sigma_px": gabrat_sigma, "angles": gabrat_angles}
    gabor = dict(request.options(CamouflageOptions).gabor)
    gabor |= {name: value for name, value in given.items() if value is not None}
    options = request.options(CamouflageOptions, gabor=gabor, heatmaps=bool(request.out))
    with request.workbench(options) as workbench:
        request.run(
            SceneTask(
                "camouflage",
                options,
                run=lambda job: operation.camouflage(workbench, job.read(), options),
                cells=_cells,
                files=_maps,
                long_table=LongTable("granularity.csv", _BAND_COLUMNS, _band_rows),
            )
        )


def _cells(result: "Camouflage") -> dict[str, Any]:
    from phenolens.scenes import SceneResult

    cells = result.model_dump(exclude={*SceneResult.model_fields, "granularity", "channels_read"})
    if result.granularity:
        for region in ("target", "background"):
            summary = getattr(result.granularity, region).model_dump(exclude={"energies"})
            cells |= {f"{region}_{name}": value for name, value in summary.items()}
    clutter = result.channels_read.get("congestion") or result.channels_read.get("entropy")
    return cells | {"clutter_channels": clutter and " ".join(clutter)}


def _band_rows(result: "Camouflage") -> Iterator[dict[str, Any]]:
    if bands := result.granularity:
        columns = bands.wavelengths_px, bands.target.energies, bands.background.energies
        for cells in zip(*columns, strict=True):
            yield dict(zip(_BAND_COLUMNS, cells, strict=True))


def _maps(result: "Camouflage") -> dict[str, bytes]:
    from phenolens_services.io.encoding import encode_field, encode_png

    if result.congestion_map is None or result.heatmap is None:
        return {}
    return {
        "congestion.tif": encode_field(result.congestion_map),
        "congestion.png": encode_png(result.heatmap),
    }
