"""Tests of mimicry and convergence, after Hoyal Cuthill et al. (2019), figures 3 and 4."""

from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass
from itertools import combinations

import numpy as np
import pandas as pd
from scipy import stats

from phenolens.analysis.columns import Columns, Frame, TableSource
from phenolens.analysis.space import PhenotypeSpace
from phenolens.errors import InputError, listing
from phenolens.formats.trees import name_key

KINDS = ("identity", "mimic", "other")
PERMUTATIONS = 9_999
Pair = tuple[str, str]


@dataclass(frozen=True, eq=False, kw_only=True)
class PairTest:
    """Distances within groups (identity), between mimics, and between other groups."""

    pairs: Frame
    """`group_1`, `group_2`, `kind` and `distance`."""
    summary: Frame
    """For each kind: `count`, `mean` and `median`."""
    kruskal_h: float
    kruskal_p: float
    mann_whitney_p: dict[str, float]
    """Two-sided and uncorrected, under names such as `mimic_other`."""
    permutation_p: float
    """One-sided, that mimics are this close by chance. It alone allows for shared groups."""
    notes: tuple[str, ...]


@dataclass(frozen=True, eq=False, kw_only=True)
class Convergence:
    """How far two mimics have each moved towards the other."""

    sides: Frame
    """For each mimic: its `relative`, the `mimic_distance` and `relative_distance` from the other
    mimic's mean, their difference (`convergence`), and the two-sided Mann-Whitney `p`."""
    squared_distances: Frame
    """Of every photo, indexed by its group, from the mean of each mimic."""

    @property
    def mutual(self) -> bool:
        """Whether both are nearer than their relatives are, at p < 0.05."""
        return bool(((self.sides["convergence"] > 0) & (self.sides["p"] < 0.05)).all())


def read_pairs(table: TableSource, groups: Collection[str]) -> list[Pair]:
    """Read a pair of groups from each row of a table's first two columns.

    A cell may leave out the start of a group's name if its heading supplies it: `cyrbia` under
    `Erato` is the group `erato cyrbia`.
    """
    columns = Columns.of(table)
    headings, known = columns.table.columns[:2], {name_key(group): group for group in groups}
    if len(headings) < 2:
        raise InputError(f"{columns.table.name}: it needs two columns of groups. Add one.")

    def find(heading: str, cell: str) -> str:
        return known.get(name_key(f"{heading} {cell}")) or known.get(name_key(cell), cell)

    rows = [row.cells[:2] for row in columns.rows]
    if all(name_key(heading) in known for heading in headings):  # there is no header
        rows.insert(0, headings)
    return [(find(headings[0], first), find(headings[1], second)) for first, second in rows]


def compare_pairs(
    distances: Frame,
    mimics: Iterable[Pair],
    *,
    within: Mapping[str, str] | None = None,
    seed: int = 0,
) -> PairTest:
    """Ask whether mimics are closer than other pairs of groups.

    Args:
        distances: Groups x groups, in phenotype or geography, with each group's own spread on
            the diagonal.
        mimics: Pairs of groups. One with a group that `distances` lacks is left out, with a note.
        within: Each group's species, say. Permutations then swap only groups of one species.
        seed: Of the permutations.
    """
    names, values = np.array(distances.index, object), distances.to_numpy(float)
    places = {name: place for place, name in enumerate(names)}
    kinds = np.where(np.eye(len(names), dtype=bool), 0, 2)
    absent = []
    for one, other in mimics:
        if one in places and other in places and one != other:
            kinds[places[one], places[other]] = kinds[places[other], places[one]] = 1
        else:
            absent.append(f"{one} and {other}")
    if 1 not in kinds or 2 not in kinds:
        raise InputError(
            f"Some pairs of groups must be mimics, and some not. The groups are {listing(names)}; "
            f"the pairs that match none are {listing(absent) or 'none'}."
        )
    first, second = np.triu_indices(len(names))
    found = {"group_1": names[first], "group_2": names[second]}
    found |= {"kind": np.array(KINDS)[kinds[first, second]], "distance": values[first, second]}
    pairs = pd.DataFrame(found).dropna().set_index("group_1")
    samples = dict(list(pairs.groupby("kind")["distance"]))

    shuffles = np.tile(np.arange(len(names)), (PERMUTATIONS, 1))
    strata = np.array([within[name] if within else "" for name in names])
    random = np.random.default_rng(seed)
    for stratum in np.unique(strata):
        shuffles[:, strata == stratum] = random.permuted(shuffles[:, strata == stratum], axis=1)
    left, right = np.nonzero(np.triu(kinds == 1))
    chance = np.array([values[order[left], order[right]].mean() for order in shuffles])
    as_close = (chance <= values[left, right].mean() * (1 + 1e-12)).sum()

    kruskal = stats.kruskal(*samples.values())
    return PairTest(
        pairs=pairs,
        summary=pairs.groupby("kind")["distance"].agg(["count", "mean", "median"]),
        kruskal_h=float(kruskal.statistic),
        kruskal_p=float(kruskal.pvalue),
        mann_whitney_p={
            f"{one}_{other}": float(stats.mannwhitneyu(samples[one], samples[other]).pvalue)
            for one, other in combinations(samples, 2)
        },
        permutation_p=float((as_close + 1) / (PERMUTATIONS + 1)),
        notes=(f"Left out pairs with an absent group: {listing(absent)}.",) if absent else (),
    )


def mutual_convergence(space: PhenotypeSpace, mimics: Pair, relatives: Pair) -> Convergence:
    """Ask whether each of two mimics is nearer to the other than its own relative is.

    Distances are squared, from each photo to the mean of the other mimic. `relatives` follow the
    order of `mimics`, and stand for their ancestors.
    """
    if len({*mimics, *relatives}) < 4:
        raise InputError("Name four different groups: two mimics, and a relative of each.")
    for group in relatives:
        space.members(group)
    squares = {
        mimic: ((space.vectors - space.members(mimic).mean(axis=0)) ** 2).sum(axis=1)
        for mimic in mimics
    }
    sides = []
    for mimic, relative, other in zip(mimics, relatives, mimics[::-1], strict=True):
        near, far = (squares[other][space.groups == group] for group in (mimic, relative))
        p = stats.mannwhitneyu(near, far).pvalue
        sides.append((relative, near.mean(), far.mean(), far.mean() - near.mean(), p))
    headings = ["relative", "mimic_distance", "relative_distance", "convergence", "p"]
    return Convergence(
        sides=pd.DataFrame(sides, pd.Index(mimics, name="mimic"), headings),
        squared_distances=pd.DataFrame(squares, pd.Index(space.groups, name="group")),
    )
