"""`phenolens saliency`."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

import click

from phenolens_cli.scenes import SceneRequest, scene_options
from phenolens_cli.shared import Numbers

if TYPE_CHECKING:
    from phenolens.saliency import Saliency


@click.command()
@scene_options
@click.option(
    "--variant",
    type=click.Choice(("code", "paper"), case_sensitive=False),
    help="Follow Pike's code (the default), or his equations.",
)
@click.option("--opponents", metavar="A-B,...", help="The pairs that give colour. By default, all.")
@click.option("--weights", type=Numbers("LUMINANCE,COLOUR,ORIENTATION"), help="By default, equal.")
@click.option(
    "--grid",
    "grid_steps",
    type=int,
    metavar="STEPS",
    help="Also try every mix of this many weights from 0 to 1, and write weights.csv.",
)
def saliency(**flags: Any) -> None:
    """Say how much a target stands out from its scene (Pike 2018).

    IMAGE is a stack of cone catches, a photo, or a folder of them. With -o, writes saliency.csv
    and the maps, as values (TIFF) and as pictures (PNG).
    """
    from phenolens.saliency import SaliencyOptions, Weighting
    from phenolens_services.batch.scenes import LongTable, SceneTask
    from phenolens_services.operations import saliency as operation

    request = SceneRequest.of(**flags)
    options = request.options(SaliencyOptions, heatmaps=bool(request.out))
    if options.weightings and not (request.out or (request.as_json and request.image.is_file())):
        raise click.UsageError("A grid of weights needs -o for its table.")
    grid = LongTable("weights.csv", list(Weighting.model_fields), _grid_rows)
    with request.workbench(options) as workbench:
        request.run(
            SceneTask(
                "saliency",
                options,
                run=lambda job: operation.saliency(workbench, job.read(), options),
                cells=lambda result: {"target_salience": result.target_salience},
                files=_maps,
                long_table=grid if options.weightings else None,
            )
        )


def _grid_rows(result: "Saliency") -> Iterator[dict[str, Any]]:
    from numpy import float32

    # The table cuts floats to four digits, and neighbouring weightings can differ by less.
    for point in result.grid:
        yield dict(point) | {"target_salience": float32(round(point.target_salience, 6))}


def _maps(result: "Saliency") -> dict[str, bytes]:
    from phenolens.saliency import FEATURES
    from phenolens_services.io.encoding import encode_field, encode_png

    assert result.heatmaps is not None
    fields = (result.saliency_map, *result.conspicuity_maps)
    files: dict[str, bytes] = {}
    for name, field, picture in zip(("saliency", *FEATURES), fields, result.heatmaps, strict=True):
        files |= {f"{name}.tif": encode_field(field), f"{name}.png": encode_png(picture)}
    return files
