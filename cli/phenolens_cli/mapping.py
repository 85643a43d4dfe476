"""`phenolens mapping`."""

import json
from contextlib import closing
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from phenolens_cli.eyes import LIGHT_UNITS, eye_fields, eye_options, light, units_option
from phenolens_cli.shared import FILE, FOLDER, json_option

if TYPE_CHECKING:
    from phenolens.vision import VisualModel
    from phenolens_services.colour.mapping import ConeMapping
    from phenolens_services.io.spectra import Spectra
    from phenolens_services.runtime.store import Model


@click.command()
@click.option("--camera", type=FILE, help="Sensitivity curves: vR, vG, vB, uB, uR.")
@click.option(
    "--camera-units",
    type=LIGHT_UNITS,
    default="energy",
    show_default=True,
    help="What the sensitivities are per unit of.",
)
@click.option("--chart", type=FILE, help="Or a photo of a chart, whose spectra --spectra gives.")
@click.option("--chart-uv", type=FILE, help="Its UV partner.")
@click.option("--patches", type=FILE, help="A table of their x and y, if it is no ColorChecker.")
@click.option("--config", type=FILE, help="A study.yaml, if the chart's photo has standards.")
@click.option("-o", "--out", required=True, type=FOLDER, help="The folder for the model.")
@click.option("--name", help="The model's name. By default, the eye's.")
@eye_options
@click.option("--illuminant", type=FILE, help="The light of the photos. By default, ideal.")
@click.option("--illuminant-units", type=LIGHT_UNITS)
@click.option("--viewing-light", type=FILE, help="The light the animal sees by. By default, ideal.")
@click.option("--viewing-light-units", type=LIGHT_UNITS)
@click.option("--spectra", "library", type=FILE, help="To fit on. By default, generated ones.")
@units_option
@json_option
def mapping(
    camera: Path | None,
    camera_units: Any,
    chart: Path | None,
    chart_uv: Path | None,
    patches: Path | None,
    config: Path | None,
    out: Path,
    name: str | None,
    illuminant: Path | None,
    illuminant_units: str | None,
    viewing_light: Path | None,
    viewing_light_units: str | None,
    library: Path | None,
    units: Any,
    as_json: bool,
    **eye: Any,
) -> None:
    """Fit a mapping from a camera's channels to an animal's cone catches.

    Give the folder that it makes to `measure` or `serve` as --model.
    """
    from phenolens.vision import VisualModel
    from phenolens_services.colour.mapping import save_mapping
    from phenolens_services.io.faults import translating
    from phenolens_services.io.spectra.settings import upload_of
    from phenolens_services.operations.mapping import camera_mapping, known_spectra

    if bool(camera) == bool(chart) or (camera and (chart_uv or patches or config)):
        raise click.UsageError("Give either --camera, or --chart with its options.")
    if chart and (illuminant or not library):
        raise click.UsageError("--chart needs --spectra, and no --illuminant.")
    with translating("options"):
        seen_by = light(viewing_light, viewing_light_units, "--viewing-light")
        model = VisualModel(**eye_fields(**eye), illuminant=seen_by)
    if camera:
        fitted = camera_mapping(
            upload_of(camera),
            model,
            illuminant=light(illuminant, illuminant_units, "--illuminant"),
            library=upload_of(library) if library else None,
            units=units,
            camera_units=camera_units,
        )
    elif chart and library:
        spectra = known_spectra(upload_of(library), units)
        fitted = _fit_to_chart(chart, chart_uv, patches, config, spectra, model)
    _report(fitted, save_mapping(fitted, out, name or fitted.visual_model.eye.name), as_json)


def _fit_to_chart(
    chart: Path,
    chart_uv: Path | None,
    patches: Path | None,
    config: Path | None,
    spectra: "Spectra",
    model: "VisualModel",
) -> "ConeMapping":
    from phenolens.uploads import as_upload
    from phenolens_services.batch.study import read_study
    from phenolens_services.operations.chart import chart_mapping, read_centres
    from phenolens_services.operations.workbench import Workbench

    study, uv = read_study(config, {}), as_upload(chart_uv) if chart_uv else None
    with closing(Workbench()) as workbench:
        photo = workbench.read(as_upload(chart), study, uv, response=True)
    centres = read_centres(patches) if patches else None
    return chart_mapping(photo, spectra, model, centres=centres, standards=study.standards)


def _report(fitted: "ConeMapping", saved: "Model", as_json: bool) -> None:
    if as_json:
        model = {"model": str(saved.folder), "name": saved.manifest.name, "version": saved.version}
        outputs = {"receptors": fitted.receptors, "luminance": fitted.luminance}
        fields = fitted.model_dump(mode="json", exclude={"cones", "uv"})
        click.echo(json.dumps(model | outputs | fields))
        return
    scores = ", ".join(f"{name} {r2:.4f}" for name, r2 in fitted.held_out_r2.items())
    lines = {
        **{source.capitalize(): text for source, text in fitted.fitted_on.items()},
        "Mapping": f"{', '.join(fitted.channels)} to {', '.join(fitted.outputs)}",
        "Held-out R²": scores,
        "Held-out error": f"{fitted.held_out_relative_error:.4f} in relative catch",
    }
    if fitted.uv_proxy:
        lines["UV proxy"] = f"{fitted.uv_proxy}, held-out agreement {fitted.uv_proxy_agreement:.1%}"
    lines["Model"] = f"{click.format_filename(saved.folder)} ({saved.label})"
    for label, text in lines.items():
        click.echo(f"{label + ':':<16}{text}")
