"""What the pictures share."""

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from phenolens.analysis.columns import Texts
from phenolens.analysis.pca import Components

MOST_LABELS = 150
BLUE, RED = "#1f6fb4", "#d1342f"
_LONGEST_LABEL = 50
_MARKERS = "os^Dv"
_COLOURS = 10


def plain(text: object) -> str:
    """Keep a user's text short, and from being read as mathematics."""
    text = str(text)
    short = text if len(text) <= _LONGEST_LABEL else f"…{text[1 - _LONGEST_LABEL :]}"
    return short.replace("$", r"\$")


def new_figure(width: float, height: float) -> Figure:
    """Make a figure of this size in inches, outside pyplot."""
    return Figure((width, height), dpi=130, layout="constrained")


def open_frame(axes: Axes) -> Axes:
    """Take away the top and right of a panel's frame."""
    axes.spines[["top", "right"]].set_visible(False)
    return axes


def scatter_components(axes: Axes, components: Components, groups: Texts | None) -> None:
    """Draw the first two components, with a key to the groups if they can be told apart."""
    x, y = components.scores.reindex(columns=["pc1", "pc2"], fill_value=0).to_numpy().T
    size = np.clip(8000 / len(x), 4, 30)
    names = [] if groups is None else sorted(set(groups))
    if 0 < len(names) <= _COLOURS * len(_MARKERS):
        for number, name in enumerate(names):
            marker, colour = _MARKERS[number // _COLOURS], colormaps["tab10"](number % _COLOURS)
            axes.scatter(
                x[groups == name], y[groups == name], s=size, color=colour, marker=marker, lw=0
            )
        axes.legend(
            axes.collections,
            map(plain, names),
            loc="upper left",
            bbox_to_anchor=(1, 1),
            fontsize=9 if len(names) <= 20 else 7,
            markerscale=(30 / size) ** 0.5,
            frameon=False,
        )
    else:
        axes.scatter(x, y, s=size, color=BLUE, lw=0)
    first, second = np.append(components.variance_share, 0)[:2]
    open_frame(axes).set(xlabel=f"PC1 ({first:.0%})", ylabel=f"PC2 ({second:.0%})")
    axes.set_aspect("equal", "datalim")
