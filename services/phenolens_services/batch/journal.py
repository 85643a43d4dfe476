"""The record of finished work, from which a run resumes."""

import json
import sqlite3
from collections.abc import Iterable, Iterator
from pathlib import Path

from phenolens.errors import OutputError
from phenolens_services.batch.jobs import Job
from phenolens_services.batch.table import Row
from phenolens_services.io.hashing import hash_file

FORMAT_VERSION = 1

_HASHED = {"file": "photo_sha256", "uv_file": "uv_sha256"}
_SCHEMA = f"""
CREATE TABLE IF NOT EXISTS results (
    name TEXT PRIMARY KEY,
    content TEXT,            -- each file's name and hash; NULL for a failure, which is tried again
    stamp TEXT NOT NULL,     -- their sizes, times and inodes when they had those hashes
    recipe TEXT NOT NULL,    -- hash of the settings, models, engines and algorithm; any correction
    row TEXT NOT NULL        -- JSON
);
PRAGMA user_version = {FORMAT_VERSION};
"""


class Journal:
    """One row for each photo, committed as soon as the photo is done."""

    def __init__(self, path: Path, recipe: str) -> None:
        self._recipe = recipe
        self._database = sqlite3.connect(path, isolation_level=None, check_same_thread=False)
        # With an exclusive lock the write-ahead log needs no shared memory, so network disks work.
        self._database.execute("PRAGMA locking_mode = EXCLUSIVE")
        if self._database.execute("PRAGMA user_version").fetchone()[0] > FORMAT_VERSION:
            self.close()
            raise OutputError(f"{path}: a later Phenolens wrote this. Upgrade to continue the run.")
        self._database.executescript(
            "PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL;" + _SCHEMA
        )

    def is_current(self, job: Job) -> bool:
        """Say whether the job's row was made from this content, by this recipe."""
        query = "SELECT content, stamp FROM results WHERE name = ? AND recipe = ?"
        found = self._database.execute(query, (job.name, self._recipe_of(job))).fetchone()
        content, known = found or (None, "")
        stamp = job.stamp()
        if job.fault or not content or not stamp:
            return False
        if stamp == known:
            return True
        try:
            if {name: hash_file(path) for name, path in job.files.items()} != json.loads(content):
                return False
        except OSError:
            return False
        self._database.execute("UPDATE results SET stamp = ? WHERE name = ?", (stamp, job.name))
        return True

    def forget(self, names: list[str]) -> None:
        """Drop rows before their masks are replaced, so that no row outlives its mask."""
        self._database.execute("BEGIN")
        self._database.executemany("DELETE FROM results WHERE name = ?", zip(names))
        self._database.execute("COMMIT")

    def record(self, job: Job, stamp: str, row: Row) -> None:
        hashes = {row[name]: row[sha256] for name, sha256 in _HASHED.items() if sha256 in row}
        values = (
            row["file"],
            json.dumps(hashes) if hashes else None,
            stamp,
            self._recipe_of(job),
            json.dumps(row),
        )
        self._database.execute("INSERT OR REPLACE INTO results VALUES (?, ?, ?, ?, ?)", values)

    def rows(self, names: Iterable[str]) -> Iterator[Row]:
        """Yield the rows of these photos, one at a time."""
        for name in names:
            found = self._database.execute("SELECT row FROM results WHERE name = ?", (name,))
            yield json.loads(found.fetchone()[0])

    def close(self) -> None:
        self._database.close()

    def _recipe_of(self, job: Job) -> str:
        return json.dumps([self._recipe, job.revision, job.classes])
