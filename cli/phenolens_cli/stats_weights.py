"""`phenolens stats weights`."""

import json
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from phenolens_cli.shared import (
    FILE,
    FOLDER,
    json_option,
    show_notes,
)
from phenolens_cli.stats_report import png_of

if TYPE_CHECKING:
    from phenolens.analysis.weights import Comparison

_RECORD_VERSION = 1
_SHOWN = ["predictor", "delta_aic", "delta_aic_with_search", "slope", "chi_squared", "p"]


@click.command()
@click.argument("trials", type=FILE)
@click.option("--time", metavar="COLUMN", help="How long each target took to catch.")
@click.option("--survived", metavar="COLUMN", help="Or 1 if it survived, and 0 if it was taken.")
@click.option("--group", metavar="COLUMN", required=True, help="The predator, or the block.")
@click.option("--covariate", "covariates", metavar="COLUMN", multiple=True, help="Repeatable.")
@click.option("--grid", type=FILE, help="The weights.csv of `saliency --grid`.")
@click.option("--scenes", type=FILE, multiple=True, help="Such as camouflage.csv. Repeatable.")
@click.option(
    "--metric",
    "metrics",
    metavar="COLUMN",
    multiple=True,
    help="Of TRIALS or --scenes. Repeatable. By default, the standard ones that are there.",
)
@click.option("-o", "--out", type=FOLDER, help="The folder for the tables and the plot.")
@json_option
def weights(
    trials: Path,
    time: str | None,
    survived: str | None,
    group: str,
    covariates: tuple[str, ...],
    grid: Path | None,
    scenes: tuple[Path, ...],
    metrics: tuple[str, ...],
    out: Path | None,
    as_json: bool,
) -> None:
    """Find the feature weights and the metric that best predict predation, by AIC.

    TRIALS has a row for each target that was shown, whose `file` names its scene.
    """
    from dataclasses import asdict, replace

    from phenolens._version import __version__
    from phenolens.analysis.weights import Design, compare_predictors
    from phenolens.analysis.weights_tables import read_experiment
    from phenolens_services.io.faults import naming

    if not (response := time or survived) or (time and survived):
        raise click.UsageError("Give either --time or --survived.")
    design = Design(
        outcome="time" if time else "survival",
        response=response,
        group=group,
        covariates=covariates,
    )
    read = read_experiment(trials, design, scenes=scenes, metrics=metrics, grid=grid)
    with naming(click.format_filename(trials)):
        found = compare_predictors(read.trials, design, metrics=read.metrics, grid=read.grid)
    found = replace(found, notes=(*read.notes, *found.notes))
    record = {
        "best_weights": found.best_weights,
        "metrics": found.metrics.astype(object)
        .where(found.metrics.notna(), None)
        .to_dict("records"),
        **{name: getattr(found, name) for name in ("baseline_aic", "trials", "groups", "notes")},
        "design": asdict(design),
        "phenolens": __version__,
        "format_version": _RECORD_VERSION,
    }
    if out:
        _write(found, record, out, [trials, *scenes, *filter(None, [grid])])
    show_notes(found.notes)
    if as_json:
        click.echo(json.dumps(record))
    else:
        _show(found)


def _write(found: "Comparison", record: dict[str, Any], out: Path, inputs: list[Path]) -> None:
    from phenolens.formats.cells import protect_text
    from phenolens_services.batch.command_output import CommandOutput

    metrics = found.metrics.assign(predictor=found.metrics["predictor"].map(protect_text))
    files: dict[str, str | bytes] = {
        "metric_comparison.csv": metrics.to_csv(index=False, float_format="%.8g"),
        "metric_comparison.json": json.dumps(record, indent=2),
    }
    if found.search is not None:
        from phenolens.analysis.weights_plot import plot_search

        files["weight_search.csv"] = found.search.to_csv(index=False, float_format="%.8g")
        files["weight_search.png"] = png_of(plot_search(found.search), dpi=150)
    CommandOutput(out, "weights").write_all(inputs, files)


def _show(found: "Comparison") -> None:
    table = found.metrics[_SHOWN].to_string(index=False, na_rep="", float_format="{:.4g}".format)
    click.echo(f"{table}\n\nTrials:       {found.trials}, in {found.groups} groups")
    if found.best_weights:
        best = ", ".join(f"{name} {weight:g}" for name, weight in found.best_weights.items())
        click.echo(f"Best weights: {best}")
