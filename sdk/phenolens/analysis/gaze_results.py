"""The maps in a folder that `phenolens texture` or `phenolens saliency` wrote."""

import json
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path, PurePosixPath
from unicodedata import normalize

import numpy as np
import pandas as pd

from phenolens.analysis.gaze_maps import Floats, SceneMap
from phenolens.errors import InputError
from phenolens.formats.tables import Row, read_table, read_text

_TABLES = ("texture.csv", "saliency.csv")


class SavedMaps(Mapping[str, dict[str, SceneMap]]):
    """Each measured scene's maps, which are read only when asked for."""

    def __init__(self, path: Path, read_tiff: Callable[[Path], Floats]) -> None:
        """Open a folder, or its table, with a function such as `tifffile.imread`."""
        choices = [path / name for name in _TABLES] if path.is_dir() else [path]
        found = [table for table in choices if table.name in _TABLES and table.is_file()]
        if len(found) != 1:
            raise InputError(
                f"{path}: give one of {' or '.join(_TABLES)}, in the folder that its command wrote."
            )
        self._path, self._read_tiff, self._table = found[0], read_tiff, read_table(found[0])
        file, status = map(self._table.require, ("file", "status"))
        self._rows = {r.cells[file]: r for r in self._table.rows if r.cells[status] != "failed"}
        if outside := [name for name in self if ".." in Path(name).parts or Path(name).anchor]:
            raise InputError(f"{self._path}: {outside[0]} is outside it. Make the maps again.")

    def __len__(self) -> int:
        return len(self._rows)

    def __iter__(self) -> Iterator[str]:
        return iter(self._rows)

    def __contains__(self, file: object) -> bool:
        return file in self._rows

    def __getitem__(self, file: str) -> dict[str, SceneMap]:
        row, root = self._rows[file], self._path.parent
        many = root / self._path.stem / file
        folder = many if many.is_dir() else root
        try:
            if self._path.stem == "saliency":
                values = self._read_tiff(folder / "saliency.tif")
                return {"saliency": SceneMap.covering(values, self._photo_size(row))}
            excluded = self._read_tiff(folder / "excluded.tif") > 0
            place = self._pair(row, "first_centre_{}_px"), self._pair(row, "step_{}_px")
            names = ("distance", "control") if (folder / "control.tif").exists() else ("distance",)
            fields = {name: self._read_tiff(folder / f"{name}.tif") for name in names}
            return {n: SceneMap(np.where(excluded, np.nan, v), *place) for n, v in fields.items()}
        except (OSError, ValueError) as error:
            raise InputError(
                f"{folder}: cannot read the maps of {file} ({error}). Make them again."
            ) from error

    def rename(self, gaze: pd.DataFrame) -> pd.DataFrame:
        """Spell each `file` as here, where it differs only in case, folders or extension."""
        by_stem = defaultdict(list)
        for name in self:
            by_stem[_plain(name).stem].append(name)

        def spelling(file: str) -> str:
            path = _plain(file)
            alike = by_stem.get(path.name) or by_stem.get(path.stem, [])
            alike = [name for name in alike if _plain(name) == path] or alike
            if file in self or len(alike) != 1:
                return file
            ours, theirs = _plain(alike[0]).parent.parts[::-1], path.parent.parts[::-1]
            return alike[0] if all(a == b for a, b in zip(ours, theirs, strict=False)) else file

        names = {file: spelling(file) for file in gaze["file"].unique()}
        return gaze.assign(file=gaze["file"].map(names))

    def _pair(
        self, row: Row, column: str, names: tuple[str, str] = ("x", "y")
    ) -> tuple[float, float]:
        x, y = (self._table.number(row, self._table.require(column.format(n))) for n in names)
        return x, y

    def _photo_size(self, row: Row) -> tuple[float, float]:
        if self._table.find("photo_width_px") is not None:
            return self._pair(row, "photo_{}_px", ("width", "height"))
        settings = json.loads(read_text(self._path.with_suffix(".json")))["settings"]
        if any(settings[n] for n in ("resample_px_per_mm", "resample_px_per_degree", "standards")):
            raise InputError(
                f"{self._path}: its scenes may not be the size of their photos. Add the columns "
                "photo_width_px and photo_height_px."
            )
        return self._pair(row, "{}_px", ("width", "height"))


def _plain(file: str) -> PurePosixPath:
    return PurePosixPath(normalize("NFC", file).casefold())
