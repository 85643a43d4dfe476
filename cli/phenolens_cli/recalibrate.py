"""`phenolens recalibrate`."""

from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

import click

from phenolens_cli.cubes import files_of, matrix_in, reading_options, stated
from phenolens_cli.eyes import LIGHT_UNITS, light, units_option
from phenolens_cli.shared import EXISTING, FILE, FOLDER, json_option, points, show_notes

if TYPE_CHECKING:
    from phenolens.hsi import Recalibration

T = TypeVar("T")

_RECORD, _TABLE = "recalibration.json", "patches.csv"


@click.command()
@click.argument("charts", nargs=-1, required=True, type=EXISTING)
@click.option("--reference", type=FILE, required=True, help="The patches' spectra, row by row.")
@units_option
@click.option("--vendor", type=FILE, help="The matrix to start from. By default, no cross-talk.")
@click.option(
    "--corners",
    metavar="'X,Y X,Y X,Y X,Y'",
    multiple=True,
    callback=lambda context, option, texts: [points(context, option, text) for text in texts],
    help="The corner patches' centres, from the first along its row and on round. "
    "Once, or once for each chart. A ColorChecker is found without them.",
)
@click.option("--columns", type=int, help="Patches in a row of the chart. By default, 6.")
@click.option("--illuminant", type=FILE, multiple=True, help="Once, or once for each chart.")
@click.option("--illuminant-units", type=LIGHT_UNITS)
@reading_options
@click.option("-o", "--out", type=FOLDER, help=f"The folder for {_RECORD}.")
@json_option
def recalibrate(
    charts: tuple[Path, ...],
    reference: Path,
    vendor: Path | None,
    corners: list[Any],
    illuminant: tuple[Path, ...],
    illuminant_units: str | None,
    dark: Path | None,
    out: Path | None,
    as_json: bool,
    **flags: Any,
) -> None:
    """Fit a hyperspectral camera's cross-talk matrix to pictures of a colour chart.

    CHARTS are cubes, or tables of each patch's mean in each band. Apply the result with
    `phenolens hsi --cross-talk OUT/recalibration.json`.
    """
    from phenolens.hsi import RecalibrationOptions
    from phenolens_services.io.faults import translating
    from phenolens_services.operations import recalibrate as operation

    cubes = [files_of(chart) for chart in charts]
    places = _for_each(corners, len(cubes), "--corners")
    lights = _for_each(list(illuminant), len(cubes), "--illuminant")
    layouts = [
        {
            "files": len(files),
            "corners": place,
            "illuminant": light(path, illuminant_units, "--illuminant"),
        }
        for files, place, path in zip(cubes, places, lights, strict=True)
    ]
    with translating("options"):
        options = RecalibrationOptions.model_validate(
            stated(charts=layouts, vendor=matrix_in(vendor), **flags)
        )
    files = [file for cube in cubes for file in cube]
    fit = operation.recalibrate(files, [reference], files_of(dark), options)
    if out:
        _write(fit, out, [*files, reference, *illuminant, *filter(None, [vendor])])
    show_notes(fit.flags)
    if as_json:
        click.echo(fit.model_dump_json())
        return
    click.echo(f"fitted          {fit.fitted}")
    click.echo(f"held_out_error  {fit.held_out_error:.2%}\nvendor_error    {fit.vendor_error:.2%}")
    for chart in fit.charts:
        click.echo(f"gain            {chart.gain:.4g}  {chart.name}")
    if out:
        click.echo(f"matrix          {click.format_filename(out / _RECORD)}")


def _for_each(given: list[T], charts: int, flag: str) -> list[T | None]:
    if len(given) not in (0, 1, charts):
        raise click.UsageError(f"Give {flag} once, or once for each of the {charts} charts.")
    each: list[T | None] = [*given] or [None]
    return each * (charts // len(each))


def _write(fit: "Recalibration", out: Path, inputs: list[Path]) -> None:
    from phenolens_services.batch.command_output import CommandOutput
    from phenolens_services.batch.table import write_table

    rows = [
        {"file": chart.name, "gain": chart.gain, "patch": patch, "held_out_error": error}
        for chart in fit.charts
        for patch, error in chart.held_out_errors.items()
    ]
    output = CommandOutput(out, "recalibrate")
    with output.claimed(inputs, (_RECORD, _TABLE)):
        output.write(_RECORD, fit.model_dump_json(indent=2))
        write_table(output.reserve(_TABLE), list(rows[0]), rows)
