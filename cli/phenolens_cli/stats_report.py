"""What the statistics commands share: their options, and how they print and write results."""

import io
import json
import math
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import click

from phenolens_cli.shared import FOLDER, show_notes

_RECORD_VERSION = 1
_ROWS_SHOWN = 40


def _conditions(_context: click.Context, _option: click.Parameter, texts: tuple[str, ...]) -> Any:
    pairs = [[part.strip() for part in text.split("=", 1)] for text in texts]
    if any(len(pair) < 2 for pair in pairs) or len({pair[0] for pair in pairs}) < len(pairs):
        raise click.BadParameter("expected COLUMN=VALUE, once for each column")
    return dict(pairs)


out_option = click.option("-o", "--out", type=FOLDER, help="The folder for tables and plots.")
seed_option = click.option("--seed", type=click.IntRange(0), default=0, help="Of the random draws.")
where_option = click.option(
    "--where",
    metavar="COLUMN=VALUE",
    multiple=True,
    callback=_conditions,
    help="Use only these rows. Repeatable.",
)


@dataclass
class Report:
    """The results of the running command."""

    values: dict[str, Any]
    """What is printed, and recorded: numbers, texts, lists and small DataFrames."""
    notes: list[str]
    details: dict[str, Any] = field(default_factory=dict)
    """More of the same, which only the JSON holds."""
    files: dict[str, Callable[[], Any]] = field(default_factory=dict)
    """Makes each file's DataFrame, figure or text, if files are asked for."""

    def deliver(self, out: Path | None, *, as_json: bool) -> None:
        """Write the files, and then print."""
        from phenolens._version import __version__
        from phenolens_services.batch.command_output import CommandOutput

        context = click.get_current_context()
        command, settings = str(context.command.name), context.params
        inputs = [
            path
            for value in settings.values()
            for path in (value if isinstance(value, tuple) else (value,))
            if isinstance(path, Path) and path.is_file()
        ]
        files = {name: _content(make()) for name, make in self.files.items()} if out else {}
        record = {
            **self.values,
            **self.details,
            "notes": self.notes,
            "settings": {k: v for k, v in settings.items() if k not in ("out", "as_json")},
            "phenolens": __version__,
            "format_version": _RECORD_VERSION,
        }
        text = json.dumps(_jsonable(record), indent=None if as_json else 2)
        if out:
            CommandOutput(out, command).write_all(inputs, {**files, f"{command}.json": text})
        show_notes(self.notes)
        click.echo(text if as_json else self._readable(out))

    def _readable(self, out: Path | None) -> str:
        tables = {name: value for name, value in self.values.items() if hasattr(value, "columns")}
        rest = {name: value for name, value in self.values.items() if name not in tables}
        rest |= {"written_to": click.format_filename(out)} if out else {}
        width = max(map(len, rest)) + 2
        lines = [f"{name:<{width}}{_shown(value)}" for name, value in rest.items()]
        for name, table in tables.items():
            body = table.rename_axis(None).to_string(
                float_format=_shown, na_rep="", max_rows=_ROWS_SHOWN, max_cols=10
            )
            lines.append(f"\n{name}\n{body}")
        return "\n".join(lines)


def _shown(value: Any) -> str:
    if isinstance(value, float):
        return f"{value:.0f}" if 1e3 <= abs(value) < 1e7 else f"{value:.4g}"
    if isinstance(value, dict):
        return ", ".join(f"{name} {_shown(each)}" for name, each in value.items())
    if isinstance(value, list):
        return " ".join(map(_shown, value[:8])) + " ..." * (len(value) > 8)
    return str(value)


def _jsonable(value: Any) -> Any:
    """Turn a DataFrame into a list of rows, a path into text, and NaN into null."""
    if hasattr(value, "columns"):
        value = value.reset_index(allow_duplicates=True).to_dict("records")
    if isinstance(value, dict):
        return {name: _jsonable(each) for name, each in value.items()}
    if isinstance(value, list | tuple):
        return [_jsonable(each) for each in value]
    if isinstance(value, float) and not math.isfinite(value):
        return None
    return click.format_filename(value) if isinstance(value, Path) else value


def _content(made: Any) -> str | bytes:
    from phenolens.formats.cells import protect_text

    def protect(cell: object) -> object:
        return protect_text(cell) if isinstance(cell, str) else cell

    if isinstance(made, str):
        return made
    if hasattr(made, "savefig"):
        return png_of(made)
    table = made.reset_index(drop=made.index.name is None, allow_duplicates=True)
    for place, kind in enumerate(table.dtypes):
        if kind.kind == "O":
            table.isetitem(place, table.iloc[:, place].map(protect))
    return table.rename(columns=protect).to_csv(index=False, float_format="%.10g")


def png_of(figure: Any, **settings: Any) -> bytes:
    """Give a matplotlib figure's PNG file."""
    figure.savefig(picture := io.BytesIO(), format="png", **settings)
    return picture.getvalue()


def plot(name: str, *arguments: Any) -> Callable[[], Any]:
    """Put off a function of `phenolens.analysis.plots`, since matplotlib is slow to import."""

    def draw() -> Any:
        from phenolens.analysis import plots

        return getattr(plots, name)(*arguments)

    return draw
