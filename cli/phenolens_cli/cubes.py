"""What the commands on hyperspectral cubes share: the options that say how to read one."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from phenolens_cli.shared import EXISTING, POSITIVE, Command, numbers, with_options

if TYPE_CHECKING:
    from phenolens.hsi import CrossTalk

_MOST_STEPS = 10_000


def _wavelengths(context: click.Context, option: click.Parameter, text: str | None) -> Any:
    listed = numbers(context, option, text)
    if not text or ":" not in text:
        return listed
    if len(listed) == 3 and listed[2]:
        first, last, step = listed
        steps = (last - first) / step
        if 0 < steps < _MOST_STEPS and abs(steps - round(steps)) < 1e-6:
            return tuple(round(first + index * step, 9) for index in range(round(steps) + 1))
    raise click.BadParameter(f"expected FIRST:LAST:STEP, such as 400:700:10, not {text!r}")


def reading_options(command: Command) -> Command:
    """Add `--dark`, and the options that are named as the fields of `CubeOptions` are."""
    options = (
        click.option(
            "--wavelengths",
            "wavelengths_nm",
            metavar="NM,...|FIRST:LAST:STEP",
            callback=_wavelengths,
            help="Of the bands, in the file's order. By default, the file's own.",
        ),
        click.option("--variable", help="The cube's name, in a .mat or .npz file."),
        click.option(
            "--band-axis",
            type=click.Choice(("first", "last")),
            help="Of an array in which it could be either.",
        ),
        click.option("--saturation", type=POSITIVE, help="The least value that is clipped."),
        click.option("--dark", type=EXISTING, help="A cube taken with no light."),
    )
    return with_options(command, options)


def stated(**flags: Any) -> dict[str, Any]:
    """Keep the flags that were set, so that the others take the options' defaults."""
    return {name: value for name, value in flags.items() if value is not None}


def files_of(cube: Path | None) -> list[Path]:
    """List the files of a cube that may not have been given."""
    from phenolens.hsi import cube_files

    return cube_files(cube) if cube else []


def matrix_in(path: Path | None) -> "CrossTalk | None":
    """Read a cross-talk matrix that may not have been given."""
    from phenolens_services.io.cubes.matrices import read_cross_talk
    from phenolens_services.io.spectra import upload_of

    return read_cross_talk(upload_of(path)) if path else None
