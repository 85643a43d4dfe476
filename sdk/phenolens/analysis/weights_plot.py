"""The search for feature weights as a picture, after Pike's figures 4 and 5."""

from itertools import combinations

import pandas as pd
from matplotlib.figure import Figure

from phenolens.analysis.weights import EQUALLY_GOOD
from phenolens.saliency import FEATURES


def plot_search(search: pd.DataFrame) -> Figure:
    """Show, for each pair of weights, the least ΔAIC over the third. Lighter fits better."""
    figure = Figure(figsize=(11, 3.8), layout="constrained")
    panels = figure.subplots(1, 3)
    worst = max(search["delta_aic"].max(), EQUALLY_GOOD)
    for panel, (across, up) in zip(panels, combinations(FEATURES, 2), strict=True):
        least = search.pivot_table("delta_aic", up, across, "min", dropna=False)
        shades = panel.pcolormesh(
            least.columns,
            least.index,
            least,
            shading="nearest",
            cmap="viridis_r",
            vmin=0,
            vmax=worst,
        )
        good = search[search["delta_aic"] < EQUALLY_GOOD]
        panel.plot(good[across], good[up], "k.", markersize=3, label=f"ΔAIC < {EQUALLY_GOOD}")
        panel.plot(*search.loc[0, [across, up]], "r*", markersize=13, label="best")
        panel.set(xlabel=f"{across} weight", ylabel=f"{up} weight", box_aspect=1)
    figure.colorbar(shades, ax=panels, label="ΔAIC")
    figure.legend(*panel.get_legend_handles_labels(), loc="outside lower center", ncols=2)
    return figure
