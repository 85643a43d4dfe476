"""A mixed model's effects, and its draws."""

from typing import TYPE_CHECKING

import numpy as np
from matplotlib.figure import Figure

from phenolens.analysis.plots.common import BLUE, new_figure, open_frame, plain

if TYPE_CHECKING:
    from phenolens.analysis.phylo import PhyloFit

_MOST_TRACES, _MOST_POINTS = 12, 4000


def plot_effects(fit: "PhyloFit") -> Figure:
    """Draw a forest plot. Effects with pMCMC under 0.05 are filled; an intercept is left out."""
    effects = fit.effects
    if len(effects) > 1:
        effects = effects.drop("(Intercept)", errors="ignore")
    figure = new_figure(7, 1.6 + 0.35 * len(effects))
    axes = open_frame(figure.subplots())
    rows = np.arange(len(effects))
    axes.axvline(0, color="0.6", lw=1, ls="--")
    axes.hlines(rows, effects["low"], effects["high"], BLUE)
    fills = [BLUE if p < 0.05 else "white" for p in effects["p_mcmc"]]
    axes.scatter(effects["mean"], rows, c=fills, edgecolors=BLUE, zorder=3)
    axes.set_yticks(rows, [plain(name) for name in effects.index])
    axes.set(ylim=(len(effects) - 0.5, -0.5), xlabel="posterior mean and 95% interval")
    axes.set_title(f"{plain(fit.formula)}    H² = {fit.h2:.2f}", fontsize=11)
    return figure


def plot_traces(fit: "PhyloFit") -> Figure:
    """Show the draws of h2 and the first effects in order, tree after tree, with histograms."""
    places = [*range(len(fit.effects))][: _MOST_TRACES - 1]
    places.insert(0, len(fit.effects) + fit.variances.index.get_loc("h2"))
    figure = new_figure(9, 0.5 + 1.3 * len(places))
    step = len(fit.draws) // _MOST_POINTS + 1
    panels = figure.subplots(len(places), 2, sharey="row", width_ratios=(5, 1))
    for place, (trace, spread) in zip(places, panels, strict=True):
        draws = fit.draws.iloc[:, place].to_numpy()
        trace.plot(range(0, len(draws), step), draws[::step], color=BLUE, lw=0.4)
        open_frame(trace).set_title(plain(fit.draws.columns[place]), loc="left", fontsize=9)
        spread.hist(draws, 40, orientation="horizontal", color=BLUE)
        spread.set_axis_off()
    return figure
