"""The confusion plot."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

from phenolens_services.io.atomic import replacing

_MOST_NAMED = 100
_LONGEST_NAME = 40


def write_confusion(path: Path, truth: Sequence[str], predicted: Sequence[str]) -> None:
    """Draw what each label's photos were called: counts, shaded by their share of the row."""
    names, numbers = np.unique([*truth, *predicted], return_inverse=True)
    counts = np.zeros((len(names), len(names)), int)
    np.add.at(counts, tuple(numbers.reshape(2, -1)), 1)
    shares = counts / np.maximum(counts.sum(axis=1, keepdims=True), 1)

    side = 4 + 0.19 * min(len(names), _MOST_NAMED)
    figure = Figure((side + 1, side), 110, layout="constrained")
    axes = figure.subplots()
    shading = axes.imshow(shares, cmap="Blues", vmin=0, vmax=1)
    figure.colorbar(shading, shrink=0.5, label="Share of the label's photos")
    title = f"{counts.trace()} of {len(truth)} held-out photos are right"
    axes.set(title=title, xlabel="Predicted", ylabel="Label")
    if len(names) <= _MOST_NAMED:
        places, short = range(len(names)), [name[:_LONGEST_NAME] for name in names]
        axes.set_xticks(places, short, rotation=90, fontsize=8, parse_math=False)
        axes.set_yticks(places, short, fontsize=8, parse_math=False)
        for row, column in np.argwhere(counts):
            colour = "white" if shares[row, column] > 0.5 else "black"
            axes.text(column, row, counts[row, column], c=colour, size=7, ha="center", va="center")
    with replacing(path) as draft:
        figure.savefig(draft, format="png")
