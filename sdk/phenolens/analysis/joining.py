"""Building trees: by neighbour joining, and at random."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from phenolens.analysis.columns import Frame
from phenolens.analysis.distances import centroid_distances, mean_distances
from phenolens.analysis.space import PhenotypeSpace
from phenolens.errors import InputError
from phenolens.formats.trees import Tree


def neighbour_joining(distances: Frame) -> Tree:
    """Join named taxa x taxa into an unrooted tree (Saitou and Nei 1987).

    The diagonal is ignored. Negative branches are kept, as ape keeps them.
    """
    work, count = distances.to_numpy(float, copy=True), len(distances)
    np.fill_diagonal(work, 0)
    if count < 3 or work.shape != (count, count) or not np.allclose(work, work.T):
        raise InputError("A tree needs a full, symmetric matrix of three or more groups.")
    nodes = list(range(count))
    parents, lengths = np.zeros(2 * count - 3, np.intp), np.zeros(2 * count - 3)
    for new, left in enumerate(range(count, 3, -1), count):
        active = work[:left, :left]
        reach = active.sum(axis=1) / (left - 2)
        scores = active - reach
        np.fill_diagonal(scores, np.inf)
        row = int((scores.min(axis=1) - reach).argmin())
        one, other = sorted((row, int(scores[row].argmin())))
        gap, lean = active[one, other], reach[one] - reach[other]
        joined = [nodes[one], nodes[other]]
        parents[joined], lengths[joined] = new, ((gap + lean) / 2, (gap - lean) / 2)
        active[one] = active[:, one] = (active[one] + active[other] - gap) / 2
        active[other] = active[-1]
        active[:, other] = active[:, -1]
        nodes[one], nodes[other] = new, nodes[left - 1]
    parents[nodes[:3]] = len(parents)
    lengths[nodes[:3]] = work[:3, :3].sum(axis=1) - work[:3, :3].sum() / 4
    return Tree(tips=tuple(map(str, distances.index)), parents=parents, lengths=lengths)


def phenotype_tree(space: PhenotypeSpace, *, centroids: bool = False) -> Tree:
    """Join the groups by the mean distances between their photos, or those between their means."""
    measure = centroid_distances if centroids else mean_distances
    return neighbour_joining(measure(space.vectors, space.groups))


def replicate_trees(
    space: PhenotypeSpace, *, axes: int, count: int = 100, centroids: bool = False, seed: int = 0
) -> list[Tree]:
    """Build `count` trees, each from a sample of so many `axes`, drawn without replacement."""
    total, random = space.vectors.shape[1], np.random.default_rng(seed)
    if not 1 <= axes < total:
        raise InputError(f"Sample 1 to {total - 1} of the {total} axes, not {axes}.")
    samples = (space.vectors[:, random.choice(total, axes, replace=False)] for _ in range(count))
    return [phenotype_tree(replace(space, vectors=each), centroids=centroids) for each in samples]


def random_trees(tips: Sequence[str], count: int, *, seed: int = 0) -> list[Tree]:
    """Draw unrooted binary trees, all equally likely, by adding tips to random branches."""
    random, size = np.random.default_rng(seed), len(tips)
    trees = []
    for _ in range(count):
        above = dict.fromkeys(range(3), size)
        branches = [0, 1, 2]
        for tip, pick in enumerate(random.integers(2 * np.arange(3, size) - 3), 3):
            cut, joint = branches[pick], size + tip - 2
            above[joint], above[cut], above[tip] = above[cut], joint, joint
            branches += [tip, joint]
        trees.append(_in_order(tuple(tips), above))
    return trees


def _in_order(tips: tuple[str, ...], above: dict[int, int]) -> Tree:
    """Number the inner nodes, whose root comes straight after the tips, from the bottom up."""
    below: dict[int, list[int]] = {}
    for node, parent in above.items():
        below.setdefault(parent, []).append(node)
    inner = [len(tips)]
    for node in inner:
        inner += [child for child in below[node] if child in below]
    order = [*range(len(tips)), *reversed(inner)]
    parents = np.argsort(order)[[above[node] for node in order[:-1]]]
    return Tree(tips=tips, parents=parents, lengths=np.full(len(parents), np.nan))
