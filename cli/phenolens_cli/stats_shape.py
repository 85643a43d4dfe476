"""`phenolens stats shape`."""

from pathlib import Path
from typing import Any

import click

from phenolens_cli.shared import FILE, json_option
from phenolens_cli.stats_report import Report, out_option, plot


@click.command()
@click.argument("landmarks", metavar="TPS", type=FILE)
@click.option("--specimens", type=FILE, help="A table with a row for each specimen.")
@click.option("--formula", help='Its columns to test by MANOVA, such as "species * site".')
@click.option("--components", type=click.IntRange(1), help="How many to test. By default, all.")
@click.option(
    "--negatives",
    type=click.Choice(("missing", "coordinates")),
    help="What points below zero mean, other than -1 -1.",
)
@out_option
@json_option
def shape(out: Path | None, as_json: bool, **settings: Any) -> None:
    """Align landmarks by Procrustes analysis, find their components, and test groups.

    TPS may also be a landmarks.csv. Specimens with missing points are left out, and named.
    """
    from phenolens.analysis.shape import analyse_shape

    if bool(settings["specimens"]) != bool(settings["formula"]):
        raise click.UsageError("Give --specimens and --formula together.")
    found = analyse_shape(**settings)
    report = Report(
        {
            "specimens": len(found.aligned),
            "points": found.aligned.shape[1],
            "pc_variance_share": found.components.variance_share.tolist(),
        },
        list(found.notes),
        {"pc_variance": found.components.variances.tolist(), "left_out": found.left_out},
        {
            "aligned.csv": found.coordinates,
            "shape_scores.csv": lambda: found.components.scores,
            "shape.png": plot("plot_shape", found),
        },
    )
    if found.manova is not None:
        report.values["manova"] = found.manova
        report.files["manova.csv"] = lambda: found.manova
    if found.group_distances is not None:
        report.values["group_distances"] = found.group_distances
        report.files["shape_distances.csv"] = lambda: found.group_distances
    report.deliver(out, as_json=as_json)
