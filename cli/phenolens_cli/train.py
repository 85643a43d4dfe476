"""`phenolens train`, and `stage`, through which DVC runs each step."""

import importlib
import json
from pathlib import Path
from typing import Any

import click

from phenolens_cli.shared import EXISTING, EXISTING_FOLDER, FOLDER, json_option


def _parse_changes(
    _context: click.Context, _option: click.Parameter, texts: tuple[str, ...]
) -> dict[str, Any]:
    import yaml

    changes: dict[str, Any] = {}
    for text in texts:
        try:
            key, value = text.split("=", 1)
            *sections, last = key.split(".")
            section = changes
            for name in sections:
                section = section.setdefault(name, {})
            section[last] = yaml.safe_load(value)
        except (ValueError, TypeError, AttributeError, yaml.YAMLError):
            raise click.BadParameter(f"expected the form train.steps=300, not {text!r}") from None
    return changes


@click.command()
@click.argument("task", type=click.Choice(("segmentation", "pose", "embedding")))
@click.argument("photos", type=EXISTING_FOLDER)
@click.option(
    "--labels", type=EXISTING, help="A file, a folder, or reviewed results. Masks need none."
)
@click.option(
    "--label-column",
    "label_columns",
    multiple=True,
    help="For an embedding: the column to learn; by default `label`. Several are joined.",
)
@click.option("--group-column", help="For an embedding: the column that names the specimen.")
@click.option(
    "-o",
    "--out",
    required=True,
    type=FOLDER,
    help="The project's folder.",
)
@click.option("--name", help="The model's name in the project; by default the task.")
@click.option(
    "-S",
    "--set",
    "changes",
    metavar="KEY=VALUE",
    multiple=True,
    callback=_parse_changes,
    help="A parameter, such as train.steps=300 or data.label_options.y_axis=up. Repeatable.",
)
@json_option
def train(
    task: str,
    photos: Path,
    labels: Path | None,
    label_columns: tuple[str, ...],
    group_column: str | None,
    out: Path,
    name: str | None,
    changes: dict[str, Any],
    as_json: bool,
) -> None:
    """Train a model in a DVC project. Use it with `measure --model OUT`.

    Run it again, or `dvc repro` in OUT, to redo only what has changed.
    """
    from phenolens_training.layout import Layout
    from phenolens_training.project import train_project

    if task == "pose" and labels is None:
        raise click.UsageError("A pose model needs --labels.")
    if task == "embedding" and labels is None:
        raise click.UsageError("An embedding needs --labels. With none, use `measure --embed`.")
    if task != "embedding" and (label_columns or group_column):
        raise click.UsageError("--label-column and --group-column are only for an embedding.")
    given = {"task": task, "label_columns": label_columns, "group_column": group_column}
    changes["data"] = changes.get("data", {}) | {key: v for key, v in given.items() if v}
    model = train_project(out, name or task, photos, labels, changes)

    metrics = model.manifest.training.metrics if model.manifest.training else {}
    if as_json:
        click.echo(json.dumps({"model": str(model.folder), "version": model.version} | metrics))
        return
    scores = ", ".join(
        f"{key} {value:.4g}" for key, value in metrics.items() if isinstance(value, float)
    )
    click.echo(f"Model:    {model.label}")
    held_out = f"{metrics['photos']} photos, against {metrics['against']}. {scores}"
    if not metrics["photos"]:
        held_out = "none, so there are no scores. By default every fifth specimen is."
    click.echo(f"Held out: {held_out}")
    click.echo(f"Reports:  {out / Layout(model.manifest.name).report('')}")
    click.echo(f"Next:     phenolens measure PHOTOS -o RESULTS --model {out}")


@click.command(hidden=True)
@click.argument("step", type=click.Choice(("prepare", "train", "evaluate", "export", "engines")))
@click.argument("name")
@click.argument("target", required=False)
def stage(step: str, name: str, target: str | None) -> None:
    """Run one stage of dvc.yaml, for the model NAME of params.yaml."""
    from phenolens_training.layout import Layout
    from phenolens_training.params import read_params

    params = read_params().models[name]
    module = importlib.import_module(f"phenolens_training.stages.{step}")
    module.run(Layout(name), target if step == "engines" else params)
