"""`phenolens hsi`."""

import json
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from phenolens_cli.cubes import files_of, matrix_in, reading_options, stated
from phenolens_cli.eyes import EYES, LIGHT_UNITS, eye_fields, light, named_eye, receptor_options
from phenolens_cli.shared import (
    EXISTING,
    FILE,
    FOLDER,
    POSITIVE,
    SOME_FAILED,
    Numbers,
    count_statuses,
    json_option,
    numbers,
    points,
    show_notes,
    show_progress,
    spell_counts,
)

if TYPE_CHECKING:
    from phenolens.hsi import CubeView, HsiOptions

_BOX = Numbers("LEFT,TOP,RIGHT,BOTTOM")
_NO_EYE = "none"


def _eyes(_context: click.Context, _option: click.Parameter, texts: tuple[str, ...]) -> Any:
    if [text.lower() for text in texts] == [_NO_EYE]:
        return None
    return [named_eye(text) for text in texts]


@click.command()
@click.argument("cube", type=EXISTING)
@click.option("--target", type=EXISTING, help="A mask of the animal, or a folder of masks.")
@click.option("--polygon", metavar="'X,Y X,Y ...'", callback=points, help="Its outline.")
@click.option(
    "--eye",
    "eyes",
    metavar="NAME|FILE",
    multiple=True,
    callback=_eyes,
    help=f"{', '.join(EYES)}, a file, or {_NO_EYE}. Repeatable. By default, pollock.",
)
@receptor_options
@click.option("--illuminant", type=FILE, help="The light that eyes see by. By default, ideal.")
@click.option("--illuminant-units", type=LIGHT_UNITS)
@click.option("--min-coverage", type=float, help="Of a receptor, by the bands. By default, 0.5.")
@reading_options
@click.option("--white", type=EXISTING, help="A cube of a white reference.")
@click.option("--white-region", type=_BOX, help="The standard, in --white or else in the cube.")
@click.option("--white-reflectance", type=POSITIVE, help="The standard's, as a fraction.")
@click.option("--average-lines", is_flag=True, help="Even in a reference as long as the cube.")
@click.option("--scale", type=POSITIVE, help="White's value, in a cube of reflectance.")
@click.option("--cross-talk", type=FILE, help="A vendor's matrix, or a recalibration.json.")
@click.option("--good-pixels", type=FILE, help="A mask that is 0 on the pixels to leave out.")
@click.option("--bad-bands", "bad_bands_nm", metavar="NM,...", callback=numbers, help="To drop.")
@click.option(
    "--region", "regions", type=(str, _BOX), multiple=True, help="A name and a box, for a spectrum."
)
@click.option(
    "--surround",
    type=click.Choice(("size", "area", "scene")),
    help="A ring as wide as the target (the default), one of its area, or all the rest.",
)
@click.option("--average", type=click.Choice(("arithmetic", "geometric")), help="Of the surround.")
@click.option("--bins", type=int, help="For the KL divergence. By default, 32.")
@click.option("--step", "step_px", type=int, help="Use every nth row and column.")
@click.option("--scan", type=click.IntRange(2, 3), help="Seek the best eye with 2 or 3 pigments.")
@click.option("--scan-step", type=int, metavar="NM", help="Between peaks. By default, 10.")
@click.option("--save-cube", is_flag=True, help="Also write the calibrated cube, as ENVI.")
@click.option("-o", "--out", type=FOLDER, help="The folder for the tables and the maps.")
@json_option
def hsi(
    cube: Path,
    target: Path | None,
    white: Path | None,
    dark: Path | None,
    good_pixels: Path | None,
    save_cube: bool,
    out: Path | None,
    as_json: bool,
    **flags: Any,
) -> None:
    """See a hyperspectral cube through a predator's eye (Risbud 2022).

    CUBE is an ENVI header or data file, a folder of TIFF or PNG bands, a TIFF, .mat, .npz, .npy or
    .3d file, or a folder of cubes. With -o, writes hsi.csv, the figure and the catch images.
    """
    from phenolens_services.batch.cube_jobs import plan_cubes
    from phenolens_services.batch.cubes import TABLE, CubeTask, run_cube, run_cubes

    if save_cube and not out:
        raise click.UsageError("--save-cube needs -o.")
    options = _options(figure=bool(out), **flags)
    masks = [good_pixels] if good_pixels else []
    task = CubeTask(options, files_of(white), files_of(dark), masks, save_cube)
    jobs = plan_cubes(cube, target, skip=[*task.references, *filter(None, [out])])
    if len(jobs) == 1 and jobs[0].path == cube:
        _report(run_cube(task, jobs[0], out), out, as_json=as_json)
        return
    if not (out or as_json):
        raise click.UsageError("A folder of cubes needs -o for its table, or --json.")
    summary = run_cubes(task, jobs, out, progress=show_progress)
    _report_folder(summary, out and out / TABLE, as_json=as_json)


def _options(
    eyes: list[str | Path] | None,
    peaks: tuple[float, ...] | None,
    eye_includes: tuple[str, ...],
    illuminant: Path | None,
    illuminant_units: str | None,
    cross_talk: Path | None,
    regions: tuple[tuple[str, tuple[float, ...]], ...],
    scan: int | None,
    scan_step: int | None,
    **flags: Any,
) -> "HsiOptions":
    from phenolens.hsi import HsiOptions
    from phenolens_services.io.faults import translating

    if scan_step and not scan:
        raise click.UsageError("--scan-step needs --scan.")
    noise = {name: flags.pop(name) for name in ("weber", "cone_ratios", "luminance_weber")}
    named = [] if eyes is None else eyes or ([] if peaks else ["pollock"])
    models = [eye_fields(eye, None, eye_includes, **noise) for eye in named]
    models += [eye_fields(None, peaks, (), **noise)] if peaks else []
    lit = {"illuminant": light(illuminant, illuminant_units, "--illuminant")}
    fields = stated(
        eyes=[model | lit for model in models],
        cross_talk=matrix_in(cross_talk),
        regions=[{"name": name, "box": box} for name, box in regions],
        scan=scan and stated(receptors=scan, step_nm=scan_step),
        **flags,
    )
    with translating("options"):
        return HsiOptions.model_validate(fields)


def _report(view: "CubeView", out: Path | None, *, as_json: bool) -> None:
    show_notes(view.flags)
    if as_json:
        click.echo(view.model_dump_json())
        return
    cube, bands = view.cube, view.cube.wavelengths_nm
    click.echo(
        f"{cube.width_px} x {cube.height_px} px, {len(bands)} bands from {bands[0]:g} to "
        f"{bands[-1]:g} nm; {cube.calibration}"
    )
    for eye in view.eyes:
        shares = zip(eye.channels, eye.coverage, strict=True)
        click.echo(f"\n{eye.eye}")
        for channel, contrast in (("colour", eye.colour), ("luminance", eye.luminance)):
            if kl := contrast and contrast.kl:
                interval = f"95% interval {kl.low_bits:.3g} to {kl.high_bits:.3g}"
                click.echo(f"  {f'kl_{channel}_bits':<19}{kl.bits:.4g}  ({interval})")
        click.echo(f"  {'coverage':<19}" + ", ".join(f"{c} {share:.0%}" for c, share in shares))
    if view.scan:
        held_out = f"{view.scan.held_out_bits:.3g} bits on pixels left out"
        click.echo(f"\nBest eye: {_peaks(view.scan.best.peaks_nm)}, {held_out}")
    if out:
        click.echo(f"\nResults: {click.format_filename(out)}")


def _report_folder(summary: dict[str, Any], table: Path | None, *, as_json: bool) -> None:
    statuses = list({row["file"]: row["status"] for row in summary["rows"]}.values())
    counts = count_statuses(statuses)
    path = table and click.format_filename(table)
    if as_json:
        click.echo(json.dumps({"cubes": len(statuses), **counts, "table": path} | summary))
    else:
        click.echo(f"Cubes: {len(statuses)} ({spell_counts(counts)})")
        for mean in summary["eye_means"]:
            error = "" if mean["se_bits"] is None else f" ± {mean['se_bits']:.2g}"
            click.echo(f"  {mean['eye']}, {mean['channel']}: {mean['mean_bits']:.3g}{error} bits")
        if best := summary["best_eye"]:
            click.echo(f"Best eye: {_peaks(best['peaks_nm'])}")
        click.echo(f"Table: {path}")
    if counts["failed"]:
        sys.exit(SOME_FAILED)


def _peaks(peaks_nm: tuple[float, ...]) -> str:
    return f"peaks at {', '.join(f'{peak:g}' for peak in peaks_nm)} nm"
