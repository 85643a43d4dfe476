"""The run itself: measure what has changed, record each photo as it finishes, then report."""

import hashlib
import json
import sqlite3
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing, contextmanager
from dataclasses import replace
from datetime import UTC, datetime
from pathlib import Path

from phenolens.errors import InputError, OutputError
from phenolens.options import Options
from phenolens.uploads import printable
from phenolens_services.batch.crews import Crew
from phenolens_services.batch.jobs import Job, plan_jobs
from phenolens_services.batch.journal import Journal
from phenolens_services.batch.output import REPORT, RUN, OutputFolder
from phenolens_services.batch.publishing import Tables
from phenolens_services.batch.record import RunRecord
from phenolens_services.batch.report import write_report
from phenolens_services.batch.specimens import Specimens, read_specimens
from phenolens_services.batch.study import Study
from phenolens_services.batch.table import Row
from phenolens_services.batch.work import Finished, Order
from phenolens_services.io.atomic import write_atomically
from phenolens_services.io.corrections import Scheme
from phenolens_services.io.photos import list_photos

Progress = Callable[[Iterable[Finished], int], Iterable[Finished]]
"""Passes photos through as they finish, given how many there will be."""


def _quietly(finished: Iterable[Finished], _total: int) -> Iterable[Finished]:
    return finished


def measure_collection(
    photos: Path, out: Path, crew: Crew, study: Study, *, progress: Progress = _quietly
) -> RunRecord:
    """Measure every photo under `photos` that `out` has no current result for."""
    with Run(photos, out, crew, study).opened() as run:
        return run.complete(progress)


class Run:
    """A study of a collection. Making one checks the study, before anything is written."""

    _journal: Journal

    def __init__(self, photos: Path, out: Path, crew: Crew, study: Study) -> None:
        self.folder, self._crew, self.study = OutputFolder(out.absolute()), crew, study
        self._photos, listing = photos, list_photos(photos.absolute())
        if not listing.photos:
            raise InputError(
                f"{photos}: there is no JPEG, PNG, TIFF, WebP or RAW photo here "
                f"({listing.ignored.total()} other files). Check the path."
            )
        plan = crew.plan(options := study.options)
        self._order = Order(self.folder, options, plan.provenance)
        self.jobs = {job.name: job for job in plan_jobs(listing.photos, study.pairs)}
        measurable = {name: job.files[name] for name, job in self.jobs.items() if not job.fault}
        specimens = (
            read_specimens(study.specimens, measurable) if study.specimens else Specimens([], {})
        )
        self._tables = Tables(self.folder, study, plan, specimens)
        self.predicted = Scheme(classes=plan.classes, points=plan.points)
        self.record = RunRecord(
            photos=printable(str(photos.resolve())),
            model_folders=crew.model_folders,
            started=datetime.now(UTC),
            settings=study,
            provenance=plan.provenance,
            visual_model=plan.mapping.visual_model if plan.mapping else None,
            place=crew.place,
            machine=plan.machine,
            found=len(self.jobs),
            reused=0,
            ignored=listing.ignored,
        )

    @contextmanager
    def opened(self) -> Iterator["Run"]:
        """Hold the output folder and its journal."""
        try:
            with (
                self.folder.claimed(self._photos),
                closing(Journal(self.folder.journal, self._recipe())) as self._journal,
            ):
                yield self
        except (OSError, sqlite3.OperationalError) as error:
            raise OutputError(
                f"{self.folder.root}: cannot write the results ({error}). Free some space, check "
                "permissions and close the table if it is open, then run again: finished photos "
                "are kept."
            ) from error
        except sqlite3.DatabaseError as error:
            raise OutputError(
                f"{self.folder.journal}: it is damaged ({error}). Delete it to measure every "
                "photo again."
            ) from error

    def scheme(self) -> Scheme:
        """Give the models' classes and points, then those that came of a review."""
        return self.folder.corrections.scheme().after(self.predicted)

    def complete(self, progress: Progress = _quietly) -> RunRecord:
        """Measure what is not current, and write everything."""
        clock, scheme = time.monotonic(), self.scheme()
        revisions = self.folder.corrections.revisions()
        jobs = [self._reviewed(name, revisions.get(name, ""), scheme) for name in self.jobs]
        done = dict.fromkeys(job.name for job in jobs if self._is_done(job))
        to_do = [job for job in jobs if job.name not in done]

        # Until the run ends, what is in the folder must describe this run and no earlier one.
        self.record.reused = len(done)
        (self.folder.root / REPORT).unlink(missing_ok=True)
        self._write_record(scheme)
        self._tables.clear(scheme)
        if to_do:
            with (
                self._tables.growing(scheme, self._journal.rows(done)) as append,
                closing(self._crew.measure(to_do, self._order)) as finished,
            ):
                self._journal.forget([job.name for job in to_do])
                for job, stamp, row in progress(finished, len(to_do)):
                    self._journal.record(job, stamp, row)
                    append(row)
        self.record.seconds = round(time.monotonic() - clock, 2)
        self.publish()
        return self.record

    def refresh(self, name: str, revision: str) -> bool:
        """Measure one photo again if it or its correction has changed, and say if it had."""
        if self._is_done(job := self._reviewed(name, revision, self.scheme())):
            return False
        for finished in self._crew.measure([job], self._order):
            self._journal.record(*finished)
        return True

    def row(self, name: str) -> Row:
        """Give a photo's row as it was measured."""
        return next(self._journal.rows([name]))

    def judged(self, name: str) -> Row:
        """Give a photo's row as the tables have it."""
        return self._judge(self.row(name))

    def publish(self) -> None:
        """Write the tables, the report and `run.json` from the journal."""
        scheme = self.scheme()
        self._judge = self._tables.judge(scheme, lambda: self._journal.rows(self.jobs))

        def rows() -> Iterator[Row]:
            return map(self.judged, self.jobs)

        counts = self._tables.write(scheme, rows)
        self.record.statuses = {status: counts[status] for status in self.record.statuses}
        write_report(self.folder, self.record, rows())
        self._write_record(scheme)

    def _write_record(self, scheme: Scheme) -> None:
        self.record.classes = scheme.classes
        write_atomically(self.folder.root / RUN, self.record.model_dump_json(indent=2))

    def _reviewed(self, name: str, revision: str, scheme: Scheme) -> Job:
        job = self.jobs[name]
        return replace(job, revision=revision, classes=scheme.classes) if revision else job

    def _is_done(self, job: Job) -> bool:
        if not self._journal.is_current(job):
            return False
        return self.row(job.name)["pictures"] == len(self.folder.pictures(job.name))

    def _recipe(self) -> str:
        parts = (
            self.record.provenance.model_dump_json(exclude={"phenolens"}),
            self.study.model_dump_json(include=set(Options.model_fields)),
            bool(self.study.pairs),
        )
        return hashlib.sha256(json.dumps(parts).encode()).hexdigest()
