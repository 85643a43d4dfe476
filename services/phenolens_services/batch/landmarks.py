"""`landmarks.csv` and `landmarks.tps`."""

import csv
from collections.abc import Iterable
from pathlib import PurePosixPath

import numpy as np

from phenolens.formats.cells import protect_path, protect_text
from phenolens.formats.tps import TpsRecord, flip_y, format_tps
from phenolens_services.batch.output import OutputFolder
from phenolens_services.batch.table import Row
from phenolens_services.io.atomic import replacing

_TABLE, _TPS = LANDMARK_FILES = ("landmarks.csv", "landmarks.tps")


def write_landmarks(folder: OutputFolder, rows: Iterable[Row]) -> None:
    """Write both files, in one pass over the rows."""
    with (
        replacing(folder.root / _TABLE) as table_draft,
        replacing(folder.root / _TPS) as tps_draft,
        table_draft.open("w", newline="", encoding="utf-8") as table,
        tps_draft.open("w", encoding="utf-8") as tps,
    ):
        writer = csv.writer(table)
        writer.writerow(("file", "point", "x", "y", "confidence"))
        for row in (row for row in rows if "landmarks" in row):
            for name, *numbers in row["landmarks"]:
                cells = (number and round(number, 3) for number in numbers)
                writer.writerow((protect_path(row["file"]), protect_text(name), *cells))
            tps.write(format_tps([_record(row)]))


def _record(row: Row) -> TpsRecord:
    points = np.array([(x, y) for _, x, y, _ in row["landmarks"]], float)
    return TpsRecord(
        points=flip_y(points, row["photo_height_px"]).round(3),
        image=row["file"],
        id=str(PurePosixPath(row["file"]).with_suffix("")),
        scale=1 / row["px_per_mm"] if row.get("px_per_mm") else None,
    )
