"""Comparing trees by their splits. Every tree is taken as unrooted."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from scipy import sparse

from phenolens.analysis.columns import Floats, Frame
from phenolens.analysis.joining import random_trees
from phenolens.errors import InputError, listing
from phenolens.formats.trees import Tree, name_key

RANDOM_TREES = 1000


@dataclass(frozen=True, eq=False)
class TreeComparison:
    """Robinson-Foulds distances from each set of trees to a reference set."""

    summary: Frame
    """For each set, and `random`: the `mean` distance, its `sd` among the set's trees, `normalised`
    to 0..1, `mann_whitney_p` against the random trees, and `random_p`, the share of those that are
    as near as the set's mean."""
    distances: dict[str, Floats]
    """Each tree's mean distance from the reference trees."""
    tips: tuple[str, ...]
    """Those that every tree has. The others were pruned."""


def shared_tips(trees: Sequence[Tree]) -> tuple[str, ...]:
    """Give the tips that every tree has, spelt as in the first."""
    keys = set.intersection(*({*map(name_key, tips)} for tips in {tree.tips for tree in trees}))
    tips = tuple(tip for tip in trees[0].tips if name_key(tip) in keys)
    if len(tips) < 4:
        raise InputError(
            f"{trees[-1].name} ({listing(trees[-1].tips[:3])}) and the other trees "
            f"({listing(trees[0].tips[:3])}) share under four tips. Spell the tips alike."
        )
    return tips


def robinson_foulds(
    first: Sequence[Tree], second: Sequence[Tree], *, normalised: bool = False
) -> Floats:
    """Count the splits found in just one of two trees, for first x second, on their shared tips.

    `normalised` divides by the two trees' total of splits, leaving out those of single tips.
    """
    return _distances(first, second, shared_tips([*first, *second]))[normalised]


def with_support(tree: Tree, replicates: Sequence[Tree]) -> Tree:
    """Give a tree the share of replicates that have each of its splits."""
    bits = _bits(tree.tips)
    if any({*map(name_key, each.tips)} != bits.keys() for each in replicates):
        raise InputError("The replicates must have the same tips as the tree that they support.")
    counts = Counter(split for each in replicates for split in set(_splits(each, bits)))
    shares = [counts[split] / len(replicates) if split else 1.0 for split in _splits(tree, bits)]
    return replace(tree, support=np.array(shares))


def split_support(trees: Sequence[Tree]) -> Frame:
    """List every split among trees, commonest first: `support`, and its smaller side's `tips`."""
    tips = shared_tips(trees)
    bits, rows = _bits(tips), []
    counts = Counter(split for tree in trees for split in set(_splits(tree, bits)) - {0})
    for split, count in counts.most_common():
        side = int(2 * split.bit_count() <= len(tips))
        members = tuple(tip for place, tip in enumerate(tips) if split >> place & 1 == side)
        rows.append((count / len(trees), members))
    return pd.DataFrame(rows, columns=["support", "tips"])


def compare_trees(
    sets: Mapping[str, Sequence[Tree]], reference: Sequence[Tree], *, seed: int = 0
) -> TreeComparison:
    """Ask whether sets of trees are nearer to reference trees, such as genes', than random ones."""
    from scipy.stats import mannwhitneyu  # slow to import

    tips = shared_tips([*(tree for trees in sets.values() for tree in trees), *reference])
    sets = {**sets, "random": random_trees(tips, RANDOM_TREES, seed=seed)}
    found = {name: _distances(trees, reference, tips) for name, trees in sets.items()}
    means = {name: counts.mean(axis=1) for name, (counts, _) in found.items()}
    rows = {
        name: {
            "trees": len(each),
            "mean": each.mean(),
            "sd": each.std(),
            "normalised": found[name][1].mean(),
            "mann_whitney_p": mannwhitneyu(each, means["random"]).pvalue,
            "random_p": ((means["random"] <= each.mean()).sum() + 1) / (RANDOM_TREES + 1),
        }
        for name, each in means.items()
    }
    summary = pd.DataFrame.from_dict(rows, orient="index").rename_axis("set")
    summary.loc["random", ["mann_whitney_p", "random_p"]] = np.nan
    return TreeComparison(summary, means, tips)


def _bits(tips: Sequence[str]) -> dict[str, int]:
    return {name_key(tip): 1 << place for place, tip in enumerate(tips)}


def _splits(tree: Tree, bits: dict[str, int]) -> list[int]:
    """Give each branch's split as the bits of the side without the first tip; 0 if trivial."""
    below = [bits.get(name_key(tip), 0) for tip in tree.tips]
    below += [0] * (len(tree.parents) + 1 - len(below))
    for node, parent in enumerate(tree.parents.tolist()):
        below[parent] |= below[node]
    sides = (side ^ below[-1] if side & 1 else side for side in below[:-1])
    return [side if 1 < side.bit_count() < len(bits) - 1 else 0 for side in sides]


def _distances(
    first: Sequence[Tree], second: Sequence[Tree], tips: Sequence[str]
) -> tuple[Floats, Floats]:
    bits, numbers, columns, starts = _bits(tips), dict[int, int](), list[int](), [0]
    for tree in (*first, *second):
        columns += [numbers.setdefault(s, len(numbers)) for s in set(_splits(tree, bits)) - {0}]
        starts.append(len(columns))
    has = sparse.csr_array(
        (np.ones(len(columns)), columns, starts), (len(starts) - 1, len(numbers))
    )
    sizes = np.diff(starts)
    totals = sizes[: len(first), None] + sizes[len(first) :]
    counts = totals - 2 * (has[: len(first)] @ has[len(first) :].T).toarray()
    return counts, counts / np.maximum(totals, 1)
