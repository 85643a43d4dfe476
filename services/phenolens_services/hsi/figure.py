"""Pictures of what eyes make of cubes, after figures 4.5 to 4.7 of the thesis."""

import threading
from collections.abc import Mapping

import numpy as np
from matplotlib.axes import Axes
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from numpy.typing import NDArray

from phenolens.hsi import Contrast
from phenolens_services.hsi.comparison import Bits, eye_means
from phenolens_services.hsi.spectra import Mask
from phenolens_services.hsi.viewing import Masks, Seen
from phenolens_services.io.cubes import Values

_PANEL_INCHES = (4.0, 3.2)
_DPI = 110
_MOST_SHOWN_PX = 512
_SHOWN_QUANTILE = 0.99
_RED, _BLUE = "#e8272c", "#1f6fb4"
_DRAWING = threading.Lock()  # matplotlib is not safe in threads


def draw_figure(
    seen: Seen, masks: Masks, outlines: tuple[Mask, Mask] | None, *, step: int = 1
) -> NDArray[np.uint8]:
    """Draw a row for each eye, with the target outlined in white and its surround in red.

    Args:
        seen: What to show.
        masks: The pixels that were compared. With no target, only the maps are drawn.
        outlines: The target and its surround, with their bad pixels.
        step: How many of the file's pixels lie between two of the maps'.
    """
    rows, panels = len(seen.views), 1 if masks.target is None else 2
    with _DRAWING:
        size = (2 * panels * _PANEL_INCHES[0], rows * _PANEL_INCHES[1])
        figure = Figure(size, _DPI, layout="constrained")
        grid = figure.subplots(rows, 2 * panels, squeeze=False).reshape(rows, 2, panels)
        for row, view, *maps in zip(
            grid, seen.views, seen.chromatic_jnd, seen.luminance_jnd, strict=True
        ):
            contrasts = {"colour": view.colour, "luminance": view.luminance}
            for axes, jnd, (channel, contrast) in zip(row, maps, contrasts.items(), strict=True):
                signed = channel == "luminance"
                limits = _limits(jnd, masks, signed=signed)
                _map(axes[0], jnd, limits, outlines, step)
                axes[0].set_title(f"{view.eye}: {channel}", parse_math=False)
                if contrast and masks.target is not None:
                    samples = jnd[masks.target], jnd[masks.background]
                    _distributions(axes[1], *samples, limits, contrast)
                elif panels > 1:
                    axes[1].set_axis_off()
        return _pixels(figure)


def draw_comparison(channels: Mapping[str, Bits]) -> NDArray[np.uint8]:
    """Draw each eye's divergences, with their mean and its error, after figures 4.5 and 4.7."""
    with _DRAWING:
        size = (len(channels) * _PANEL_INCHES[0], _PANEL_INCHES[1])
        figure = Figure(size, _DPI, layout="constrained")
        panels = figure.subplots(1, len(channels), sharey=True, squeeze=False)[0]
        for axes, (channel, bits) in zip(panels, channels.items(), strict=True):
            for place, mean in enumerate(eye_means(bits)):
                spread = np.linspace(-0.15, 0.15, mean.cubes + 2)[1:-1]
                axes.scatter(place + spread, list(bits[mean.eye].values()), 12, _BLUE, alpha=0.5)
                axes.errorbar(place + 0.25, mean.mean_bits, mean.se_bits, fmt="ko", capsize=4)
            axes.set_xticks(range(len(bits)), list(bits), parse_math=False)
            axes.set(title=channel, xlim=(-0.5, len(bits) - 0.5))
            axes.spines[["top", "right"]].set_visible(False)
        panels[0].set(ylabel="KL divergence, bits", ylim=(0, None))
        return _pixels(figure)


def _pixels(figure: Figure) -> NDArray[np.uint8]:
    canvas = FigureCanvasAgg(figure)
    canvas.draw()  # type: ignore[no-untyped-call]
    return np.asarray(canvas.buffer_rgba())[..., :3].copy()  # type: ignore[no-untyped-call]


def _limits(jnd: Values, masks: Masks, *, signed: bool) -> tuple[float, float]:
    zones = (mask for mask in masks if mask is not None)
    high = max(1, *(float(np.quantile(np.abs(jnd[mask]), _SHOWN_QUANTILE)) for mask in zones))
    return -high * signed, high


def _map(
    axes: Axes,
    jnd: Values,
    limits: tuple[float, float],
    outlines: tuple[Mask, Mask] | None,
    step: int,
) -> None:
    thin = -(-max(jnd.shape) // _MOST_SHOWN_PX)
    shown = np.s_[::thin, ::thin]
    extent = (0, jnd.shape[1] * step, jnd.shape[0] * step, 0)
    colours = "cividis" if limits[0] else "viridis"
    # Colouring the values after they are resampled takes a fraction of the memory.
    image = axes.imshow(jnd[shown], colours, clim=limits, extent=extent, interpolation_stage="data")
    axes.figure.colorbar(image, ax=axes, label="JND", shrink=0.85)
    if outlines and min(jnd[shown].shape) > 1:
        target, surround = outlines
        for mask, colour in ((target | surround, _RED), (target, "white")):
            if np.ptp(inside := mask[shown].view(np.uint8)):
                axes.contour(inside, [0.5], colors=colour, extent=extent, origin="upper")


def _distributions(
    axes: Axes, target: Values, surround: Values, limits: tuple[float, float], contrast: Contrast
) -> None:
    edges = np.linspace(*limits, 61)
    for values, label, colour in ((surround, "surround", _RED), (target, "target", _BLUE)):
        shares = np.histogram(values, edges)[0] / len(values)
        axes.stairs(shares / np.diff(edges), edges, fill=True, alpha=0.5, color=colour, label=label)
    kl = contrast.kl
    axes.set_title(f"KL {kl.bits:.2f} bits ({kl.low_bits:.2f} to {kl.high_bits:.2f})")
    axes.set(xlabel="JND from the background", ylabel="density", xlim=limits)
    axes.spines[["top", "right"]].set_visible(False)
    axes.legend(frameon=False)
