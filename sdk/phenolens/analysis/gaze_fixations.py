"""Fixations, from an eye tracker's raw samples or from a table of them."""

import math
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from phenolens.errors import InputError
from phenolens.formats.tables import Table, read_table

TRIAL = ["file", "subject", "group", "trial"]
"""The columns that together name one viewing of one scene."""
MIN_DURATION_MS = 50.0
MAX_GAP_MS = 75.0

_TEXT = {
    "file": ("file", "image", "scene"),
    "subject": ("subject", "participant"),
    "group": ("group", "outcome"),
    "trial": ("trial",),
}
_DEFAULTS = {"subject": "1", "group": "all", "trial": "1"}
_NUMBERS = {"x": ("x", "x_px"), "y": ("y", "y_px")} | {
    name: (name,) for name in ("duration_ms", "time_ms", "trial_ms")
}


def read_gaze(path: Path | str) -> pd.DataFrame:
    """Read a table with `file`, `x` and `y`, and `duration_ms` (fixations) or `time_ms` (samples).

    It may also have `subject`, `group`, `trial` and `trial_ms`. Places are in the photo's pixels.

    Raises:
        InputError: A column is missing, or a cell is wrong.
    """
    table = read_table(Path(path))
    for names in (_TEXT["file"], _NUMBERS["x"], _NUMBERS["y"]):
        table.require(*names)
    if table.find("duration_ms", "time_ms") is None:
        raise InputError(
            f"{table.name}: there is no column duration_ms (for fixations) or time_ms (for raw "
            f"samples) among {', '.join(table.columns)}. Give one, in milliseconds."
        )
    if not table.rows:
        raise InputError(f"{table.name}: there is nothing under the header. Export it again.")
    columns: dict[str, list[Any]] = {}
    for name, spellings in _TEXT.items():
        if (place := table.find(*spellings)) is not None:
            columns[name] = _texts(table, place)
    for name, spellings in _NUMBERS.items():
        if (place := table.find(*spellings)) is not None:
            columns[name] = [table.number(row, place) for row in table.rows]
    columns["file"] = [file.replace("\\", "/") for file in columns["file"]]
    gaze = pd.DataFrame(columns, index=[row.number for row in table.rows])
    if "group" in gaze:  # typed by hand, so `Found` is `found`
        gaze["group"] = gaze.groupby(gaze["group"].str.casefold())["group"].transform("first")
    gaze.attrs["name"] = table.name
    return gaze


def find_fixations(
    gaze: pd.DataFrame,
    *,
    radius_px: float,
    min_duration_ms: float = MIN_DURATION_MS,
    skip_first: bool = False,
) -> pd.DataFrame:
    """Give the columns of `TRIAL`, then `x`, `y`, `duration_ms` and `trial_ms`, for each fixation.

    Args:
        gaze: With the columns of `read_gaze`. If it has durations, its rows are the fixations.
        radius_px: A sample joins a fixation if it is this near the mean of those before it.
        min_duration_ms: Shorter runs of samples are not fixations.
        skip_first: Leave out each trial's first, as when trials begin on a central spot.

    Raises:
        InputError: A value is missing or impossible, or there is no fixation.
    """
    name = gaze.attrs.get("name", "gaze")
    gaze = gaze.assign(**{key: value for key, value in _DEFAULTS.items() if key not in gaze})
    given = "duration_ms" in gaze
    _check(gaze, name, given=given)
    trials = []
    for key, rows in gaze.groupby(TRIAL, sort=False):
        rows = rows.sort_values("time_ms") if "time_ms" in rows else rows
        if given:
            found, length = rows[["x", "y", "duration_ms"]].to_numpy(), rows["duration_ms"].sum()
        else:
            samples = rows[["time_ms", "x", "y"]].to_numpy(float)
            times = samples[:, 0]
            interval = float(np.median(np.diff(times))) if len(times) > 1 else 0
            found = np.reshape(list(_clusters(samples, radius_px, interval)), (-1, 3))
            found, length = found[found[:, 2] >= min_duration_ms], np.ptp(times) + interval
        if "trial_ms" in rows:
            length = rows["trial_ms"].max()
            if rows["trial_ms"].nunique() > 1 or found[:, 2].sum() > 1.01 * length:
                raise InputError(
                    f"{name}, row {rows.index[0]}: a trial needs one trial_ms, which its fixations "
                    "fit in. Give repeated viewings a `trial` column."
                )
        trials += [(*key, *fixation, length) for fixation in found[int(skip_first) :]]
    if not trials:
        raise InputError(f"{name}: there is no fixation. Check that times are in milliseconds.")
    fixations = pd.DataFrame(trials, columns=[*TRIAL, "x", "y", "duration_ms", "trial_ms"])
    fixations.attrs["name"] = name
    return fixations


def _texts(table: Table, place: int) -> list[str]:
    for row in table.rows:
        if not row.cells[place]:
            raise table.fault(row, place, "it is empty. Fill it in.")
    return [row.cells[place] for row in table.rows]


def _check(gaze: pd.DataFrame, name: str, *, given: bool) -> None:
    needed = ["x", "y", "duration_ms"] if given else ["time_ms"]
    if missing := [column for column in ("file", "x", "y", *needed) if column not in gaze]:
        raise InputError(f"{name}: there is no column {missing[0]}. Add it.")
    faults = {f"{c} is missing. Fill it in": gaze[c].isna() for c in (*TRIAL, *needed)}
    for column in gaze.columns.intersection(["duration_ms", "trial_ms"]):
        faults[f"{column} must be above 0. Correct it"] = ~(gaze[column] > 0)
    if not given:
        repeat = "its time_ms has come before. Tell viewings apart with `subject` and `trial`"
        faults[repeat] = gaze.duplicated([*TRIAL, "time_ms"])
    for fault, rows in faults.items():
        if rows.any():
            raise InputError(f"{name}, row {rows.idxmax()}: {fault}.")


def _clusters(
    samples: NDArray[np.float64], radius: float, interval: float
) -> Iterator[tuple[float, float, float]]:
    """Split rows of time, x and y where the eye moves or is lost; give each run's x, y and time."""
    count, start, end, mean_x, mean_y = 0, 0.0, 0.0, 0.0, 0.0
    longest_gap = max(MAX_GAP_MS, 1.5 * interval)
    for time, x, y in samples[np.isfinite(samples).all(axis=1)].tolist():
        if count and (time - end > longest_gap or math.hypot(x - mean_x, y - mean_y) > radius):
            yield mean_x, mean_y, end - start + interval
            count = 0
        if not count:
            start, mean_x, mean_y = time, x, y
        count, end = count + 1, time
        mean_x, mean_y = mean_x + (x - mean_x) / count, mean_y + (y - mean_y) / count
    if count:
        yield mean_x, mean_y, end - start + interval
