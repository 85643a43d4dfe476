"""Running an operation on one scene or on many: a row for each, and its maps."""

import json
import logging
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any, Generic, NamedTuple, TypeVar

from pydantic import BaseModel

from phenolens._version import __version__
from phenolens.concurrency import map_bounded
from phenolens.errors import InputError, PhenolensError
from phenolens.scenes import SceneResult
from phenolens_services.batch.command_output import CommandOutput
from phenolens_services.batch.scene_jobs import SceneJob
from phenolens_services.batch.table import Row, appending, failed_row, flagged, write_table
from phenolens_services.runtime.cpu import usable_cores

_log = logging.getLogger(__name__)

ResultT = TypeVar("ResultT", bound=SceneResult)
Progress = Callable[[Iterable[Any], int], Iterable[Any]]

_FIRST_COLUMNS = ("file", "status", "message")
_LAST_COLUMNS = (
    *("target_area_px", "target_file", "kind", "luminance_channel", "width_px", "height_px"),
    *("px_per_mm", "px_per_degree", "photo_sha256", "method", "models"),
)
_RECORD_VERSION = 1
_SAME_SCALE = 1.05
_MOST_WORKERS = 4  # each holds a whole scene


class LongTable(NamedTuple, Generic[ResultT]):
    """A second table, with any number of rows for each scene. Its first column is `file`."""

    name: str
    columns: Sequence[str]
    rows: Callable[[ResultT], Iterable[Row]]


@dataclass(frozen=True)
class SceneTask(Generic[ResultT]):
    """An operation, and how its results are written."""

    name: str
    """Of the command. It names the table, the record and the folder of maps."""
    options: BaseModel
    run: Callable[[SceneJob], ResultT]
    cells: Callable[[ResultT], Row]
    """The operation's own columns."""
    files: Callable[[ResultT], Mapping[str, bytes]] = lambda _result: {}
    """The content of its maps, by file name."""
    long_table: LongTable[ResultT] | None = None
    workers: int = field(default_factory=lambda: min(usable_cores(), _MOST_WORKERS))

    @property
    def table(self) -> str:
        return f"{self.name}.csv"

    @property
    def record(self) -> str:
        return f"{self.name}.json"


def run_scene(task: SceneTask[ResultT], job: SceneJob, out: Path | None = None) -> ResultT:
    """Measure one scene. Its row, its record and its maps go straight into `out`."""
    if job.fault:
        raise InputError(f"{job.name}: {job.fault}")
    result = task.run(job)
    if out:
        files = task.files(result)
        with _writing(task, out, [job], files) as (folder, add_long_rows):
            for name, content in files.items():
                folder.write(name, content)
            add_long_rows(_long_rows(task, result))
            _finish(task, folder, [_row(task, result)], result.model_dump(mode="json"))
    return result


def run_scenes(
    task: SceneTask[ResultT],
    jobs: Sequence[SceneJob],
    out: Path | None = None,
    *,
    progress: Progress = lambda finished, _total: finished,
) -> list[Row]:
    """Measure many scenes; a bad one costs only its row. Maps go in `out/<command>/<file>/`."""
    with ExitStack() as stack:
        writing = stack.enter_context(_writing(task, out, jobs)) if out else None
        pool = stack.enter_context(ThreadPoolExecutor(task.workers))
        attempt = partial(_attempt, task, writing[0] if writing else None)
        rows = []
        for row, long_rows in progress(map_bounded(pool, attempt, jobs, task.workers), len(jobs)):
            rows.append(row)
            if writing:
                writing[1](long_rows)
        if not getattr(task.options, "resampled", False) and (doubt := _mixed_scales(rows)):
            rows = [row if row["status"] == "failed" else flagged(row, doubt) for row in rows]
        if writing:
            _finish(task, writing[0], rows, {"phenolens": __version__})
    return rows


def _attempt(
    task: SceneTask[ResultT], folder: CommandOutput | None, job: SceneJob
) -> tuple[Row, list[Row]]:
    try:
        result = run_scene(task, job)
    except InputError as error:
        return failed_row(job.name, str(error)), []
    except PhenolensError:
        raise  # a model or a server would fail every scene alike
    except Exception as error:
        _log.exception("%s could not be measured", job.name)
        return failed_row(job.name, f"internal error ({error!r}). Please report it."), []
    if folder:
        for name, content in task.files(result).items():
            folder.write(f"{task.name}/{job.name}/{name}", content)
    return _row(task, result) | {"file": job.name}, _long_rows(task, result)


@contextmanager
def _writing(
    task: SceneTask[ResultT], out: Path, jobs: Iterable[SceneJob], maps: Iterable[str] = ()
) -> Iterator[tuple[CommandOutput, Callable[[Iterable[Row]], None]]]:
    """Claim the folder, and yield it with a function that adds rows to the long table."""
    folder, long = CommandOutput(out, task.name), task.long_table
    names = [task.table, task.record, *maps, *([long.name] if long else [])]
    with folder.claimed((path for job in jobs for path in job.paths), names):
        columns = ["file", *long.columns] if long else []
        if long:
            write_table(folder.reserve(long.name), columns, ())

        def add(rows: Iterable[Row]) -> None:
            if long:
                with appending(out / long.name, columns) as append:
                    for row in rows:
                        append(row)

        yield folder, add


def _finish(
    task: SceneTask[ResultT], folder: CommandOutput, rows: list[Row], record: dict[str, Any]
) -> None:
    shared = (*_FIRST_COLUMNS, *_LAST_COLUMNS)
    own = dict.fromkeys(column for row in rows for column in row if column not in shared)
    write_table(folder.reserve(task.table), [*_FIRST_COLUMNS, *own, *_LAST_COLUMNS], rows)
    settings = {"format_version": _RECORD_VERSION, "settings": task.options.model_dump(mode="json")}
    folder.write(task.record, json.dumps(record | settings, indent=2))


def _row(task: SceneTask[ResultT], result: ResultT) -> Row:
    scene, target = result.scene, result.target
    return {
        "file": result.photo.name,
        "status": result.status,
        "message": "; ".join(result.flags),
        **task.cells(result),
        "target_area_px": target and target.area_px,
        "target_file": target and target.mask_name,
        "luminance_channel": " ".join(scene.luminance),
        **scene.model_dump(include=set(_LAST_COLUMNS)),
        "photo_sha256": result.photo.sha256,
        "method": result.provenance.method,
        "models": " ".join(model.label for model in result.provenance.models),
    }


def _long_rows(task: SceneTask[ResultT], result: ResultT) -> list[Row]:
    rows = task.long_table.rows(result) if task.long_table else ()
    return [{"file": result.photo.name} | row for row in rows]


def _mixed_scales(rows: Iterable[Row]) -> str | None:
    """Say why a pixel may mean different things in different scenes."""
    measured = [row for row in rows if row["status"] != "failed"]
    remedy = "so their values may not be comparable: state a scale to resample to"
    for column in ("px_per_degree", "px_per_mm"):
        if known := [row[column] for row in measured if row[column]]:
            if len(known) < len(measured):
                return f"only some of the scenes have a scale, {remedy}"
            if max(known) > _SAME_SCALE * min(known):
                unit = column.replace("_", " ")
                return f"the scenes run from {min(known):.3g} to {max(known):.3g} {unit}, {remedy}"
            return None
    sizes = {frozenset((row["width_px"], row["height_px"])) for row in measured}
    return f"the scenes differ in size and have no scale, {remedy}" if len(sizes) > 1 else None
