"""The run itself: measure what has changed, record each photo as it finishes, then report."""

import hashlib
import json
import sqlite3
import time
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing
from datetime import UTC, datetime
from pathlib import Path

from phenolens.errors import InputError, OutputError
from phenolens.options import Options
from phenolens.uploads import printable
from phenolens_services.batch import table
from phenolens_services.batch.columns import StudyColumns, region_rows
from phenolens_services.batch.embeddings import write_embeddings
from phenolens_services.batch.jobs import Job, plan_jobs
from phenolens_services.batch.journal import Journal
from phenolens_services.batch.landmarks import LANDMARK_FILES, write_landmarks
from phenolens_services.batch.outliers import UsualScale
from phenolens_services.batch.output import (
    COLOURS,
    EMBEDDINGS,
    MEANS,
    REPORT,
    RUN,
    TABLE,
    OutputFolder,
)
from phenolens_services.batch.record import RunRecord
from phenolens_services.batch.report import write_report
from phenolens_services.batch.specimens import Specimens, mean_rows, read_specimens
from phenolens_services.batch.study import Study
from phenolens_services.batch.table import Row
from phenolens_services.batch.work import Finished, measure_photos
from phenolens_services.io.atomic import write_atomically
from phenolens_services.io.photos import list_photos
from phenolens_services.operations.measure import measure_provenance
from phenolens_services.operations.workbench import Workbench

Progress = Callable[[Iterable[Finished], int], Iterable[Finished]]
"""Passes photos through as they finish, given how many there will be."""


def measure_collection(
    photos: Path,
    out: Path,
    workbench: Workbench,
    study: Study,
    *,
    progress: Progress = lambda finished, _total: finished,
) -> RunRecord:
    """Measure every photo under `photos` that `out` has no current result for."""
    run = _Run(photos, workbench, study)
    folder = OutputFolder(out)
    try:
        with folder.claimed(photos):
            return run.write(folder, progress)
    except (OSError, sqlite3.OperationalError) as error:
        raise OutputError(
            f"{out}: cannot write the results ({error}). Free some space, check permissions and "
            "close the table if it is open, then run again: finished photos are kept."
        ) from error
    except sqlite3.DatabaseError as error:
        raise OutputError(
            f"{folder.journal}: it is damaged ({error}). Delete it to measure every photo again."
        ) from error


class _Run:
    """A study of a collection. Making one checks the study, before anything is written."""

    def __init__(self, photos: Path, workbench: Workbench, study: Study) -> None:
        self._photos, self._workbench, self._study = photos, workbench, study
        self._listing = list_photos(photos)
        if not self._listing.photos:
            raise InputError(
                f"{photos}: there is no JPEG, PNG, TIFF, WebP or RAW photo here "
                f"({self._listing.ignored.total()} other files). Check the path."
            )
        workbench.loaded.refuse_idle(study)
        self._provenance = measure_provenance(study, workbench.loaded)
        self._mapping = loaded.mapping if (loaded := workbench.loaded.mapping(study)) else None
        self._jobs = plan_jobs(self._listing.photos, study.pairs)
        measurable = {job.name: job.files[job.name] for job in self._jobs if not job.fault}
        self._specimens = (
            read_specimens(study.specimens, measurable) if study.specimens else Specimens([], {})
        )
        self._added = StudyColumns(study, self._mapping)
        self._columns = [
            *table.columns_for(self._provenance.models),
            *self._specimens.columns,
            *self._added.measurements,
        ]
        self._has_pose = any(model.task == "pose" for model in self._provenance.models)
        self._embeds = bool(workbench.loaded.for_phenotype(study))

    def write(self, folder: OutputFolder, progress: Progress) -> RunRecord:
        started, clock = datetime.now(UTC), time.monotonic()
        with closing(Journal(folder.journal, self._recipe())) as journal:
            done = [job.name for job in self._jobs if _is_done(job, journal, folder)]
            record = RunRecord(
                photos=printable(str(self._photos.resolve())),
                started=started,
                settings=self._study,
                provenance=self._provenance,
                visual_model=self._mapping.visual_model if self._mapping else None,
                found=len(self._jobs),
                reused=len(done),
                ignored=self._listing.ignored,
            )
            self._begin(folder, record, journal.rows(done))
            self._measure(folder, journal, set(done), progress)

            names = [job.name for job in self._jobs]
            usual = UsualScale.of(journal.rows(names) if self._study.ruler_tick_mm else ())

            def rows() -> Iterator[Row]:
                return (usual.check(self._described(row)) for row in journal.rows(names))

            self._write_tables(folder, rows)
            record.statuses.update(Counter(row["status"] for row in rows()))
            record.seconds = round(time.monotonic() - clock, 2)
            write_report(folder, record, rows())
        write_atomically(folder.root / RUN, record.model_dump_json(indent=2))
        return record

    def _begin(self, folder: OutputFolder, record: RunRecord, done: Iterable[Row]) -> None:
        """Until the run ends, what is in the folder must describe this run and no earlier one."""
        (folder.root / REPORT).unlink(missing_ok=True)
        for name in LANDMARK_FILES:
            folder.reserve(name, needed=self._has_pose)
        folder.reserve(EMBEDDINGS, needed=self._embeds)
        folder.reserve(COLOURS, needed=bool(self._study.standards))
        folder.reserve(MEANS, needed=bool(self._study.specimens))
        write_atomically(folder.root / RUN, record.model_dump_json(indent=2))
        table.write_table(folder.root / TABLE, self._columns, map(self._described, done))

    def _measure(
        self, folder: OutputFolder, journal: Journal, done: set[str], progress: Progress
    ) -> None:
        to_do = [job for job in self._jobs if job.name not in done]
        journal.forget([job.name for job in to_do])
        with (
            table.appending(folder.root / TABLE, self._columns) as append,
            closing(measure_photos(to_do, folder, self._workbench, self._study)) as finished,
        ):
            for stamp, row in progress(finished, len(to_do)):
                journal.record(stamp, row)
                append(self._described(row))

    def _write_tables(self, folder: OutputFolder, rows: Callable[[], Iterator[Row]]) -> None:
        table.write_table(folder.root / TABLE, self._columns, rows())
        if self._has_pose:
            write_landmarks(folder, rows())
        if self._embeds:
            write_embeddings(folder, rows)
        if self._study.standards:
            table.write_table(folder.root / COLOURS, self._added.regions, region_rows(rows()))
        if self._study.specimens:
            groups, averaged = self._specimens.groups, self._added.averaged
            averaged = averaged or ["area_px", "length_px", "width_px", "perimeter_px"]
            columns = [*groups, "specimens", "photos", "flagged", *averaged]
            table.write_table(folder.root / MEANS, columns, mean_rows(rows(), groups, averaged))

    def _described(self, row: Row) -> Row:
        return row | self._specimens.facts.get(row["file"], {})

    def _recipe(self) -> str:
        parts = (
            self._provenance.model_dump_json(exclude={"phenolens"}),
            self._study.model_dump_json(include=set(Options.model_fields)),
            bool(self._study.pairs),
        )
        return hashlib.sha256(json.dumps(parts).encode()).hexdigest()


def _is_done(job: Job, journal: Journal, folder: OutputFolder) -> bool:
    if not journal.is_current(job):
        return False
    return next(journal.rows([job.name]))["pictures"] == len(folder.pictures(job.name))
