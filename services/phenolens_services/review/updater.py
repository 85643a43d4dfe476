"""Keeping results up with corrections, in the pauses between edits."""

import logging
import sqlite3
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from phenolens.errors import PhenolensError
from phenolens_services.batch.runner import Run
from phenolens_services.io.corrections import Correction

_log = logging.getLogger(__name__)

_PAUSE_S = 1.0
_REST = 10  # times as long as the tables took, before they are written again


class Updater:
    """Measures corrected photos again and rewrites the tables, on a thread of its own."""

    def __init__(self, run: Run) -> None:
        self._run = run
        self._revisions = run.folder.corrections.revisions()
        self._cards = {name: self._read_card(name) for name in run.jobs}
        self._behind: set[str] = set()
        self._measuring = threading.Lock()
        self._woken, self._closing = threading.Event(), threading.Event()
        self.fault = ""
        """Why the tables are behind, if they could not be written."""
        self._thread = threading.Thread(target=self._work)
        self._thread.start()

    def card(self, name: str) -> dict[str, Any]:
        """Give what the grid says of a photo."""
        return self._cards[name]

    def note(self, name: str, saved: Correction) -> None:
        """Take note of a new revision."""
        self._revisions[name] = saved.revision
        self._cards[name] = self._cards[name] | {"review": saved.review}
        self._behind.add(name)
        self._woken.set()

    def note_all(self) -> None:
        """Take note of a change of classes or points."""
        self._behind.update(self._revisions.keys() & self._cards.keys())
        self._woken.set()

    @contextmanager
    def settled(self, name: str) -> Iterator[str]:
        """Bring a photo's row and pictures up to date and keep them still. Yield its revision."""
        with self._measuring:
            self._behind.discard(name)
            revision = self._revisions.get(name, "")
            try:
                if self._run.refresh(name, revision):
                    self._woken.set()
            except BaseException:
                self._behind.add(name)
                raise
            if name not in self._behind:
                self._cards[name] = self._read_card(name)
            yield revision

    def overlay(self, name: str) -> bytes:
        """Give a photo's thumbnail, as of its latest correction."""
        with self.settled(name) if name in self._behind else self._measuring:
            return self._run.folder.overlay(name).read_bytes()

    def close(self) -> None:
        """Finish what is behind."""
        self._closing.set()
        self._thread.join()

    def _read_card(self, name: str) -> dict[str, Any]:
        row = self._run.judged(name)
        reasons = row["message"] if row["status"] == "failed" else row["doubt_reasons"]
        facts = {column: row.get(column, "") for column in ("file", "status", "review", "doubt")}
        return facts | {"reasons": reasons}

    def _work(self) -> None:
        stale, due = False, 0.0
        while True:
            closing = self._closing.wait(_PAUSE_S)
            if self._woken.is_set():
                self._woken.clear()
                stale = True
                if not closing:
                    continue
            if stale:
                try:
                    self._catch_up()
                    if closing or (time.monotonic() > due and not self._behind):
                        start = time.monotonic()
                        self._woken.clear()
                        self._run.publish()
                        due = time.monotonic() + _REST * (time.monotonic() - start)
                        stale, self.fault = bool(self._behind), ""
                except (PhenolensError, OSError, sqlite3.Error) as error:
                    self._report(error)
            if closing:
                return

    def _catch_up(self) -> None:
        for name in self._behind.copy():
            with self.settled(name):
                pass

    def _report(self, error: Exception) -> None:
        fault = f"Corrections are saved, but the tables could not be updated: {error}"
        if fault != self.fault:
            _log.error(fault)
        self.fault = fault
