"""Options and displays that several commands use."""

import re
import sys
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any, TypeVar

import click

T = TypeVar("T")
Command = TypeVar("Command", bound=Callable[..., None])

SOME_FAILED = 3
"""The exit status of a run that is done, but for some of its files."""

EXISTING = click.Path(exists=True, path_type=Path)
EXISTING_FOLDER = click.Path(exists=True, file_okay=False, path_type=Path)
FILE = click.Path(exists=True, dir_okay=False, path_type=Path)
FOLDER = click.Path(file_okay=False, path_type=Path)
POSITIVE = click.FloatRange(0, min_open=True)

json_option = click.option("--json", "as_json", is_flag=True, help="Print one JSON object.")
model_option = click.option(
    "--model",
    "model_folders",
    multiple=True,
    type=EXISTING_FOLDER,
    help="A trained model, or the folder that `phenolens train` made. Repeatable.",
)
server_option = click.option(
    "--server", metavar="URL", help="Measure on this running service, with its models."
)
scheduler_option = click.option(
    "--scheduler", metavar="ADDRESS", help="Measure on this Dask cluster, over shared storage."
)


class Numbers(click.ParamType[tuple[float, ...]]):
    """A fixed count of numbers with commas between them, such as `X,Y`."""

    def __init__(self, name: str) -> None:
        self.name = name

    def convert(
        self, value: Any, param: click.Parameter | None, ctx: click.Context | None
    ) -> tuple[float, ...]:
        try:
            return tuple(
                float(n) for n, _ in zip(value.split(","), self.name.split(","), strict=True)
            )
        except ValueError:
            self.fail(f"expected {self.name}, not {value!r}", param, ctx)


def numbers(_context: click.Context, _option: click.Parameter, text: str | None) -> Any:
    """Parse an option's list of numbers."""
    try:
        return text and tuple(map(float, re.split(r"\s*[,:]\s*|\s+", text.strip())))
    except ValueError:
        raise click.BadParameter(f"expected numbers such as 1,2,2,4, not {text!r}") from None


def points(context: click.Context, option: click.Parameter, text: str | None) -> Any:
    """Parse an option's list of points."""
    listed = numbers(context, option, text) or ()
    if len(listed) % 2:
        raise click.BadParameter(f"expected pairs such as '5,5 90,5 40,70', not {text!r}")
    return tuple(zip(listed[::2], listed[1::2], strict=True))


def with_options(command: Command, options: Sequence[Callable[[Command], Command]]) -> Command:
    """Add options, so that help lists them in this order."""
    for option in reversed(options):
        command = option(command)
    return command


def prompt_options(command: Command) -> Command:
    """Add the options that say where the organism is."""
    point = partial(click.option, type=Numbers("X,Y"), multiple=True)
    options = (
        point("--point", "points", help="On the organism."),
        point("--background-point", "background_points", help="Off it."),
        click.option("--box", type=Numbers("LEFT,TOP,RIGHT,BOTTOM"), help="Around it."),
    )
    return with_options(command, options)


def count_statuses(statuses: Iterable[str]) -> dict[str, int]:
    """Count each status, even one that does not occur."""
    return dict.fromkeys(("ok", "flagged", "failed"), 0) | Counter(statuses)


def spell_counts(counts: Mapping[str, int]) -> str:
    """Give text such as `3 ok, 1 flagged`."""
    return ", ".join(f"{count} {kind}" for kind, count in counts.items())


def show_notes(notes: Iterable[str]) -> None:
    """Print doubts on stderr."""
    for note in notes:
        click.echo(f"Note: {note}", err=True)


def show_progress(items: Iterable[T], total: int) -> Iterator[T]:
    """Pass items through, with a bar and the time left on stderr."""
    from tqdm import tqdm

    # A log file gets a line now and then, not ten a second.
    interval = 0.1 if sys.stderr.isatty() else 30
    yield from tqdm(
        items, total=total, unit="photo", mininterval=interval, smoothing=0.05, disable=not total
    )
