"""What a run has to do: one job for each photo, or each visible and UV pair."""

import logging
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

from phenolens.errors import InputError
from phenolens.formats.tables import read_table
from phenolens_services.io.labels.matching import PhotoIndex
from phenolens_services.io.labels.notes import some_of
from phenolens_services.io.photos.pairs import Pairing, PairNames, pair_by_name

_log = logging.getLogger(__name__)

FILE_COLUMNS = ("file", "visible", "file.vis", "vis", "photo", "image", "filename")
_UV_COLUMNS = ("uv", "uv_file", "file.uv")


@dataclass(frozen=True, slots=True)
class Job:
    """The files behind one row of the table."""

    files: dict[str, Path]
    """By name: the photo, then its UV partner if it has one."""
    lacks_uv: bool = False
    fault: str | None = None
    """Why it cannot be measured."""
    revision: str = ""
    """Of its correction, if it has one."""
    classes: tuple[str, ...] = ()
    """The run's classes, by which a corrected mask is numbered."""

    @property
    def name(self) -> str:
        return next(iter(self.files))

    def stamp(self) -> str:
        """Describe the files so that any write to them shows, without reading them."""
        try:
            states = {name: path.stat() for name, path in self.files.items()}
        except OSError:
            return ""
        return repr(
            [(n, s.st_size, s.st_mtime_ns, s.st_ctime_ns, s.st_ino) for n, s in states.items()]
        )


def plan_jobs(photos: dict[str, Path], pairs: PairNames | Path | None) -> list[Job]:
    """Give every photo a place in exactly one job, in sorted order."""
    if pairs is None:
        return [Job({name: path}) for name, path in photos.items()]
    pairing = _read_pairs(pairs, photos) if isinstance(pairs, Path) else pair_by_name(photos, pairs)
    jobs = [
        Job({name: photos[name]} | ({uv: photos[uv]} if uv else {}), lacks_uv=not uv)
        for name, uv in pairing.partners.items()
    ]
    jobs += [Job({name: photos[name]}, fault=fault) for name, fault in pairing.faults.items()]
    return sorted(jobs, key=lambda job: job.name)


def _read_pairs(path: Path, photos: dict[str, Path]) -> Pairing:
    table, index = read_table(path), PhotoIndex(photos)
    columns = table.require(*FILE_COLUMNS), table.require(*_UV_COLUMNS)
    listed = {tuple(row.cells[column] for column in columns) for row in table.rows}
    found = {cell: index.find(cell) for cells in listed for cell in cells if cell}
    if absent := sorted(cell for cell, photo in found.items() if not photo):
        _log.warning("%s: there is no photo for %s", path, some_of(absent))
    rows = {tuple(found.get(cell) for cell in cells) for cells in listed}
    uses = Counter(photo for row in rows for photo in row if photo)
    if repeated := sorted(photo for photo, count in uses.items() if count > 1):
        raise InputError(f"{path}: it lists {some_of(repeated)} more than once. Keep one of each.")
    pairing = Pairing({name: None for name in photos if name not in uses}, {})
    for row in rows:
        pairing.add(*([photo] if photo else [] for photo in row))
    return pairing
