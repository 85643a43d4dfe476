"""`phenolens texture`, and `texture-stage`, through which DVC makes a texture model."""

import importlib
from typing import TYPE_CHECKING, Any

import click

from phenolens_cli.scenes import SceneRequest, scene_options
from phenolens_cli.shared import Numbers

if TYPE_CHECKING:
    from phenolens.texture import TextureDistance


@click.command()
@click.option("--at", type=Numbers("X,Y"), help="The reference patch. By default, in the target.")
@click.option(
    "--method",
    "estimator",
    type=click.Choice(("dense", "patch"), case_sensitive=False),
    help="Run the network once (the default), or on every patch as the thesis does.",
)
@click.option("--patch", "patch_px", type=int, metavar="PX", help="Its side; 69 by default.")
@click.option("--stride", "stride_px", type=int, metavar="PX", help="5 by default.")
@click.option("--layers", metavar="NAME,...", help="By default conv1_1 to conv5_1.")
@click.option("--weights", "layer_weights", metavar="W,...", help="One for each layer.")
@click.option("--control-at", type=Numbers("X,Y"), help="A patch that the animal is unlike.")
@click.option("--find-control", is_flag=True, help="Take the least alike patch as the control.")
@click.option("--body-radius", "body_radius_px", type=float, metavar="PX", help="The animal's.")
@click.option("--excluded-radii", type=float, help="How far background is from it; 2 by default.")
@scene_options
def texture(**flags: Any) -> None:
    """Map how unlike a patch on an animal each part of its scene is (Risbud 2022).

    IMAGE is a photo, or a folder of them. With -o, writes texture.csv and the map, as values
    (distance.tif) and over the photo (distance.png).
    """
    from phenolens.texture import TextureOptions
    from phenolens_services.batch.scenes import SceneTask
    from phenolens_services.operations import texture as operation
    from phenolens_services.runtime.store import TEXTURE_TASK, open_models

    request = SceneRequest.of(**flags)
    options = request.options(TextureOptions)
    if not any(
        (options.at, request.target, options.polygon, options.prompted, options.find_target)
    ):
        raise click.UsageError("Choose the reference patch with --at X,Y, or give a --target.")
    if not options.models:  # naming it lets a project's other models go unused
        given = (model for folder in request.model_folders for model in open_models(folder))
        versions = tuple(model.version for model in given if model.manifest.task == TEXTURE_TASK)
        options = options.model_copy(update={"models": versions})
    with request.workbench(options) as workbench:
        request.run(
            SceneTask(
                "texture",
                options,
                run=lambda job: operation.texture(workbench, job.read(), options),
                cells=_cells,
                files=_maps,
                workers=1,  # a scene already uses every core, and over a gigabyte
            )
        )


def _cells(result: "TextureDistance") -> dict[str, Any]:
    cells: dict[str, Any] = {}
    summaries = {"background": result.background, "control_background": result.control_background}
    for name, summary in summaries.items():
        cells |= {f"{name}_{statistic}": value for statistic, value in summary or ()}
    cells |= {f"{layer}_share": share for layer, share in result.layer_shares.items()}
    for name in ("reference", "control", "body_centre", "first_centre", "step"):
        if point := getattr(result, f"{name}_px"):
            cells[f"{name}_x_px"], cells[f"{name}_y_px"] = point
    return cells | result.model_dump(include={"body_radius_px", "patch_px", "stride_px"})


def _maps(result: "TextureDistance") -> dict[str, bytes]:
    from phenolens_services.io.encoding import encode_field, encode_png

    files = {
        "distance.tif": encode_field(result.distance),
        "distance.png": encode_png(result.heat_map),
        "excluded.tif": encode_field(result.excluded),
    }
    if result.control_distance is not None and result.control_heat_map is not None:
        files["control.tif"] = encode_field(result.control_distance)
        files["control.png"] = encode_png(result.control_heat_map)
    return files


@click.command("texture-stage", hidden=True)
@click.argument("step", type=click.Choice(("trunk", "sample", "evaluate", "export", "engines")))
@click.argument("name")
@click.argument("target", required=False)
def texture_stage(step: str, name: str, target: str | None) -> None:
    """Run one stage of dvc.yaml, for NAME under `textures` in params.yaml."""
    from phenolens_training.texture.params import TextureLayout, read_texture_params

    params = read_texture_params(name)
    package = "stages" if step == "engines" else "texture"
    module = importlib.import_module(f"phenolens_training.{package}.{step}")
    module.run(TextureLayout(name), target if step == "engines" else params)
