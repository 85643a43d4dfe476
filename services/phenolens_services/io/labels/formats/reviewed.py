"""What was accepted or corrected in `phenolens review`."""

import math
from collections.abc import Mapping
from pathlib import Path

from phenolens.errors import InputError
from phenolens_services.io.corrections import CORRECTIONS, Correction, Corrections, Scheme
from phenolens_services.io.hashing import hash_file
from phenolens_services.io.labels.entries import Contents, Entry
from phenolens_services.io.labels.matching import PhotoIndex
from phenolens_services.io.labels.model import LabelOptions
from phenolens_services.io.labels.notes import Notes
from phenolens_services.io.labels.regions import UNNAMED, Runs, run_lengths
from phenolens_services.io.masks import decode_mask
from phenolens_services.io.photos.folders import ORIGIN


def label_source(path: Path) -> Path:
    """Give the corrections of a folder of results, never its predictions; or else the path."""
    if (path / CORRECTIONS).exists():
        return path / CORRECTIONS
    if (path / ORIGIN).exists():
        raise InputError(f"{path}: nothing has been reviewed. Run `phenolens review` on it first.")
    return path


def read(path: Path, photos: Mapping[str, Path], options: LabelOptions) -> Contents:
    """Read the corrections that still describe these photos."""
    store, index, notes = Corrections(path), PhotoIndex(photos), Notes()
    scheme, entries = store.scheme(), []
    for name, correction in store.current():
        if correction.review not in ("accepted", "corrected"):
            continue
        if correction.orientation != options.orientation and correction.turn != 1:
            raise InputError(f"{name} was reviewed upright. Leave out the orientation option.")
        if correction.orientation == "stored" != options.orientation:
            raise InputError(f"{name} was reviewed as stored. Set orientation to stored.")
        if (photo := index.find(name)) and hash_file(photos[photo]) != correction.photo_sha256:
            notes.add("Left out, having changed since the review", name)
            continue
        entries.append(_entry(name, correction, scheme, notes))
    return Contents(entries, list(scheme.classes), list(notes.sentences()))


def _entry(name: str, correction: Correction, scheme: Scheme, notes: Notes) -> Entry:
    entry = Entry(name, size=correction.size)
    if correction.mask_png is not None:
        mask = decode_mask(correction.mask_png)
        # An empty mask is a label too: it says that there is no specimen.
        classes = correction.classes or {next(iter(scheme.classes), UNNAMED): 1}
        for label, value in classes.items():
            entry.regions.append(Runs(label, run_lengths(mask == value), correction.size))
    if correction.points.keys() >= set(scheme.points):
        for point in scheme.points:
            entry.add_point(point, *(correction.points[point] or (math.nan, math.nan)))
    elif correction.points:
        notes.add("Points were left out, since some are neither placed nor marked absent, in", name)
    return entry
