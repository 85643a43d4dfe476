"""`embeddings.csv`."""

from collections.abc import Callable, Iterator

from phenolens_services.batch.output import EMBEDDINGS, OutputFolder
from phenolens_services.batch.table import Row, write_table


def write_embeddings(folder: OutputFolder, rows: Callable[[], Iterator[Row]]) -> None:
    """Write a row for each photo that has a phenotype."""
    columns = next(_cells(rows()), ("file", "label", "confidence"))
    write_table(folder.root / EMBEDDINGS, list(columns), _cells(rows()))


def _cells(rows: Iterator[Row]) -> Iterator[Row]:
    for row in rows:
        if found := row.get("phenotype"):
            cells = {"label": found["label"], "confidence": found["confidence"]}
            yield {"file": row["file"], **cells} | {
                f"z{i}": z for i, z in enumerate(found["vector"])
            }
