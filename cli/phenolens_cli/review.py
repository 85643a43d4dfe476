"""`phenolens review`, and `labels`, which exports what it made."""

import signal
import sys
from pathlib import Path
from typing import Any

import click

from phenolens_cli.shared import (
    EXISTING,
    EXISTING_FOLDER,
    FILE,
    scheduler_option,
    server_option,
    show_progress,
)


@click.command()
@click.argument("out", type=EXISTING_FOLDER)
@click.option("--port", default=0, type=click.IntRange(0, 65535), help="By default, a free one.")
@click.option("--specimens", type=FILE, help="A table to filter by. By default, the study's.")
@click.option("--browser/--no-browser", default=True, help="Whether to open the page.")
@server_option
@scheduler_option
def review(out: Path, browser: bool, **where: Any) -> None:
    """Check and correct the results of `measure` in a browser, the most doubtful first."""
    from phenolens_services.review import launch
    from phenolens_services.runtime.cpu import leave_cores_to_engines

    def ready(url: str) -> None:
        click.echo(url)
        click.echo("Each change is saved at once. Press Ctrl-C to finish.", err=True)
        if browser:
            click.launch(url)

    leave_cores_to_engines()
    signal.signal(signal.SIGTERM, lambda *_: sys.exit())  # so that the tables are finished
    launch.review(out, progress=show_progress, ready=ready, **where)


@click.command()
@click.argument("source", type=EXISTING)
@click.option(
    "-o",
    "--out",
    required=True,
    type=click.Path(dir_okay=False, path_type=Path),
    help="A new .json (COCO), .tps or .csv file.",
)
@click.option("--photos", type=EXISTING_FOLDER, help="Needed unless SOURCE is a folder of results.")
def labels(source: Path, out: Path, photos: Path | None) -> None:
    """Export what was accepted or corrected in a review, or convert any other labels."""
    from phenolens_services.io import labels as formats
    from phenolens_services.io.photos import list_photos
    from phenolens_services.review.launch import read_run

    writers = {".json": formats.write_coco, ".tps": formats.write_tps, ".csv": formats.write_csv}
    if not (write := writers.get(out.suffix.lower())):
        raise click.UsageError("--out must end in .json, .tps or .csv.")
    if out.exists():
        raise click.ClickException(f"{out}: it already exists. Choose a new name.")
    options = formats.LabelOptions(kind=None if write is formats.write_coco else "points")
    if not photos:
        if not source.is_dir():
            raise click.UsageError("Give --photos, the folder that these labels describe.")
        photos, run = read_run(source)
        options = options.model_copy(update={"orientation": run.settings.orientation})
    found = formats.read_labels(source, list_photos(photos).photos, options)
    for note in [*found.notes, *(f"No photo for {name}." for name in found.unmatched)]:
        click.echo(note, err=True)
    write(found, out)
    click.echo(f"Wrote the labels of {len(found.photos)} photos to {out}")
