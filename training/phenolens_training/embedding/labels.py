"""The table that gives each photo its label and its specimen."""

from collections.abc import Sequence
from pathlib import Path

from phenolens.errors import InputError
from phenolens.formats.tables import read_table
from phenolens_services.batch.jobs import FILE_COLUMNS
from phenolens_services.io.labels import Labels, PhotoLabels
from phenolens_services.io.labels.matching import PhotoIndex
from phenolens_services.io.labels.notes import Notes

_BLANK = ("", "NA", "N/A", "#N/A")


def read_label_table(
    path: Path, photos: dict[str, Path], label_columns: Sequence[str], group_column: str | None
) -> Labels:
    """Give photos the attributes `label` and, if the table has them, `specimen`, `view`, `group`.

    Values that differ only in case or spacing are the same, and are spelt as they first were.
    """
    table, index = read_table(path), PhotoIndex(photos)
    file = table.require(*FILE_COLUMNS, "image_filename", "image_name", "path")
    places = {
        name: [place]
        for name in ("specimen", "view", "group")
        if (place := table.find(name)) is not None
    }
    places["label"] = [table.require(column) for column in label_columns]
    if group_column:
        places["specimen"] = [table.require(group_column)]

    spellings: dict[tuple[str, str], str] = {}
    facts: dict[str, dict[str, str]] = {}
    unmatched, notes = [], Notes()
    for row in table.rows:
        if not (photo := index.find(row.cells[file])):
            unmatched.append(row.cells[file] or f"row {row.number}")
            continue
        said = {
            name: spellings.setdefault((name, text.casefold()), text)
            for name, columns in places.items()
            if (text := _joined([row.cells[column] for column in columns]))
        }
        if "label" not in said:
            notes.add("Left out, for an empty label", photo)
        elif facts.setdefault(photo, said) != said:
            raise table.fault(row, file, "an earlier row describes this photo otherwise. Keep one.")
        elif group_column and "specimen" not in said:
            notes.add(f"With no {group_column}, each is its own specimen", photo)

    names = tuple(sorted({said["label"] for said in facts.values()}))
    if len(names) < 2:
        raise InputError(
            f"{path}: {len(facts)} of its rows name a photo, with {len(names)} different labels. "
            "An embedding needs two or more: check the photos' folder and --label-column."
        )
    return Labels(
        classes=names,
        photos={name: PhotoLabels((0, 0), attributes=facts[name]) for name in sorted(facts)},
        unmatched=tuple(unmatched),
        notes=notes.sentences(),
    )


def _joined(cells: list[str]) -> str:
    return " ".join(word for cell in cells if cell.upper() not in _BLANK for word in cell.split())
