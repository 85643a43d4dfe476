"""Trees, and distances between them."""

from typing import TYPE_CHECKING, Any

import numpy as np
from matplotlib.figure import Figure

from phenolens.analysis.plots.common import MOST_LABELS, RED, new_figure, open_frame, plain

if TYPE_CHECKING:
    from phenolens.analysis.splits import TreeComparison
    from phenolens.formats.trees import Tree

_LEAST_SUPPORT_SHOWN = 0.5


def plot_tree(tree: "Tree") -> Figure:
    """Draw a tree with branch lengths from its last node, giving support of a half or more."""
    count, parents = len(tree.tips), tree.parents
    below = np.zeros(len(parents) + 1)
    below[:count] = 1
    for node, parent in enumerate(parents):
        below[parent] += below[node]
    starts, taken = np.zeros_like(below), np.zeros_like(below)
    for node in reversed(range(len(parents))):
        starts[node] = starts[parents[node]] + taken[parents[node]]
        taken[parents[node]] += below[node]
    x, y = tree.depths(), starts + below / 2

    labelled = count <= MOST_LABELS
    figure = new_figure(8, 1.5 + 0.19 * count if labelled else 12)
    axes = open_frame(figure.subplots())
    axes.hlines(y[:-1], x[parents], x[:-1], "k", lw=1)
    axes.vlines(x[parents], y[:-1], y[parents], "k", lw=1)
    style: dict[str, Any] = {"textcoords": "offset points", "fontsize": 8}
    for node, tip in enumerate(tree.tips if labelled else ()):
        axes.annotate(plain(tip), (x[node], y[node]), (3, 0), va="center", **style)
    if tree.support is not None and labelled:
        for node in (np.flatnonzero(tree.support[count:] >= _LEAST_SUPPORT_SHOWN) + count).tolist():
            share = f"{100 * tree.support[node]:.0f}"
            axes.annotate(share, (x[node], y[node]), (-2, 2), ha="right", color=RED, **style)
        axes.set_title("Unrooted, with percent support", fontsize=10)
    axes.set(yticks=[], xlabel="distance", ylim=(-0.5, count + 0.5))
    axes.spines["left"].set_visible(False)
    return figure


def plot_tree_distances(comparison: "TreeComparison") -> Figure:
    """Show how far each set's trees are from the reference trees."""
    figure = new_figure(5.5, 4.5)
    axes = open_frame(figure.subplots())
    labels = [f"{plain(name)}\nn = {len(each):,}" for name, each in comparison.distances.items()]
    axes.boxplot(
        list(comparison.distances.values()), tick_labels=labels, medianprops={"color": RED}
    )
    axes.set(ylabel="Robinson-Foulds distance from the reference")
    return figure
