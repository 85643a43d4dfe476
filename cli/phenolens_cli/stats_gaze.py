"""`phenolens stats gaze`."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from phenolens_cli.shared import (
    EXISTING,
    FILE,
    FOLDER,
    POSITIVE,
    json_option,
    show_notes,
)
from phenolens_cli.stats_report import png_of

if TYPE_CHECKING:
    from matplotlib.figure import Figure
    from pandas import DataFrame

    from phenolens.analysis.gaze import Gaze
    from phenolens.analysis.gaze_results import SavedMaps

_RECORD_VERSION = 1
_TABLES = ("correlations", "scenes", "curves", "comparisons")


@click.command()
@click.argument("table", type=FILE)
@click.option(
    "--maps",
    required=True,
    type=EXISTING,
    help="The folder that `texture` or `saliency` wrote, or the table in it.",
)
@click.option("--px-per-degree", required=True, type=POSITIVE, help="Of the photos, as shown.")
@click.option(
    "--radius-degrees",
    type=POSITIVE,
    default=1.0,
    show_default=True,
    help="Of a fixation in raw samples.",
)
@click.option(
    "--min-duration-ms", type=POSITIVE, default=50.0, show_default=True, help="Of the same."
)
@click.option("--skip-first", is_flag=True, help="Leave out each trial's first fixation.")
@click.option("--cutoff", type=click.FloatRange(0, 1), help="By default, the maps' mean median.")
@click.option("--seed", type=click.IntRange(0), default=0, help="Of the bootstrap.")
@click.option("-o", "--out", type=FOLDER, help="The folder for tables and plots.")
@json_option
def gaze(table: Path, maps: Path, out: Path | None, as_json: bool, **settings: Any) -> None:
    """Compare where people looked with texture distance or saliency (Risbud 2022).

    TABLE has the columns file, x and y, with duration_ms for fixations or time_ms for raw
    samples. It may have subject, group, trial and trial_ms.
    """
    from tifffile import imread

    from phenolens._version import __version__
    from phenolens.analysis.gaze import analyse_gaze, find_fixations, read_gaze
    from phenolens.analysis.gaze_results import SavedMaps
    from phenolens_services.batch.command_output import CommandOutput

    scale, saved = settings["px_per_degree"], SavedMaps(maps, imread)
    fixations = find_fixations(
        saved.rename(read_gaze(table)),
        radius_px=settings["radius_degrees"] * scale,
        min_duration_ms=settings["min_duration_ms"],
        skip_first=settings["skip_first"],
    )
    result = analyse_gaze(
        fixations, saved, px_per_degree=scale, cutoff=settings["cutoff"], seed=settings["seed"]
    )
    at_cutoff = result.curves[result.curves["threshold"] == result.cutoff]
    at_cutoff = at_cutoff.drop(columns="threshold").merge(
        result.correlations.groupby("map", as_index=False).agg(mean_r=("r", "mean"))
    )
    summary = {
        "fixations": len(fixations),
        "cutoff": result.cutoff,
        "at_cutoff": _records(at_cutoff),
        "comparisons": _records(result.comparisons),
        "notes": result.notes,
    }
    if out:
        folder = CommandOutput(out, "gaze")
        about = {"format_version": _RECORD_VERSION, "phenolens": __version__, "settings": settings}
        tables = {f"{name}.csv": getattr(result, name) for name in _TABLES}
        tables["fixations.csv"] = fixations
        with folder.claimed([table], [*tables, "gaze.json"]):
            for name, frame in tables.items():
                folder.write(name, _csv(frame))
            for name, figure in _figures(result, fixations, saved, scale):
                folder.write(name, png_of(figure))
            folder.write("gaze.json", json.dumps(about | summary, indent=2))
    show_notes(result.notes)
    if as_json:
        click.echo(json.dumps(summary))
        return
    click.echo(f"{len(fixations)} fixations. At the cutoff, {result.cutoff:.3f}:")
    for frame in (at_cutoff, result.comparisons):
        if len(frame):
            click.echo(f"\n{frame.round(3).to_string(index=False, na_rep='')}")


def _records(frame: "DataFrame") -> list[dict[str, Any]]:
    return json.loads(frame.to_json(orient="records"))


def _csv(frame: "DataFrame") -> str:
    from phenolens.formats.cells import protect_path, protect_text

    texts = {
        name: frame[name].map(protect_path if name == "file" else protect_text)
        for name in frame.select_dtypes(exclude="number")
    }
    return frame.assign(**texts).to_csv(index=False, float_format="%.8g", lineterminator="\n")


def _figures(
    result: "Gaze", fixations: "DataFrame", maps: "SavedMaps", scale: float
) -> Iterator[tuple[str, "Figure"]]:
    from phenolens.analysis import gaze_plots

    yield "curves.png", gaze_plots.plot_curves(result)
    yield "correlations.png", gaze_plots.plot_correlations(result)
    if len(result.comparisons):
        yield "bootstrap.png", gaze_plots.plot_bootstrap(result)
    for file, seen in fixations.groupby("file"):
        yield f"dwell/{file}.png", gaze_plots.plot_dwell(seen, maps[file], px_per_degree=scale)
