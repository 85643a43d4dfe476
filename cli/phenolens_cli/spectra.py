"""`phenolens spectra`."""

import json
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from phenolens_cli.eyes import LIGHT_UNITS, eye_fields, eye_options, light, units_option
from phenolens_cli.shared import FILE, FOLDER, json_option, show_notes

if TYPE_CHECKING:
    from phenolens.vision import SpectraColours


_ROWS_SHOWN = 20


@click.command()
@click.argument("files", nargs=-1, required=True, type=FILE)
@click.option("-o", "--out", type=FOLDER, help="The folder for the tables.")
@eye_options
@click.option("--illuminant", type=FILE, help="The light's spectrum. By default, ideal.")
@click.option("--illuminant-units", type=LIGHT_UNITS)
@click.option("--von-kries", is_flag=True, help="Adapt the eye to white, or to the background.")
@click.option("--background", type=FILE, help="A reflectance spectrum, for --von-kries.")
@units_option
@click.option("--no-distances", is_flag=True, help="Leave out distances.csv.")
@json_option
def spectra(
    files: tuple[Path, ...],
    out: Path | None,
    illuminant: Path | None,
    illuminant_units: str | None,
    von_kries: bool,
    background: Path | None,
    units: Any,
    no_distances: bool,
    as_json: bool,
    **eye: Any,
) -> None:
    """Give reflectance spectra their colours, as an animal sees them.

    FILES are tables, or text exports from Ocean Optics or Avantes software. Writes catches.csv,
    distances.csv and spectra.json, which records every setting.
    """
    from phenolens.vision import SpectraOptions
    from phenolens_services.io.faults import translating
    from phenolens_services.io.spectra.output import check_folder, write_colours
    from phenolens_services.io.spectra.settings import only_curve, upload_of
    from phenolens_services.operations import spectra as operation
    from phenolens_services.operations.mapping import known_spectra

    if out:
        inputs = (*files, illuminant, background, eye["eye"])
        check_folder(out, [path for path in inputs if isinstance(path, Path)])
    with translating("options"):
        options = SpectraOptions(
            **eye_fields(**eye),
            illuminant=light(illuminant, illuminant_units, "--illuminant"),
            von_kries=von_kries,
            background=background and only_curve(known_spectra(upload_of(background), units)),
            units=units,
            distances=bool(out) and not no_distances,
        )
    colours = operation.spectra([upload_of(path) for path in files], options)
    written = write_colours(colours, out) if out else {}
    show_notes(colours.flags)
    if as_json:
        paths = {kind: str(path) for kind, path in written.items()}
        click.echo(json.dumps(colours.model_dump(mode="json") | paths))
    else:
        _show(colours, limit=_ROWS_SHOWN if out else len(colours.spectra))
        for kind, path in written.items():
            click.echo(f"{kind.capitalize() + ':':<11}{click.format_filename(path)}")


def _show(colours: "SpectraColours", limit: int) -> None:
    model, shown = colours.visual_model, colours.spectra[:limit]
    width = max(len(name) for name in ("spectrum", *colours.names[:limit]))
    click.echo(f"{'spectrum':<{width}}" + "".join(f" {name:>7}" for name in model.receptors))
    for spectrum in shown:
        click.echo(f"{spectrum.name:<{width}}" + "".join(f" {q:7.4f}" for q in spectrum.relative))
    if rest := len(colours.spectra) - len(shown):
        click.echo(f"and {rest} more")
    illuminant = model.illuminant if isinstance(model.illuminant, str) else model.illuminant.name
    click.echo(f"\nEye:       {model.eye.name}\nLight:     {illuminant}")
    click.echo(f"Read as:   {' and '.join(sorted({file.units for file in colours.files}))}")
    if colours.volume:
        click.echo(f"Volume:    {colours.volume:.4g}")
