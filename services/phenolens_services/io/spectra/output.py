"""The tables that `phenolens spectra` writes."""

import csv
import os
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from pydantic import ValidationError

from phenolens.errors import OutputError
from phenolens.formats.cells import format_number, protect_path, protect_text
from phenolens.vision import SpectraColours, SpectrumColour, TetrahedralPoint, UvColouration
from phenolens_services.io.atomic import replacing, write_atomically

CATCHES = "catches.csv"
DISTANCES = "distances.csv"
RECORD = "spectra.json"


def check_folder(folder: Path, inputs: Iterable[Path]) -> None:
    """Refuse a folder where writing would replace an input, or a file that is someone else's."""
    taken = [p for name in (CATCHES, DISTANCES, RECORD) if os.path.lexists(p := folder / name)]
    for source in inputs:
        if any(path.exists() and path.samefile(source) for path in taken):
            raise OutputError(f"{source}: results would replace it. Choose another output folder.")
    if taken and not _is_record(folder / RECORD):
        raise OutputError(
            f"{folder}: it holds {taken[0].name}, which Phenolens did not write. "
            "Choose another output folder."
        )


def write_colours(colours: SpectraColours, folder: Path) -> dict[str, Path]:
    """Write the record and the tables to a folder that has been checked, and list them."""
    paths = {"catches": folder / CATCHES, "record": folder / RECORD}
    write_atomically(paths["record"], colours.model_dump_json())
    (folder / DISTANCES).unlink(missing_ok=True)
    _write(paths["catches"], _catch_rows(colours))
    if colours.chromatic_jnd is not None:
        paths["distances"] = folder / DISTANCES
        _write(paths["distances"], _distance_rows(colours))
    return paths


def _is_record(path: Path) -> bool:
    try:
        SpectraColours.model_validate_json(path.read_bytes())
    except (OSError, ValidationError):
        return False
    return True


def _write(path: Path, rows: Iterable[Sequence[object]]) -> None:
    with replacing(path) as draft, draft.open("w", newline="", encoding="utf-8") as file:
        csv.writer(file).writerows(rows)


def _catch_rows(colours: SpectraColours) -> Iterator[list[str]]:
    model = colours.visual_model
    channels = (*model.receptors, model.luminance)
    point = list(TetrahedralPoint.model_fields) if colours.volume is not None else []
    uv = list(UvColouration.model_fields) if model.sees_uv else []
    yield [
        *("spectrum", *model.receptors),
        *(f"catch_{name}" for name in channels),
        *(f"tetrahedral_{field}" for field in point),
        *uv,
        *(f"coverage_{name}" for name in channels),
        *("from_nm", "to_nm", "floored", "file"),
    ]
    for spectrum in colours.spectra:
        cells = map(_cell, _values(spectrum, point, uv))
        yield [protect_text(spectrum.name), *cells, protect_path(spectrum.file)]


def _values(spectrum: SpectrumColour, point: list[str], uv: list[str]) -> list[float | None]:
    return [
        *(*spectrum.relative, *spectrum.catches, spectrum.luminance),
        *(getattr(spectrum.tetrahedral, field) for field in point),
        *(getattr(spectrum.uv, field) if spectrum.uv else None for field in uv),
        *(*spectrum.coverage, *spectrum.range_nm, spectrum.floored),
    ]


def _cell(value: float | None) -> str:
    if isinstance(value, bool):
        return "TRUE" if value else "FALSE"
    return "" if value is None else format_number(value)


def _distance_rows(colours: SpectraColours) -> Iterator[tuple[str, ...]]:
    assert colours.chromatic_jnd is not None
    assert colours.luminance_jnd is not None
    yield "spectrum_1", "spectrum_2", "chromatic_jnd", "luminance_jnd"
    names = [protect_text(name) for name in colours.names]
    for rest, first in enumerate(names, 1):
        chromatic = colours.chromatic_jnd[rest - 1, rest:].tolist()
        luminance = colours.luminance_jnd[rest - 1, rest:].tolist()
        for second, ds, dl in zip(names[rest:], chromatic, luminance, strict=True):
            yield first, second, format_number(ds), format_number(dl)
