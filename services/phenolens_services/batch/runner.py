"""The run itself: measure what has changed, record each photo as it finishes, then report."""

import hashlib
import json
import sqlite3
import time
from collections import Counter
from collections.abc import Callable, Iterable
from contextlib import closing
from datetime import UTC, datetime
from pathlib import Path

from phenolens.errors import InputError, OutputError
from phenolens.options import Options
from phenolens.results import Provenance
from phenolens.uploads import printable
from phenolens_services.batch import table
from phenolens_services.batch.journal import Journal
from phenolens_services.batch.landmarks import clear_landmarks, write_landmarks
from phenolens_services.batch.output import REPORT, RUN, TABLE, OutputFolder
from phenolens_services.batch.record import RunRecord
from phenolens_services.batch.report import write_report
from phenolens_services.batch.work import Finished, measure_photos
from phenolens_services.io.atomic import write_atomically
from phenolens_services.io.photos import PhotoListing, list_photos
from phenolens_services.operations.measure import measure_provenance
from phenolens_services.operations.workbench import Workbench

Progress = Callable[[Iterable[Finished], int], Iterable[Finished]]
"""Passes photos through as they finish, given how many there will be."""


def measure_collection(
    photos: Path,
    out: Path,
    workbench: Workbench,
    options: Options,
    *,
    progress: Progress = lambda finished, _total: finished,
) -> RunRecord:
    """Measure every photo under `photos` that `out` has no current result for."""
    listing = list_photos(photos)
    if not listing.photos:
        raise InputError(
            f"{photos}: there is no JPEG, PNG, TIFF, WebP or RAW photo here "
            f"({listing.ignored.total()} other files). Check the path."
        )
    folder = OutputFolder(out)
    try:
        with folder.claimed(photos):
            return _run(photos, listing, folder, workbench, options, progress)
    except (OSError, sqlite3.OperationalError) as error:
        raise OutputError(
            f"{out}: cannot write the results ({error}). Free some space, check permissions and "
            "close the table if it is open, then run again: finished photos are kept."
        ) from error
    except sqlite3.DatabaseError as error:
        raise OutputError(
            f"{folder.journal}: it is damaged ({error}). Delete it to measure every photo again."
        ) from error


def _run(
    photos: Path,
    listing: PhotoListing,
    folder: OutputFolder,
    workbench: Workbench,
    options: Options,
    progress: Progress,
) -> RunRecord:
    workbench.loaded.refuse_idle(options)
    provenance = measure_provenance(options, workbench.loaded)
    columns = table.columns_for(provenance.models)
    started, clock = datetime.now(UTC), time.monotonic()
    names = list(listing.photos)
    with closing(Journal(folder.journal, _recipe(provenance, options))) as journal:
        done = {
            name
            for name, path in listing.photos.items()
            if journal.is_current(name, path) and folder.has_pictures(name)
        }
        to_do = {name: path for name, path in listing.photos.items() if name not in done}
        journal.forget(list(to_do))
        record = RunRecord(
            photos=printable(str(photos.resolve())),
            started=started,
            settings=options,
            provenance=provenance,
            found=len(names),
            reused=len(done),
            ignored=listing.ignored,
        )
        # Until the run ends, what is in the folder must describe this run and no earlier one.
        (folder.root / REPORT).unlink(missing_ok=True)
        has_pose = any(model.task == "pose" for model in provenance.models)
        clear_landmarks(folder, needed=has_pose)
        write_atomically(folder.root / RUN, record.model_dump_json(indent=2))
        table.write_table(folder.root / TABLE, columns, journal.rows(sorted(done)))

        with (
            table.appending(folder.root / TABLE, columns) as append,
            closing(measure_photos(to_do, folder, workbench, options)) as finished,
        ):
            for stamp, row in progress(finished, len(to_do)):
                journal.record(row["file"], stamp, row)
                append(row)

        if to_do:
            table.write_table(folder.root / TABLE, columns, journal.rows(names))
        if has_pose:
            write_landmarks(folder, journal.rows(names))
        record.statuses.update(Counter(row["status"] for row in journal.rows(names)))
        record.seconds = round(time.monotonic() - clock, 2)
        write_report(folder, record, journal.rows(names))
    write_atomically(folder.root / RUN, record.model_dump_json(indent=2))
    return record


def _recipe(provenance: Provenance, options: Options) -> str:
    parts = provenance.model_dump_json(exclude={"phenolens"}), options.model_dump_json()
    return hashlib.sha256(json.dumps(parts).encode()).hexdigest()
