"""Formulas as R writes them. They name columns and nothing else, so none of one is ever run."""

import math
import re
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import patsy
from numpy.typing import NDArray

from phenolens.analysis.columns import Columns, Floats, Texts
from phenolens.errors import InputError, LimitError, listing

MAX_EFFECTS = 100
_MAX_ORDER = 4
_MAX_CHARACTERS = 1000
_NAME = re.compile(r"`([^`]+)`|(?<![\w.])([^\W\d][\w.]*)")
_OPERAND = r"\s*(?:v\d+|0|1)\s*"
_TERM = rf"{_OPERAND}(?:[*:]{_OPERAND})*"
_GRAMMAR = re.compile(rf"(?:\s*v\d+\s*)?~(?:\s*-)?{_TERM}(?:[+-]{_TERM})*")

Variables = Mapping[str, Floats | Texts]


@dataclass(frozen=True, eq=False)
class Design:
    """A model matrix of full rank."""

    matrix: Floats
    effects: tuple[str, ...]
    """The name of each column, as R gives it."""
    terms: dict[str, slice]
    """The columns of each term, in the order of fitting."""


@dataclass(frozen=True)
class Formula:
    """A response, if there is one, and terms: each the columns that interact in it."""

    text: str
    response: str | None
    terms: tuple[tuple[str, ...], ...]

    @classmethod
    def parse(cls, text: str) -> Self:
        """Read `y ~ a + b*c + d:e - 1`, with backticks around a name that has spaces."""
        if len(text) > _MAX_CHARACTERS:
            raise LimitError(f"The formula is over {_MAX_CHARACTERS} characters. Shorten it.")
        codes: dict[str, str] = {}
        coded = _NAME.sub(lambda n: codes.setdefault(n[1] or n[2], f"v{len(codes)}") + " ", text)
        coded = " ".join((coded if "~" in coded else f"~{coded}").split())
        if not _GRAMMAR.fullmatch(coded):
            raise InputError(
                f"Cannot read the formula {text!r}. Write column names joined by ~ + - * and :, "
                'as in "y ~ a + b*c", with `backticks` around a name that has spaces or signs. '
                "Functions and parentheses are not accepted."
            )
        if max(len(re.findall("[*:]", term)) for term in re.split("[+-]", coded)) >= _MAX_ORDER:
            raise LimitError(f"{text!r} has an interaction of over {_MAX_ORDER} columns. Drop it.")
        try:
            parsed = patsy.ModelDesc.from_formula(coded)
        except patsy.PatsyError as error:
            raise InputError(f"Cannot read the formula {text!r}: {error.message}.") from error
        names = {code: name for name, code in codes.items()}
        terms = (tuple(names[f.code] for f in term.factors) for term in parsed.rhs_termlist)
        response = names[parsed.lhs_termlist[0].factors[0].code] if parsed.lhs_termlist else None
        return cls(text, response, tuple(sorted(terms, key=len)))

    @property
    def predictors(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(name for term in self.terms for name in term))

    def design(self, variables: Variables, count: int) -> Design:
        """Build the matrix for `count` complete rows. A category's first level is its baseline."""
        levels = {
            name: sorted(set(variables[name]), key=lambda level: (level.casefold(), level))
            for name in self.predictors
            if variables[name].dtype == object
        }
        for name in self.predictors:
            if len(set(variables[name])) < 2:
                raise InputError(
                    f"{name} has one value in the rows used. Drop it from the formula."
                )
        widths = (math.prod(len(levels[n]) - 1 for n in term if n in levels) for term in self.terms)
        if sum(widths) > MAX_EFFECTS:
            raise LimitError(
                f"{self.text!r} has over {MAX_EFFECTS} effects. Drop terms, or merge categories."
            )
        if not self.terms:
            raise InputError(f"{self.text!r} has no terms. Write 1 for an intercept alone.")
        codes = {name: f"v{number}" for number, name in enumerate(self.predictors)}
        # patsy is given our codes and level numbers, never the user's text.
        data: dict[str, Any] = {codes[name]: variables[name] for name in codes}
        for name, known in levels.items():
            numbers = {level: number for number, level in enumerate(known)}
            data[codes[name]] = patsy.builtins.C([numbers[level] for level in variables[name]])
        terms = [patsy.Term([patsy.LookupFactor(codes[n]) for n in term]) for term in self.terms]
        if not codes:
            return Design(np.ones((count, 1)), ("(Intercept)",), {"(Intercept)": slice(0, 1)})
        built = patsy.dmatrix(patsy.ModelDesc([], terms), data)

        def spell(found: re.Match[str]) -> str:
            name = self.predictors[int(found[1])]
            return name + levels[name][int(found[2])] if found[2] else name

        matrix, effects, slices = [], list[str](), {}
        for names, term in zip(self.terms, terms, strict=True):
            columns = built.design_info.term_slices[term]
            matrix.append(np.asarray(built)[:, columns])
            start = len(effects)
            for effect in built.design_info.column_names[columns]:
                spelt = re.sub(r"v(\d+)(?:\[(?:T\.)?(\d+)\])?", spell, effect)
                effects.append(spelt if names else "(Intercept)")
            slices[":".join(names) or "(Intercept)"] = slice(start, len(effects))
        return self._checked(Design(np.hstack(matrix), tuple(effects), slices))

    def _checked(self, design: Design) -> Design:
        rows, columns = design.matrix.shape
        if rows <= columns:
            raise InputError(f"{rows} rows cannot fit the {columns} effects of {self.text!r}.")
        new = np.abs(np.linalg.qr(design.matrix).R.diagonal())
        if (aliased := new <= 1e-7 * np.linalg.norm(design.matrix, axis=0)).any():
            raise InputError(
                f"In {self.text!r}, {design.effects[aliased.argmax()]} follows from the effects "
                "before it, or has no rows. Drop its term."
            )
        return design


def read_variables(columns: Columns, names: Collection[str]) -> dict[str, Floats | Texts]:
    """Read each column as numbers or as categories."""
    return {n: columns.numbers(n) if columns.is_numeric(n) else columns.text(n) for n in names}


def complete_rows(variables: Variables, count: int) -> NDArray[np.bool_]:
    """Mark the rows, of `count`, in which no variable is missing."""
    complete = np.ones(count, bool)
    for values in variables.values():
        complete &= values != "" if values.dtype == object else ~np.isnan(values)
    return complete


def case_notes(variables: Variables) -> list[str]:
    """Point out categories that differ only in letter case, which may be slips."""
    notes = []
    for name, values in variables.items():
        levels = sorted(set(values)) if values.dtype == object else []
        folded = np.unique_all([level.casefold() for level in levels])
        twins = np.flatnonzero(folded.counts[folded.inverse_indices] > 1)
        if len(twins):
            notes.append(
                f"{name} has categories that differ only in case, and they were kept apart: "
                f"{listing(levels[place] for place in twins)}."
            )
    return notes
