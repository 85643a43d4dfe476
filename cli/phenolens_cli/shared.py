"""Options and displays that several commands use."""

import sys
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any, TypeVar

import click

T = TypeVar("T")

json_option = click.option("--json", "as_json", is_flag=True, help="Print one JSON object.")
model_option = click.option(
    "--model",
    "model_folders",
    multiple=True,
    type=click.Path(exists=True, file_okay=False, path_type=Path),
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


def show_progress(items: Iterable[T], total: int) -> Iterator[T]:
    """Pass items through, with a bar and the time left on stderr."""
    from tqdm import tqdm

    # A log file gets a line now and then, not ten a second.
    interval = 0.1 if sys.stderr.isatty() else 30
    yield from tqdm(
        items, total=total, unit="photo", mininterval=interval, smoothing=0.05, disable=not total
    )
