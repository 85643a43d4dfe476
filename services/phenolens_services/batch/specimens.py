"""The specimen table, and `means.csv`: means by species, sex and view."""

import logging
import statistics
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from phenolens.formats.tables import read_table
from phenolens_services.batch.jobs import FILE_COLUMNS
from phenolens_services.batch.table import Row
from phenolens_services.io.labels.matching import PhotoIndex
from phenolens_services.io.labels.notes import some_of

_log = logging.getLogger(__name__)

_GROUPS = ("species", "sex", "view")
_HEADINGS = {
    "specimen": ("specimen", "specimen_id", "catalogNumber"),
    "species": ("species", "scientific_name", "taxon"),
    "sex": ("sex",),
    "view": ("view",),
}


@dataclass(frozen=True)
class Specimens:
    """What the table says of each photo."""

    columns: list[str]
    facts: dict[str, dict[str, str]]

    @property
    def groups(self) -> list[str]:
        return [column for column in self.columns if column in _GROUPS]


def read_specimens(path: Path, photos: dict[str, Path]) -> Specimens:
    """Match a table's rows to photos. Values that differ only in case or spacing are the same."""
    table, index = read_table(path), PhotoIndex(photos)
    file = table.require(*FILE_COLUMNS)
    table.require(*_HEADINGS["species"])
    places = {
        column: place
        for column, headings in _HEADINGS.items()
        if (place := table.find(*headings)) is not None
    }
    spellings: dict[tuple[str, ...], str] = {}
    facts: dict[str, dict[str, str]] = {}
    for row in table.rows:
        if not (photo := index.find(row.cells[file])):
            continue
        said = {
            column: spellings.setdefault((column, *_words(row.cells[place])), row.cells[place])
            for column, place in places.items()
        }
        if facts.setdefault(photo, said) != said:
            raise table.fault(row, file, "an earlier row describes this photo otherwise. Keep one.")
    if absent := [name for name in photos if name not in facts]:
        _log.warning("%s: no row for %s, so they are in no mean", path, some_of(absent))
    return Specimens(list(places), facts)


def mean_rows(rows: Iterable[Row], groups: Sequence[str], columns: Sequence[str]) -> Iterator[Row]:
    """Average each specimen's photos, then the specimens of each group, as He et al. (2021) do."""
    members: defaultdict[tuple[str, ...], defaultdict[str, list[Row]]]
    members = defaultdict(lambda: defaultdict(list))
    for row in rows:
        values = {column: row[column] for column in columns if row.get(column) is not None}
        if row.get("species") and values:
            specimen = row.get("specimen") or row["file"]
            kept = values | {"status": row["status"]}
            members[tuple(row[group] for group in groups)][specimen].append(kept)
    for group, specimens in sorted(members.items()):
        photos = [photo for photos in specimens.values() for photo in photos]
        yield {
            **dict(zip(groups, group, strict=True)),
            "specimens": len(specimens),
            "photos": len(photos),
            "flagged": sum(photo["status"] == "flagged" for photo in photos),
            **_mean([_mean(photos, columns) for photos in specimens.values()], columns),
        }


def _mean(rows: list[Row], columns: Sequence[str]) -> Row:
    lists = {column: [row[column] for row in rows if column in row] for column in columns}
    return {column: statistics.fmean(values) for column, values in lists.items() if values}


def _words(cell: str) -> list[str]:
    return cell.casefold().replace("_", " ").split()
