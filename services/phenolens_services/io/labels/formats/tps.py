"""TPS landmarks, whose y runs up from the bottom of each photo."""

from pathlib import Path, PurePosixPath

from phenolens.formats.tps import TpsRecord, flip_y, format_tps, parse_tps
from phenolens_services.io.atomic import write_atomically
from phenolens_services.io.labels.entries import Contents, Entry, Point
from phenolens_services.io.labels.model import Labels


def read(text: str, path: Path) -> Contents:
    """Read records, which name their photo by IMAGE or, lacking that, by ID."""
    return Contents(
        [
            Entry(
                record.image or record.id or f"record {number}",
                y_up=True,
                points=[Point("", x, y) for x, y in record.points.tolist()],
                scale=record.scale,
                attributes=({"ID": record.id} if record.id else {}) | record.extras,
                skipped=["curve"] if record.curves else [],
            )
            for number, record in enumerate(parse_tps(text, str(path)), 1)
        ]
    )


def write_tps(labels: Labels, path: Path) -> None:
    """Write the photos that have points. TPS keeps the points' order but not their names."""
    records = (
        TpsRecord(
            points=flip_y(photo.points, photo.size[1]),
            image=name,
            id=photo.attributes.get("ID") or str(PurePosixPath(name).with_suffix("")),
            scale=photo.scale,
        )
        for name, photo in labels.photos.items()
        if photo.points is not None
    )
    write_atomically(path, format_tps(records))
