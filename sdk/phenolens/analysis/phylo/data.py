"""From a table and a formula to the rows of a model."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np

from phenolens.analysis.columns import Columns, Floats, Texts
from phenolens.analysis.formula import Design, Formula, case_notes, complete_rows, read_variables
from phenolens.errors import InputError, listing
from phenolens.formats.trees import Tree, name_key

Family = Literal["gaussian", "binary"]
_TRUTHS = {"true": 1.0, "false": 0.0, "yes": 1.0, "no": 0.0, "t": 1.0, "f": 0.0, "": np.nan}


@dataclass(frozen=True, eq=False)
class ModelData:
    """The rows that are complete, and whose species is in every tree."""

    family: Family
    design: Design
    response: Floats
    species: list[str]
    """Of each row, in the form in which names are matched."""
    not_in_tree: tuple[str, ...]
    not_in_table: tuple[str, ...]
    notes: list[str]


def model_data(
    columns: Columns,
    formula: Formula,
    trees: Sequence[Tree],
    *,
    family: Family | None,
    species_column: str,
    log10: Collection[str],
    standardise: bool,
    where: Mapping[str, object] | None,
) -> ModelData:
    """Choose the rows, transform them, and say what was left out."""
    source, outcome = columns.table.name, formula.response
    if outcome is None or outcome in formula.predictors:
        raise InputError(f'{formula.text!r} needs a response of its own, as in "y ~ a + b".')
    columns = columns.take(np.flatnonzero(columns.matching(where)))
    names = columns.text(species_column)
    keys = {name: name_key(name) for name in dict.fromkeys(names) if name}
    shared = set.intersection(*({name_key(tip) for tip in tree.tips} for tree in trees))
    not_in_tree = tuple(name for name, key in keys.items() if key not in shared)
    named = set(keys.values())
    not_in_table = tuple(tip for tip in trees[0].tips if name_key(tip) not in named)
    if len(named & shared) < 3:
        raise InputError(
            f"{source}: fewer than three of its species ({listing(list(keys)[:3])}) are tips of "
            f"{trees[0].name} ({listing(trees[0].tips[:3])}) and any others. Spell them alike."
        )

    variables = read_variables(columns, formula.predictors)
    variables[outcome] = _response(columns, outcome)
    complete = complete_rows(variables, len(names)) & (names != "")
    used = complete & np.array([keys.get(name) in shared for name in names])
    notes = case_notes(variables)
    if not_in_tree:
        notes.append(
            f"Left out {len(not_in_tree)} species not in the tree: {listing(not_in_tree)}."
        )
    if not complete.all():
        numbers = [str(row.number) for row in columns.take(np.flatnonzero(~complete)).rows]
        notes.append(f"Left out {len(numbers)} rows with missing values: {listing(numbers)}.")
    species = [keys[name] for name in names[used]]
    if len(set(species)) < 3:
        raise InputError(f"{source}: fewer than three species have complete rows. Fill them in.")

    columns = columns.take(np.flatnonzero(used))
    variables = {name: values[used] for name, values in variables.items()}
    values = set(variables[outcome].tolist())
    if len(values) < 2:
        raise InputError(f"{source}: {outcome} is the same in every row. Choose another response.")
    family = family or ("binary" if values == {0, 1} else "gaussian")
    if family == "binary" and values != {0, 1}:
        raise InputError(f"{source}: {outcome} is not all 0 and 1. Recode it, or fit a gaussian.")
    _take_logs(variables, log10, columns)
    for name, column in variables.items():
        scalable = column.dtype != object and not (name == outcome and family == "binary")
        if standardise and scalable and np.ptp(column):
            variables[name] = (column - column.mean()) / column.std(ddof=1)
    design, response = formula.design(variables, len(species)), variables[outcome].astype(float)
    if family == "binary":
        _refuse_separation(design, response, source)
    elif response.var() < 0.01:
        notes.append(f"{outcome} varies so little that the priors weigh on it. Standardise it.")
    return ModelData(family, design, response, species, not_in_tree, not_in_table, notes)


def _response(columns: Columns, name: str) -> Floats:
    words = [cell.casefold() for cell in columns.text(name)]
    if set(words) <= set(_TRUTHS):
        return np.array([_TRUTHS[word] for word in words])
    return columns.numbers(name)


def _take_logs(
    variables: dict[str, Floats | Texts], names: Collection[str], columns: Columns
) -> None:
    table = columns.table
    numeric = {table.require(n): n for n, values in variables.items() if values.dtype != object}
    for place in dict.fromkeys(map(table.require, names)):
        if place not in numeric:
            raise InputError(
                f"{table.columns[place]} is not a number in the formula, so it takes no log."
            )
        values = variables[numeric[place]].astype(float)
        if (values <= 0).any():
            row = columns.rows[int((values <= 0).argmax())]
            raise table.fault(row, place, f"{row.cells[place]} has no log. Correct or empty it.")
        variables[numeric[place]] = np.log10(values)


def _refuse_separation(design: Design, response: Floats, source: str) -> None:
    """Look for effects that fit some rows perfectly and none worse: they grow without limit."""
    from scipy.optimize import linprog  # slow to import, and gaussian fits do without it

    signed = design.matrix / np.abs(design.matrix).max(axis=0) * (2 * response - 1)[:, None]
    signed = np.unique(signed, axis=0)
    best = linprog(-signed.sum(axis=0), -signed, np.zeros(len(signed)), bounds=(-1, 1))
    if best.success and -best.fun > 1e-4:
        culprits = [name for name, size in zip(design.effects, best.x, strict=True) if size]
        raise InputError(
            f"{source}: {listing(culprits)} can predict some responses perfectly, so the effects "
            "have no finite estimate. Drop a term, or merge its categories."
        )
