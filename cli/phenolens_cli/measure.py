"""`phenolens measure`, and `demo` and `sample` to try it on."""

import json
import sys
from contextlib import closing
from pathlib import Path
from typing import Any

import click

from phenolens_cli.shared import (
    EXISTING,
    FILE,
    FOLDER,
    SOME_FAILED,
    json_option,
    model_option,
    prompt_options,
    scheduler_option,
    server_option,
    show_progress,
    spell_counts,
)

_METHODS = ("auto", "threshold", "region-growing", "chan-vese", "graph-cut")


@click.command()
@click.argument("photos", type=EXISTING)
@click.option("-o", "--out", required=True, type=FOLDER, help="The folder for the results.")
@model_option
@click.option(
    "--config",
    type=FILE,
    help="A study.yaml: pairs, ruler, standards, specimens, and any of the options below.",
)
@click.option("--method", type=click.Choice(_METHODS), help="How to find the specimen.")
@prompt_options
@click.option(
    "--orientation", type=click.Choice(("exif", "stored")), help="`stored` ignores the EXIF tag."
)
@click.option("--embed", is_flag=True, help="Write embeddings.csv even with no embedding model.")
@server_option
@scheduler_option
@json_option
def measure(
    photos: Path,
    out: Path,
    model_folders: tuple[Path, ...],
    config: Path | None,
    server: str | None,
    scheduler: str | None,
    as_json: bool,
    **given: Any,
) -> None:
    """Measure a folder of photos, or one photo.

    Writes measurements.csv, masks, overlays, report.html and run.json. Run it again to resume, or
    to measure only what has changed.
    """
    from phenolens_services.batch.crews import hire
    from phenolens_services.batch.output import REPORT, TABLE
    from phenolens_services.batch.runner import measure_collection
    from phenolens_services.batch.study import read_study
    from phenolens_services.runtime.cpu import leave_cores_to_engines

    if server and (scheduler or model_folders):
        raise click.UsageError("A server uses its own models: leave out --model and --scheduler.")
    leave_cores_to_engines()
    study = read_study(config, {name: value for name, value in given.items() if value})
    with closing(hire(model_folders, server=server, scheduler=scheduler)) as crew:
        run = measure_collection(photos, out, crew, study, progress=show_progress)

    files = {"table": str(out / TABLE), "report": str(out / REPORT)}
    if as_json:
        counts = {"photos": run.found, "reused": run.reused, "ignored": sum(run.ignored.values())}
        click.echo(json.dumps(counts | run.statuses | {"seconds": run.seconds} | files))
    else:
        statuses = spell_counts(run.statuses)
        click.echo(f"Photos:  {run.found} ({statuses}; {run.reused} already done), {run.seconds} s")
        if run.ignored:
            click.echo(f"Ignored: {spell_counts(run.ignored)}")
        click.echo(f"Table:   {files['table']}\nReport:  {files['report']}")
    if run.statuses["failed"]:
        sys.exit(SOME_FAILED)


@click.command()
@click.option("-o", "--out", default="phenolens-demo", show_default=True, type=FOLDER)
@json_option
@click.pass_context
def demo(context: click.Context, out: Path, as_json: bool) -> None:
    """Generate a collection of visible and UV RAW pairs, and measure it as a bird sees it."""
    from phenolens.uploads import as_upload
    from phenolens.vision import VisualModel
    from phenolens_services.colour.mapping import save_mapping
    from phenolens_services.operations.mapping import camera_mapping
    from phenolens_training.sample import write_pairs

    sample = out / "sample"
    study = write_pairs(sample, count=8)
    mapping = camera_mapping(as_upload(sample / "camera.csv"), VisualModel())
    context.invoke(
        measure,
        photos=sample / "photos",
        out=out / "results",
        model_folders=(save_mapping(mapping, out / "avian-uv", "avian-uv").folder,),
        config=study,
        as_json=as_json,
    )


@click.command()
@click.argument("folder", type=FOLDER)
@click.option("--count", default=30, show_default=True, type=click.IntRange(1, 999))
@click.option("--pairs", is_flag=True, help="Visible and UV RAW pairs, with a study, instead.")
def sample(folder: Path, count: int, pairs: bool) -> None:
    """Generate photos of moths, with their true masks and landmarks."""
    from phenolens_training.sample import write_pairs, write_sample

    (write_pairs if pairs else write_sample)(folder, count=count)
    click.echo(f"Photos: {folder / 'photos'}")
