"""Figures of a gaze analysis."""

from collections.abc import Mapping

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from phenolens.analysis.gaze import MEASURES, SIGMA_DEGREES, Gaze
from phenolens.analysis.gaze_maps import SceneMap, dwell_map

_TITLES = {
    "share": "Share of fixations",
    "share_over_chance": "Share of fixations, less share of the map",
    "rho": "Share of trial time (rho)",
}


def plot_curves(gaze: Gaze) -> Figure:
    """Plot the share of fixations, and of time, under each threshold, with standard errors."""
    figure = Figure((10, 4.2), layout="constrained")
    for axes, measure in zip(figure.subplots(1, 2), ("share", "rho"), strict=True):
        for key, curve in gaze.curves.groupby(["map", "group"], sort=False):
            x, y, error = curve["threshold"], curve[measure], curve[f"{measure}_se"]
            colour = axes.plot(x, y, label=", ".join(map(str, key)))[0].get_color()
            axes.fill_between(x, y - error, y + error, color=colour, alpha=0.2, linewidth=0)
            if measure == "share":
                axes.plot(x, curve["chance"], "--", color=colour, linewidth=0.8)
        axes.axvline(gaze.cutoff, color="black", linestyle=":", label="cutoff")
        axes.set(xlabel="Threshold, from a map's least to its greatest", ylabel=_TITLES[measure])
    figure.axes[0].set_title("Dashed: the share of the map itself", fontsize="medium")
    _legend(figure.axes[1])
    return figure


def plot_bootstrap(gaze: Gaze) -> Figure:
    """Plot the resampled means at the cutoff."""
    figure = Figure((12, 3.8), layout="constrained")
    for axes, measure in zip(figure.subplots(1, len(MEASURES)), MEASURES, strict=True):
        bins = np.histogram_bin_edges(gaze.resampled[measure].dropna(), 60).tolist()
        for key, means in gaze.resampled.groupby(["map", "group"], sort=False):
            axes.hist(means[measure].dropna(), bins, alpha=0.55, label=", ".join(map(str, key)))
        axes.set(xlabel=_TITLES[measure], ylabel="Resamples")
    _legend(figure.axes[-1])
    return figure


def plot_correlations(gaze: Gaze) -> Figure:
    """Plot each scene's correlation of dwell with each map."""
    figure = Figure((6, 4), layout="constrained")
    axes = figure.subplots()
    for name, rows in gaze.correlations.groupby("map", sort=False):
        label = f"{name}: mean {rows['r'].mean():.3f}"
        axes.plot(range(1, len(rows) + 1), rows["r"].sort_values(), "o", label=label)
    axes.axhline(0, color="black", linewidth=0.8)
    axes.locator_params(axis="x", integer=True)
    axes.set(xlabel="Scenes, in order of r", ylabel="Correlation of dwell with the map")
    _legend(axes)
    return figure


def plot_dwell(
    fixations: pd.DataFrame, maps: Mapping[str, SceneMap], *, px_per_degree: float
) -> Figure:
    """Plot one scene's dwell map beside its other maps, each with the fixations."""
    dwell = dwell_map(fixations, next(iter(maps.values())), sigma_px=SIGMA_DEGREES * px_per_degree)
    panels = [("dwell", dwell), *maps.items()]
    figure = Figure((4.5 * len(panels), 3.6), layout="constrained")
    for axes, (name, scene) in zip(figure.subplots(1, len(panels)), panels, strict=True):
        (x, y), (half_x, half_y) = scene.centres, np.divide(scene.step_px, 2)
        extent = x[0] - half_x, x[-1] + half_x, y[-1] + half_y, y[0] - half_y
        figure.colorbar(axes.imshow(scene.values, "inferno", extent=extent), shrink=0.7)
        axes.autoscale(False)
        axes.scatter(fixations["x"], fixations["y"], 8, "cyan", edgecolors="black", linewidths=0.3)
        axes.set_title(name, parse_math=False)
    return figure


def _legend(axes: Axes) -> None:
    for text in axes.legend(fontsize="small").get_texts():
        text.set_parse_math(False)
