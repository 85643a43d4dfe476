"""Looking at one cube or at many: a row for each cube and eye, and their maps."""

import json
import logging
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from phenolens._version import __version__
from phenolens.errors import InputError
from phenolens.hsi import CubeView, HsiOptions
from phenolens_services.batch import cube_tables as tables
from phenolens_services.batch.command_output import CommandOutput
from phenolens_services.batch.cube_jobs import MAPS_FOLDER, CubeJob
from phenolens_services.batch.cube_maps import write_maps
from phenolens_services.batch.scenes import Progress
from phenolens_services.batch.table import Row, appending, failed_row, write_table
from phenolens_services.hsi.comparison import ScanTotals
from phenolens_services.hsi.scan import merit
from phenolens_services.io.cubes.writing import write_envi
from phenolens_services.io.encoding import encode_png
from phenolens_services.operations.hsi import hsi
from phenolens_services.operations.hsi_reading import open_calibrated

_log = logging.getLogger(__name__)

TABLE, _RECORD, _SPECTRA = "hsi.csv", "hsi.json", "spectra.csv"


@dataclass(frozen=True)
class CubeTask:
    """What is done to every cube."""

    options: HsiOptions
    white: Sequence[Path] = ()
    dark: Sequence[Path] = ()
    good_pixels: Sequence[Path] = ()
    save_cube: bool = False
    """Whether to write the calibrated cube with its maps."""

    @property
    def references(self) -> list[Path]:
        return [*self.white, *self.dark, *self.good_pixels]

    def view(self, job: CubeJob) -> CubeView:
        if job.fault:
            raise InputError(f"{job.name}: {job.fault}")
        target = [job.target] if job.target else []
        return hsi(job.files, target, self.white, self.dark, self.good_pixels, self.options)


def run_cube(task: CubeTask, job: CubeJob, out: Path | None) -> CubeView:
    """Look at one cube. Its tables, its record and its maps go straight into `out`."""
    view = task.view(job)
    if out:
        with _writing(task, [job], out) as output:
            _write_cube(task, job, view, output, "")
            scan = tables.scan_rows(view.scan.eyes) if view.scan else []
            _finish(output, tables.eye_rows(job.name, view), {"scan": scan})
            output.write(_RECORD, view.model_dump_json(indent=2))
    return view


def run_cubes(
    task: CubeTask, jobs: Sequence[CubeJob], out: Path | None, *, progress: Progress
) -> dict[str, Any]:
    """Look at many cubes, one at a time; a bad one costs only its row. Maps go in `hsi/<file>/`.

    Returns:
        The rows of the table and of the comparisons, and the best scanned eye over all cubes.
    """
    rows: list[Row] = []
    totals = ScanTotals()
    with ExitStack() as stack:
        output = stack.enter_context(_writing(task, jobs, out)) if out else None
        for job in progress(jobs, len(jobs)):
            rows += _attempt(task, job, output, totals)
        channels = tables.divergences(rows)
        comparisons = tables.comparison_rows(channels)
        scanned = totals.means()
        best = max(scanned, key=merit).model_dump(mode="json") if scanned else None
        summary = comparisons | {"best_eye": best}
        if output:
            _finish(output, rows, comparisons | {"scan": tables.scan_rows(scanned)})
            record = {"phenolens": __version__, "options": task.options.model_dump(mode="json")}
            output.write(_RECORD, json.dumps(record | summary, indent=2))
            if channels:
                from phenolens_services.hsi.figure import draw_comparison

                output.write("comparison.png", encode_png(draw_comparison(channels)))
    return summary | {"rows": rows}


def _attempt(
    task: CubeTask, job: CubeJob, output: CommandOutput | None, totals: ScanTotals
) -> list[Row]:
    try:
        view = task.view(job)
    except InputError as error:
        return [failed_row(job.name, str(error))]
    except Exception as error:
        _log.exception("%s could not be measured", job.name)
        return [failed_row(job.name, f"internal error ({error!r}). Please report it.")]
    if view.scan:
        totals.add(view.scan.eyes)
    if output:
        prefix = f"{MAPS_FOLDER}/{job.name}/"
        _write_cube(task, job, view, output, prefix)
        output.write(prefix + _RECORD, view.model_dump_json(indent=2))
    return tables.eye_rows(job.name, view)


@contextmanager
def _writing(task: CubeTask, jobs: Iterable[CubeJob], out: Path) -> Iterator[CommandOutput]:
    inputs = [path for job in jobs for path in (*job.files, job.target) if path]
    output = CommandOutput(out, "hsi")
    with output.claimed([*inputs, *task.references], (TABLE, _RECORD, _SPECTRA)):
        write_table(output.reserve(_SPECTRA), tables.SPECTRA_COLUMNS, ())
        yield output


def _write_cube(
    task: CubeTask, job: CubeJob, view: CubeView, output: CommandOutput, prefix: str
) -> None:
    write_maps(view, output, prefix)
    with appending(output.root / _SPECTRA, tables.SPECTRA_COLUMNS) as append:
        for row in tables.spectra_rows(job.name, view):
            append(row)
    if task.save_cube:
        with ExitStack() as stack:
            references = task.white, task.dark, task.good_pixels
            cube = open_calibrated(job.files, *references, task.options, stack).cube
            header, data = (output.reserve(f"{prefix}cube.{kind}") for kind in ("hdr", "raw"))
            write_envi(cube, header, data, is_reflectance=view.cube.calibration != "uncalibrated")


def _finish(output: CommandOutput, rows: list[Row], others: dict[str, list[Row]]) -> None:
    write_table(output.reserve(TABLE), tables.columns_of(rows), rows)
    for name, own in others.items():
        if own:
            write_table(output.reserve(f"{name}.csv"), list(own[0]), own)
