"""Pictures of the analyses. Each function gives a matplotlib figure, and needs no display."""

from phenolens.analysis.plots.phylo import plot_effects, plot_traces
from phenolens.analysis.plots.shape import plot_shape
from phenolens.analysis.plots.space import plot_convergence, plot_distances, plot_pairs, plot_space
from phenolens.analysis.plots.trees import plot_tree, plot_tree_distances

__all__ = [
    "plot_convergence",
    "plot_distances",
    "plot_effects",
    "plot_pairs",
    "plot_shape",
    "plot_space",
    "plot_traces",
    "plot_tree",
    "plot_tree_distances",
]
