"""`corrections.sqlite`: what a person has said of each photo. Rows are only ever added."""

import sqlite3
import uuid
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager
from datetime import UTC, datetime
from pathlib import Path
from typing import Literal, Self

import cv2
import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel, ConfigDict, Field

from phenolens.errors import InputError, OutputError
from phenolens.options import Orientation, Point
from phenolens_services.io.masks import decode_mask, encode_mask
from phenolens_services.io.photos import Photo

CORRECTIONS = "corrections.sqlite"
FORMAT_VERSION = 1
LONE_CLASS = "specimen"

Review = Literal["", "accepted", "corrected", "rejected"]

_SCHEMA = (
    """CREATE TABLE IF NOT EXISTS revisions (
        number INTEGER PRIMARY KEY,  -- a photo's highest is its current one
        photo TEXT NOT NULL,
        revision TEXT NOT NULL UNIQUE,
        saved TEXT NOT NULL,
        fields TEXT NOT NULL,        -- JSON
        mask BLOB                    -- PNG
    )""",
    "CREATE INDEX IF NOT EXISTS by_photo ON revisions (photo)",
    "CREATE TABLE IF NOT EXISTS schemes (number INTEGER PRIMARY KEY, fields TEXT NOT NULL)",
    f"PRAGMA user_version = {FORMAT_VERSION}",
)
_CURRENT = "FROM revisions WHERE number IN (SELECT max(number) FROM revisions GROUP BY photo)"


class ConflictError(InputError):
    """A photo was changed elsewhere since it was read."""

    code = "conflict"
    http_status = 409


class Scheme(BaseModel):
    """The names of classes and of points, in order."""

    model_config = ConfigDict(frozen=True)

    classes: tuple[str, ...] = ()
    points: tuple[str, ...] = ()

    def extended(self, classes: Iterable[str] = (), points: Iterable[str] = ()) -> "Scheme":
        return Scheme(
            classes=tuple(dict.fromkeys([*self.classes, *classes])),
            points=tuple(dict.fromkeys([*self.points, *points])),
        )

    def after(self, model: "Scheme") -> "Scheme":
        """Put a model's names first. A lone class is the specimen, whatever the model calls it."""
        if len(model.classes) < 2 and not set(model.classes) & set(self.classes):
            model = Scheme(classes=(LONE_CLASS,), points=model.points)
        return model.extended(self.classes, self.points)


class Correction(BaseModel):
    """One state of a photo's review. For whatever it leaves out, the prediction stands."""

    model_config = ConfigDict(frozen=True)

    revision: str = ""
    undoes_to: str = ""
    photo_sha256: str
    orientation: Orientation
    turn: int
    """The EXIF orientation that was applied."""
    size: tuple[int, int]

    verdict: Literal["accepted", "rejected"] | None = None
    edited: bool = False
    mask_png: bytes | None = Field(default=None, exclude=True, repr=False)
    classes: dict[str, int] = {}
    """Those in the mask, and their values there."""
    points: dict[str, Point | None] = {}
    """None is absent. A point that has not been placed yet is left out."""
    standards: tuple[tuple[float, float, float], ...] = ()
    """Each one's reflectance in percent, x and y."""
    standards_radius_px: float | None = None

    @property
    def review(self) -> Review:
        return "corrected" if self.edited and self.verdict != "rejected" else self.verdict or ""

    @property
    def parts(self) -> set[str]:
        """Which predictions it replaces."""
        given = {"mask": self.mask_png, "points": self.points, "standards": self.standards}
        return {part for part, value in given.items() if value}

    def describes(self, photo: Photo) -> bool:
        """Say whether it was made on this content, turned this way."""
        return (self.photo_sha256, self.turn) == (photo.sha256, photo.orientation)

    def mask(self, classes: tuple[str, ...]) -> NDArray[np.uint8] | None:
        """Give the mask, with `classes` counting from 1."""
        if self.mask_png is None:
            return None
        numbers = np.zeros(256, np.uint8)
        numbers[list(self.classes.values())] = [classes.index(name) + 1 for name in self.classes]
        return cv2.LUT(decode_mask(self.mask_png), numbers)

    def with_mask(self, mask: NDArray[np.uint8], classes: tuple[str, ...]) -> Self:
        present = {name: n for n, name in enumerate(classes, 1) if (mask == n).any()}
        return self.model_copy(update={"mask_png": encode_mask(mask), "classes": present})


class Corrections:
    """The store, which the first save makes. Any thread or process may use it."""

    def __init__(self, path: Path) -> None:
        self._path = path

    def revisions(self) -> dict[str, str]:
        """Give each photo's current revision."""
        with self._opened() as database:
            return dict(database.execute(f"SELECT photo, revision {_CURRENT}"))

    def get(self, revision: str) -> Correction:
        with self._opened() as database:
            query = "SELECT fields, mask FROM revisions WHERE revision = ?"
            return _correction(*database.execute(query, (revision,)).fetchone())

    def current(self) -> Iterator[tuple[str, Correction]]:
        """Yield each photo's name and current correction."""
        with self._opened() as database:
            for name, *stored in database.execute(f"SELECT photo, fields, mask {_CURRENT}"):
                yield name, _correction(*stored)

    def save(self, name: str, correction: Correction, *, replaces: str) -> Correction:
        """Add a revision, which is on the disk when this returns.

        Raises:
            ConflictError: `replaces` is not the photo's current revision.
        """
        saved = correction.model_copy(update={"revision": uuid.uuid4().hex})
        with self._opened(writing=True) as database:
            query = "SELECT revision FROM revisions WHERE photo = ? ORDER BY number DESC LIMIT 1"
            if (database.execute(query, (name,)).fetchone() or ("",))[0] != replaces:
                raise ConflictError(
                    f"{name} was changed in another tab, so this change was not saved."
                )
            now = datetime.now(UTC).isoformat()
            database.execute(
                "INSERT INTO revisions VALUES (NULL, ?, ?, ?, ?, ?)",
                (name, saved.revision, now, saved.model_dump_json(), saved.mask_png),
            )
            _set_scheme(database, _scheme(database).extended(saved.classes, saved.points))
        return saved

    def scheme(self) -> Scheme:
        """Give the names that were defined, or that a correction uses."""
        with self._opened() as database:
            return _scheme(database)

    def define(self, scheme: Scheme) -> None:
        """Replace the names, unless that drops one that is in use."""
        with self._opened(writing=True) as database:
            for name, fields in database.execute(f"SELECT photo, fields {_CURRENT}").fetchall():
                used = _correction(fields, None)
                lost = (used.classes.keys() - scheme.classes) | (used.points.keys() - scheme.points)
                if lost:
                    raise InputError(f"{min(lost)!r} is used in {name}, so it cannot be removed.")
            _set_scheme(database, scheme)

    @contextmanager
    def _opened(self, *, writing: bool = False) -> Iterator[sqlite3.Connection]:
        """Run one transaction. The rollback journal leaves one whole file, to copy or hash."""
        path = self._path if writing or self._path.exists() else ":memory:"
        try:
            with closing(sqlite3.connect(path, isolation_level=None, timeout=30)) as database:
                database.execute("BEGIN IMMEDIATE" if writing else "BEGIN")
                (version,) = database.execute("PRAGMA user_version").fetchone()
                if version > FORMAT_VERSION:
                    raise OutputError(f"{self._path}: a later Phenolens wrote this. Upgrade.")
                for statement in () if version else _SCHEMA:
                    database.execute(statement)
                yield database
                database.execute("COMMIT")
        except sqlite3.Error as error:
            raise OutputError(
                f"{self._path}: cannot use the corrections ({error}). Free some space and check "
                "permissions or, if the file is damaged, restore it from a backup."
            ) from error


def _correction(fields: str, mask_png: bytes | None) -> Correction:
    return Correction.model_validate_json(fields).model_copy(update={"mask_png": mask_png})


def _scheme(database: sqlite3.Connection) -> Scheme:
    found = database.execute("SELECT fields FROM schemes ORDER BY number DESC LIMIT 1").fetchone()
    return Scheme.model_validate_json(found[0]) if found else Scheme()


def _set_scheme(database: sqlite3.Connection, scheme: Scheme) -> None:
    if scheme != _scheme(database):
        database.execute("INSERT INTO schemes VALUES (NULL, ?)", (scheme.model_dump_json(),))
