"""DeepLabCut's CollectedData CSV, whose header takes three or four rows."""

from itertools import takewhile

from phenolens.errors import InputError
from phenolens.formats.tables import Table
from phenolens_services.io.labels.entries import Contents, Entry
from phenolens_services.io.labels.formats.plain_csv import read_point

_LEVELS = {"individuals", "bodyparts", "coords"}


def recognises(table: Table) -> bool:
    """Tell DeepLabCut's header from those of other tables."""
    return any(row.cells[0].casefold() == "bodyparts" for row in table.rows[:2])


def read(table: Table) -> Contents:
    """Read each frame's points. With several animals, a point is called `animal.part`."""
    header = list(takewhile(lambda row: row.cells[0].casefold() in _LEVELS, table.rows))
    levels = {row.cells[0].casefold(): row.cells for row in header}
    axes = [axis.casefold() for axis in levels["coords"]]
    names = levels["bodyparts"]
    animals = levels.get("individuals", ())
    if len(set(animals[1:]) - {"", "single"}) > 1:
        names = tuple(f"{animal}.{part}" for animal, part in zip(animals, names, strict=True))
    columns = [column for column, axis in enumerate(axes) if axis == "x"]
    if not columns or any(
        axes[x + 1 : x + 2] != ["y"] or names[x] != names[x + 1] for x in columns
    ):
        raise InputError("each body part needs an x column and then a y. Export the labels again.")
    return Contents(
        [
            Entry(
                "/".join(filter(None, row.cells[: columns[0]])),  # newer files split the path
                points=[read_point(table, row, names[x], x, x + 1) for x in columns],
            )
            for row in table.rows[len(header) :]
        ]
    )
