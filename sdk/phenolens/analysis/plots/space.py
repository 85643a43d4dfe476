"""Phenotype space, and distances in it."""

from collections.abc import Callable
from typing import TYPE_CHECKING

import numpy as np
from matplotlib.figure import Figure
from matplotlib.offsetbox import AnnotationBbox, OffsetImage
from numpy.typing import NDArray

from phenolens.analysis.columns import Frame
from phenolens.analysis.plots.common import (
    BLUE,
    MOST_LABELS,
    RED,
    new_figure,
    open_frame,
    plain,
    scatter_components,
)

if TYPE_CHECKING:
    from phenolens.analysis.mimicry import Convergence, PairTest
    from phenolens.analysis.space import PhenotypeSpace

_THUMBNAIL_POINTS = 48
_THUMBNAIL_GAP = 0.1
"""The least distance between two thumbnails, as a share of the scores' range."""


def plot_space(
    space: "PhenotypeSpace", thumbnail: Callable[[str], NDArray[np.uint8] | None] | None = None
) -> Figure:
    """Show the photos on their first two components.

    Args:
        space: What to show.
        thumbnail: Gives a photo's pixels from its name, or None. A second panel then shows as
            many photos as fit, starting with the most typical of each group.
    """
    figure = new_figure(17 if thumbnail else 10, 7.5)
    *gallery, points = figure.subplots(1, 2 if thumbnail else 1, squeeze=False)[0]
    components = space.components()
    scatter_components(points, components, space.groups)
    if thumbnail:
        scatter_components(gallery[0], components, None)
        gallery[0].collections[0].set_color("0.75")
        scores = components.scores.reindex(columns=["pc1", "pc2"], fill_value=0).to_numpy()
        gap, free = _THUMBNAIL_GAP * np.ptp(scores, axis=0).max(), np.ones(len(scores), bool)
        typical = set(space.typical().values())
        for place in np.argsort([name not in typical for name in space.names], kind="stable"):
            if free[place]:
                free &= np.abs(scores - scores[place]).max(axis=1) > gap
                if (pixels := thumbnail(space.names[place])) is not None:
                    image = OffsetImage(pixels, zoom=_THUMBNAIL_POINTS / max(pixels.shape[:2]))
                    gallery[0].add_artist(AnnotationBbox(image, scores[place], frameon=False))
    return figure


def plot_distances(distances: Frame) -> Figure:
    """Show distances between groups as a heat map, beside their average-linkage hierarchy."""
    from scipy.cluster import hierarchy

    labelled = len(distances) <= MOST_LABELS
    side = 4 + 0.13 * len(distances) if labelled else 10
    figure = new_figure(side + 2, side)
    branches, cells = figure.subplots(1, 2, width_ratios=(1, 5))
    values = distances.to_numpy()
    joins = hierarchy.linkage(values[np.triu_indices(len(values), 1)], "average")
    order = hierarchy.leaves_list(joins)
    if labelled:
        hierarchy.dendrogram(joins, ax=branches, orientation="left", link_color_func=lambda _: "k")
    branches.set_axis_off()
    shades = cells.imshow(values[np.ix_(order, order)], "viridis_r", origin="lower", aspect="auto")
    names = [plain(name) for name in distances.index[order]] if labelled else []
    cells.set_xticks(range(len(names)), names, rotation=90, fontsize=8)
    cells.set_yticks(range(len(names)), names, fontsize=8)
    cells.yaxis.tick_right()
    figure.colorbar(shades, label="mean distance", shrink=0.5)
    return figure


def plot_pairs(test: "PairTest", unit: str = "mean phenotypic distance") -> Figure:
    """Show the distances of each kind of pair, as the paper's figure 3 does."""
    figure = new_figure(5, 4.5)
    axes = open_frame(figure.subplots())
    samples = dict(list(test.pairs.groupby("kind")["distance"]))
    labels = [f"{kind}\nn = {len(each):,}" for kind, each in samples.items()]
    axes.boxplot(list(samples.values()), tick_labels=labels, widths=0.5, medianprops={"color": RED})
    axes.set(ylabel=unit, title=f"Mimics closer than by chance: p = {test.permutation_p:.2g}")
    axes.set_ylim(bottom=0)
    return figure


def plot_convergence(convergence: "Convergence") -> Figure:
    """Show photos by their distances from two mimics, with an arrow from each one's relative."""
    figure = new_figure(7.5, 5.5)
    axes = open_frame(figure.subplots())
    squares, handles, names = convergence.squared_distances, [], []
    axes.plot(*squares.to_numpy().T, ".", color="0.85", ms=3)
    for (mimic, relative), colour in zip(
        convergence.sides["relative"].items(), (BLUE, RED), strict=True
    ):
        for name, fill in ((mimic, colour), (relative, "none")):
            own = squares.loc[[name]].to_numpy()
            handles += axes.plot(*own.T, "o", color=colour, mfc=fill, ms=4, alpha=0.6)
            names.append(name)
        start, end = (tuple(squares.loc[[name]].mean()) for name in (relative, mimic))
        axes.annotate("", end, start, arrowprops={"arrowstyle": "-|>", "color": "k", "lw": 1.5})
    reach = 1.15 * np.quantile(squares.loc[names], 0.98)
    across, up = (f"squared distance from {plain(name)}" for name in squares.columns)
    axes.set(xlim=(0, reach), ylim=(0, reach), xlabel=across, ylabel=up, aspect="equal")
    figure.legend(handles, map(plain, names), loc="outside right upper", frameon=False)
    return figure
