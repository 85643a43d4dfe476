"""The list of photos: its order, and the filters on it."""

from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import Any

from pydantic import BaseModel, Field

from phenolens.formats.tables import read_table
from phenolens_services.batch.jobs import FILE_COLUMNS
from phenolens_services.io.labels.matching import PhotoIndex

Card = dict[str, Any]
Facts = dict[str, dict[str, str]]
"""For each photo, its cells in a specimen table."""

_MOST_CHOICES = 300


class Selection(BaseModel):
    """Which photos to list."""

    show: str = ""
    """A status, a review, `unreviewed`, or empty for all."""
    search: str = ""
    column: list[str] = []
    value: list[str] = []
    offset: int = Field(default=0, ge=0)
    limit: int = Field(default=60, ge=1, le=500)
    around: str | None = None
    """Give only this photo's neighbours, whether or not it is itself selected."""


class Grid:
    """The photos, most doubtful first. The order holds while they are reviewed."""

    def __init__(self, names: Iterable[str], card: Callable[[str], Card], facts: Facts) -> None:
        self._card, self._facts = card, facts
        self._order = sorted(
            names, key=lambda n: (card(n)["status"] == "failed", -card(n)["doubt"])
        )
        self._texts = {n: " ".join([n, *facts.get(n, {}).values()]).casefold() for n in self._order}
        values: dict[str, set[str]] = {}
        for cells in facts.values():
            for column, value in cells.items():
                values.setdefault(column, set()).add(value)
        self._choices = {c: sorted(v) for c, v in values.items() if 1 < len(v) <= _MOST_CHOICES}

    def page(self, selection: Selection) -> dict[str, Any]:
        """Give some cards, and the counts and choices above them."""
        names = list(filter(self._test(selection), self._order))
        shown = names[selection.offset : selection.offset + selection.limit]
        return {
            "cards": [self._card(name) for name in shown],
            "selected": len(names),
            "total": len(self._order),
            "reviewed": sum(_is_reviewed(self._card(name)) for name in self._order),
            "choices": self._choices,
        }

    def neighbours(self, selection: Selection) -> dict[str, str | None]:
        """Give the selected photos that come before and after one, and can be opened."""
        test, at = self._test(selection), self._order.index(selection.around or "")
        sides = {"previous": reversed(self._order[:at]), "next": self._order[at + 1 :]}
        return {
            side: next((n for n in names if test(n) and self._card(n)["status"] != "failed"), None)
            for side, names in sides.items()
        }

    def _test(self, selection: Selection) -> Callable[[str], bool]:
        search = selection.search.strip().casefold()
        wanted = dict(zip(selection.column, selection.value, strict=False)).items()

        def passes(name: str) -> bool:
            card = self._card(name)
            states = "", card["status"], card["review"], "" if _is_reviewed(card) else "unreviewed"
            return (
                selection.show in states
                and search in self._texts[name]
                and wanted <= self._facts.get(name, {}).items()
            )

        return passes


def read_facts(path: Path, photos: Mapping[str, Path]) -> Facts:
    """Read every column of a table that has a row for each photo."""
    table, index = read_table(path), PhotoIndex(photos)
    file = table.require(*FILE_COLUMNS)
    return {
        photo: {name: row.cells[n] for n, name in enumerate(table.columns) if name and n != file}
        for row in table.rows
        if (photo := index.find(row.cells[file]))
    }


def _is_reviewed(card: Card) -> bool:
    return card["review"] not in ("", "outdated")
