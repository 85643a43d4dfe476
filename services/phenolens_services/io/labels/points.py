"""From the points of entries to one array a photo, in the photo's frame."""

from collections import Counter
from collections.abc import Mapping, Sequence

import numpy as np

from phenolens.errors import InputError, LimitError
from phenolens.formats.tps import MISSING, flip_y
from phenolens_services.io.labels.entries import Entry
from phenolens_services.io.labels.model import LabelOptions, Points, Size
from phenolens_services.io.labels.notes import Notes, some_of

MAX_POINTS = 5000
_NEAR_ORIGIN = 0.05
"""The share of a photo's sides within which a whole specimen is unlikely to lie."""


def name_points(photos: Mapping[str, Sequence[Entry]]) -> tuple[str, ...]:
    """Give the points' names in the order of the first photo that has the most."""
    counts = {
        len(entry.points): photo
        for photo, entries in photos.items()
        for entry in entries
        if not all(point.name for point in entry.points)
    }
    if len(counts) > 1:
        raise InputError(
            "the points have no names and their number varies "
            f"({some_of(f'{count} in {photo}' for count, photo in counts.items())}). "
            "Give every photo the same points, with -1 -1 for an absent one."
        )
    orders = [[name for entry in entries for name in _names(entry)] for entries in photos.values()]
    for photo, order in zip(photos, orders, strict=True):
        if repeated := [name for name, count in Counter(order).items() if count > 1]:
            raise InputError(
                f"{photo} has the point {repeated[0]!r} more than once. Keep one specimen a photo "
                "and one place a point, or set kind to regions."
            )
    orders.sort(key=len, reverse=True)
    names = tuple(dict.fromkeys(name for order in orders for name in order))
    if len(names) > MAX_POINTS:
        raise LimitError(f"{len(names)} points is over the limit of {MAX_POINTS}. Use fewer.")
    return names


def place_points(
    photo: str,
    entries: Sequence[Entry],
    size: Size,
    names: Sequence[str],
    options: LabelOptions,
    notes: Notes,
) -> Points | None:
    """Give a photo's points in the order of `names`, or None if it has none."""
    written = {
        name: (point.x, point.y)
        for entry in entries
        for name, point in zip(_names(entry), entry.points, strict=True)
    }
    if not written:
        return None
    points = np.array([written.get(name, (np.nan, np.nan)) for name in names], np.float64)
    points[(points == MISSING).all(axis=1) | ~np.isfinite(points).all(axis=1)] = np.nan
    negative = (points < 0).any(axis=1)
    if options.negatives == "missing":
        points[negative] = np.nan
    elif options.negatives == "refuse" and negative.any():
        index = int(negative.argmax())
        raise InputError(
            f"point {names[index]!r} of {photo} is at {written[names[index]]}. Set negatives to "
            "missing if such points are absent, or to keep if they lie off the photo."
        )

    placed = points[~np.isnan(points[:, 0])]
    if not len(placed):
        notes.add("Every point is absent in", photo)
    elif len(placed) > 1 and (
        (np.abs(placed) <= np.multiply(size, _NEAR_ORIGIN)).all()
        or (placed == 0).all(axis=1).sum() > 1
    ):
        notes.add("Points crowd at the origin, as if not in pixels or not placed, in", photo)
    if ((placed < -0.5) | (placed > size)).any():
        notes.add("Points lie off the photo in", photo)
    return flip_y(points, size[1]) if any(e.y_up for e in entries if e.points) else points


def _names(entry: Entry) -> list[str]:
    return [point.name or str(number) for number, point in enumerate(entry.points, 1)]
