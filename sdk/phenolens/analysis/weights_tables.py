"""Reading a table of trials, and joining it to the tables of `saliency` and `camouflage`."""

import math
from collections import Counter
from collections.abc import Iterable, Sequence
from pathlib import Path, PurePosixPath
from typing import Any, NamedTuple

import pandas as pd

from phenolens.analysis.weights_trials import Design
from phenolens.errors import InputError
from phenolens.formats.cells import parse_number
from phenolens.formats.tables import Row, Table, read_table
from phenolens.saliency import FEATURES

STANDARD_METRICS = (
    *("target_salience", "gabrat", "sift_correspondences", "hough_edges", "pattern_difference"),
    *("colour_congestion", "luminance_congestion", "orientation_congestion"),
    *("feature_congestion", "subband_entropy"),
)
_ANSWERS = {"true": 1.0, "yes": 1.0, "false": 0.0, "no": 0.0}


class Experiment(NamedTuple):
    """The arguments of `compare_predictors`, as they were read."""

    trials: pd.DataFrame
    metrics: list[str]
    grid: pd.DataFrame | None
    notes: list[str]


def read_experiment(
    trials: Path,
    design: Design,
    *,
    scenes: Sequence[Path] = (),
    metrics: Sequence[str] = (),
    grid: Path | None = None,
) -> Experiment:
    """Read trials, and give each the metrics of the scene that its `file` names.

    `metrics` may be in the trials or in any table of `scenes`. By default they are those of
    `STANDARD_METRICS` that hold values. A scene's name may lack its folders and extension.

    Raises:
        InputError: A table cannot be read, lacks a column, or holds a wrong value.
    """
    table = read_table(trials)
    sources = [table, *map(read_table, scenes)]
    read_response = _survival if design.outcome == "survival" else _numbers
    columns: dict[str, Any] = {
        design.group: _texts(table, design.group),
        design.response: read_response(table, design.response),
        **{name: _covariate(table, name) for name in design.covariates},
    }
    notes: list[str] = []
    chosen = []
    for name in dict.fromkeys(metrics or STANDARD_METRICS):
        holders = [source for source in sources if source.find(name) is not None]
        if len(holders) > 1:
            raise InputError(f"{holders[0].name} and {holders[1].name} both have {name}. Keep one.")
        if not metrics and (name in columns or not holders):
            continue
        source = holders[0] if holders else sources[-1]
        values = pd.Series(_numbers(source, name), dtype=float)
        if source is not table:
            values = values.set_axis(_scene_names(source)).reindex(_match(table, source, notes))
        if metrics or values.notna().any():
            columns[name] = values.to_numpy()
            chosen.append(name)
    for source in sources[1:]:
        if source.find("status") is not None and (
            count := _texts(source, "status").count("flagged")
        ):
            notes.append(f"{source.name} flags {count} of its scenes: see their messages")
    weightings = None
    if grid:
        source = read_table(grid)
        cells = {name: _numbers(source, name) for name in (*FEATURES, "target_salience")}
        weightings = pd.DataFrame({"file": _texts(source, "file"), **cells})
        columns["file"] = _match(table, source, notes)
    return Experiment(pd.DataFrame(columns), chosen, weightings, list(dict.fromkeys(notes)))


def _numbers(table: Table, name: str) -> list[float]:
    column = table.require(name)
    return [table.number(row, column) for row in table.rows]


def _texts(table: Table, name: str) -> list[str | None]:
    column = table.require(name)
    return [None if row.cells[column] in ("", "NA") else row.cells[column] for row in table.rows]


def _survival(table: Table, name: str) -> list[float]:
    column = table.require(name)

    def answer(row: Row) -> float:
        word = row.cells[column].casefold()
        value = _ANSWERS[word] if word in _ANSWERS else table.number(row, column)
        if value not in (0, 1) and not math.isnan(value):
            raise table.fault(row, column, "give 1 for survived and 0 for taken.")
        return value

    return list(map(answer, table.rows))


def _covariate(table: Table, name: str) -> list[Any]:
    """Read a column as numbers if most of it is, so that a slip does not make it a factor."""
    texts, words = _texts(table, name), 0
    for text in filter(None, texts):
        try:
            parse_number(text)
        except ValueError:
            words += 1
    return texts if 2 * words > sum(map(bool, texts)) else _numbers(table, name)


def _scene_names(table: Table) -> list[str]:
    names = [name or "" for name in _texts(table, "file")]
    if repeated := [name for name, count in Counter(names).items() if count > 1]:
        raise InputError(f"{table.name}: {repeated[0]!r} has several rows. Give each scene one.")
    return names


def _match(trials: Table, scenes: Table, notes: list[str]) -> list[str | None]:
    """Give each trial's scene as the other table names it."""
    known = set(filter(None, _texts(scenes, "file")))
    by_form: dict[str, set[str]] = {}
    for scene in known:
        for form in _forms(scene):
            by_form.setdefault(form, set()).add(scene)
    column, names = trials.require("file"), _texts(trials, "file")
    matched = []
    for row, name in zip(trials.rows, names, strict=True):
        found = {name} if name in known else by_form.get(_plain(name or ""), set())
        if len(found) > 1:
            choices = " or ".join(sorted(map(str, found))[:2])
            raise trials.fault(row, column, f"{name} could be {choices}. Give its full name.")
        matched.append(next(iter(found), None))
    lost = list(dict.fromkeys(n for n, m in zip(names, matched, strict=True) if n and not m))
    if lost:
        fault = f"{scenes.name} has no scene called {', '.join(lost[:3])}" + "..." * (len(lost) > 3)
        if not any(matched):
            raise InputError(f"{trials.name}: {fault}. Name the scenes as that table does.")
        notes.append(fault)
    return matched


def _forms(scene: str) -> Iterable[str]:
    path = PurePosixPath(_plain(scene))
    return str(path), str(path.parent / path.stem), path.name, path.stem


def _plain(name: str) -> str:
    return name.replace("\\", "/").casefold()
