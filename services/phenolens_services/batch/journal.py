"""The record of finished work, from which a run resumes."""

import json
import sqlite3
from collections.abc import Iterator
from pathlib import Path

from phenolens.errors import OutputError
from phenolens_services.batch.table import Row
from phenolens_services.runtime.store import hash_file

FORMAT_VERSION = 1

_SCHEMA = f"""
CREATE TABLE IF NOT EXISTS results (
    name TEXT PRIMARY KEY,
    sha256 TEXT,             -- of the photo; NULL for a failure, which is always tried again
    stamp TEXT NOT NULL,     -- the file's size, times and inode when it had that hash
    recipe TEXT NOT NULL,    -- hash of the settings, models, engines and algorithm version
    row TEXT NOT NULL        -- JSON
);
PRAGMA user_version = {FORMAT_VERSION};
"""


def stamp_of(path: Path) -> str:
    """Describe a file so that any write to it shows, without reading it."""
    try:
        status = path.stat()
    except OSError:
        return ""
    return f"{status.st_size} {status.st_mtime_ns} {status.st_ctime_ns} {status.st_ino}"


class Journal:
    """One row for each photo, committed as soon as the photo is done."""

    def __init__(self, path: Path, recipe: str) -> None:
        self._recipe = recipe
        self._database = sqlite3.connect(path, isolation_level=None)
        # With an exclusive lock the write-ahead log needs no shared memory, so network disks work.
        self._database.execute("PRAGMA locking_mode = EXCLUSIVE")
        if self._database.execute("PRAGMA user_version").fetchone()[0] > FORMAT_VERSION:
            self.close()
            raise OutputError(f"{path}: a later Phenolens wrote this. Upgrade to continue the run.")
        self._database.executescript(
            "PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL;" + _SCHEMA
        )

    def is_current(self, name: str, path: Path) -> bool:
        """Say whether the photo's row was made from this content, by this recipe."""
        query = "SELECT sha256, stamp FROM results WHERE name = ? AND recipe = ?"
        sha256, known = self._database.execute(query, (name, self._recipe)).fetchone() or (None, "")
        stamp = stamp_of(path)
        if not sha256 or not stamp:
            return False
        if stamp == known:
            return True
        try:
            if hash_file(path) != sha256:
                return False
        except OSError:
            return False
        self._database.execute("UPDATE results SET stamp = ? WHERE name = ?", (stamp, name))
        return True

    def forget(self, names: list[str]) -> None:
        """Drop rows before their masks are replaced, so that no row outlives its mask."""
        self._database.execute("BEGIN")
        self._database.executemany("DELETE FROM results WHERE name = ?", zip(names))
        self._database.execute("COMMIT")

    def record(self, name: str, stamp: str, row: Row) -> None:
        values = (name, row.get("photo_sha256"), stamp, self._recipe, json.dumps(row))
        self._database.execute("INSERT OR REPLACE INTO results VALUES (?, ?, ?, ?, ?)", values)

    def rows(self, names: list[str]) -> Iterator[Row]:
        """Yield the rows of these photos, one at a time."""
        for name in names:
            found = self._database.execute("SELECT row FROM results WHERE name = ?", (name,))
            yield json.loads(found.fetchone()[0])

    def close(self) -> None:
        self._database.close()
