"""The options that describe an eye, a light and the units of spectra."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from phenolens_cli.shared import Command, numbers, with_options

if TYPE_CHECKING:
    from phenolens.vision import Illuminant

EYES = ("avian-uv", "avian-v", "blue-tit", "peafowl", "human", "pollock", "seabass", "flounder")
LIGHT_UNITS = click.Choice(("energy", "photons"), case_sensitive=False)

units_option = click.option(
    "--units",
    type=click.Choice(("percent", "fraction"), case_sensitive=False),
    help="Of reflectance, in files that do not state theirs.",
)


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
    return with_options(command, options)


def eye_fields(
    eye: str | Path | None,
    peaks: tuple[float, ...] | None,
    eye_includes: tuple[str, ...],
    weber: tuple[float, ...] | None,
    **noise: Any,
) -> dict[str, Any]:
    """Turn `eye_options` into fields of a `VisualModel`."""
    from phenolens.vision import Eye
    from phenolens_services.io.faults import translating
    from phenolens_services.io.spectra.settings import read_eye, upload_of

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
