"""`phenolens spectra`, and the options that describe an eye, which `mapping` shares."""

import json
import re
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

import click

from phenolens_cli.shared import json_option

if TYPE_CHECKING:
    from phenolens.vision import Illuminant, SpectraColours

Command = TypeVar("Command", bound=Callable[..., None])

EYES = ("avian-uv", "avian-v", "blue-tit", "peafowl", "human", "pollock", "seabass", "flounder")
FILE = click.Path(exists=True, dir_okay=False, path_type=Path)
FOLDER = click.Path(file_okay=False, path_type=Path)
LIGHT_UNITS = click.Choice(("energy", "photons"), case_sensitive=False)
_ROWS_SHOWN = 20

units_option = click.option(
    "--units",
    type=click.Choice(("percent", "fraction"), case_sensitive=False),
    help="Of reflectance, in files that do not state theirs.",
)


def numbers(_context: click.Context, _option: click.Parameter, text: str | None) -> Any:
    """Parse an option's list of numbers."""
    try:
        return text and tuple(map(float, re.split(r"\s*[,:]\s*|\s+", text.strip())))
    except ValueError:
        raise click.BadParameter(f"expected numbers such as 1,2,2,4, not {text!r}") from None


def named_eye(text: str | None) -> str | Path | None:
    """Tell a built-in eye from a file."""
    if text is None or text.lower() in EYES:
        return text
    if not Path(text).is_file():
        raise click.BadParameter(f"{text!r} is not a file, or one of {', '.join(EYES)}")
    return Path(text)


def eye_options(command: Command) -> Command:
    """Add the options that `eye_fields` takes."""
    return click.option(
        "--eye",
        metavar="NAME|FILE",
        callback=lambda _context, _option, text: named_eye(text),
        help=f"{', '.join(EYES)} (by default the first), or a file of parameters or curves.",
    )(receptor_options(command))


def receptor_options(command: Command) -> Command:
    """Add all of `eye_options` but `--eye`."""
    options = (
        click.option(
            "--peaks", metavar="NM,...", callback=numbers, help="An eye of unfiltered pigments."
        ),
        click.option(
            "--eye-includes",
            multiple=True,
            type=click.Choice(("droplet", "ocular-media")),
            help="A filter that a table of curves holds, for the record. Repeatable.",
        ),
        click.option(
            "--weber",
            metavar="W[,...]",
            callback=numbers,
            help="The longest receptor's Weber fraction, or each receptor's.",
        ),
        click.option("--cone-ratios", metavar="N,...", callback=numbers, help="Short to long."),
        click.option("--luminance-weber", type=float, help="By default, the longest receptor's."),
    )
    for option in reversed(options):
        command = option(command)
    return command


def eye_fields(
    eye: str | Path | None,
    peaks: tuple[float, ...] | None,
    eye_includes: tuple[str, ...],
    weber: tuple[float, ...] | None,
    **noise: Any,
) -> dict[str, Any]:
    """Turn `eye_options` into fields of a `VisualModel`."""
    from phenolens.vision import Eye
    from phenolens_services.io.spectra.settings import read_eye, translating, upload_of

    chosen: object = eye or EYES[0]
    if eye and peaks:
        raise click.UsageError("Give --eye or --peaks, not both.")
    if eye_includes and not isinstance(eye, Path):
        raise click.UsageError("--eye-includes describes a table of curves given as --eye.")
    if isinstance(eye, Path):
        includes = [name.replace("-", " ") for name in dict.fromkeys(eye_includes)]
        chosen = read_eye(upload_of(eye), includes=includes)
    elif peaks:
        names = {2: "sl", 3: "sml", 4: "usml"}.get(len(peaks)) or [f"r{nm:g}" for nm in peaks]
        receptors = [{"name": n, "peak_nm": nm} for n, nm in zip(names, peaks, strict=True)]
        with translating("--peaks"):
            chosen = Eye.model_validate({"receptors": receptors})
    return {"eye": chosen, "weber": weber[0] if weber and len(weber) == 1 else weber, **noise}


def light(path: Path | None, units: Any, flag: str) -> "Illuminant | None":
    """Read the file given to a flag, which needs its units beside it."""
    from phenolens_services.io.spectra import read_illuminant, upload_of

    if bool(path) != bool(units):
        raise click.UsageError(f"Give {flag} and {flag}-units (energy or photons) together.")
    return read_illuminant(upload_of(path), units) if path else None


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
    from phenolens_services.io.spectra.output import check_folder, write_colours
    from phenolens_services.io.spectra.settings import only_curve, translating, upload_of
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
    for flag in colours.flags:
        click.echo(f"Note: {flag}", err=True)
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
