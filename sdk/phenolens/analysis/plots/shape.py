"""The morphospace, and what its axes do to a shape."""

from matplotlib.figure import Figure

from phenolens.analysis.plots.common import BLUE, RED, new_figure, open_frame, scatter_components
from phenolens.analysis.shape import ShapeAnalysis

_AXES_SHOWN = 3
_MOST_NUMBERED = 40


def plot_shape(analysis: ShapeAnalysis) -> Figure:
    """Show the specimens on two components, then aligned, then each component's two extremes."""
    figure = new_figure(12, 8.5)
    top, bottom = figure.subfigures(2, 1, height_ratios=(3, 2), squeeze=False).flat
    components, mean = analysis.components, analysis.aligned.mean(axis=0)
    scores, aligned = top.subplots(1, 2, width_ratios=(3, 2))
    scatter_components(scores, components, analysis.groups)
    aligned.plot(*analysis.aligned.reshape(-1, 2).T, ".", color="0.7", ms=2)
    aligned.plot(*mean.T, "k.")
    for number, point in enumerate(mean if len(mean) <= _MOST_NUMBERED else (), 1):
        aligned.annotate(str(number), point, (4, 4), textcoords="offset points", fontsize=8)
    open_frame(aligned).set(title="Aligned points, and their mean", aspect="equal")

    count = min(_AXES_SHOWN, len(components.axes))
    for number, panel in enumerate(bottom.subplots(1, count, squeeze=False)[0]):
        along = components.scores.iloc[:, number]
        for score, colour, end in ((along.min(), BLUE, "lowest"), (along.max(), RED, "highest")):
            shape = mean + score * components.axes[number].reshape(-1, 2)
            panel.plot(*zip(mean.T, shape.T, strict=True), color=colour, lw=1)
            panel.plot(*shape.T, "o", color=colour, ms=4, label=end)
        panel.plot(*mean.T, "k.", ms=4, label="mean")
        panel.set(title=f"PC{number + 1} ({components.variance_share[number]:.0%})", aspect="equal")
        panel.set_axis_off()
    bottom.legend(*panel.get_legend_handles_labels(), loc="lower center", ncols=3, frameon=False)
    return figure
