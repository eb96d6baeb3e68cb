"""The look that every report's plots share."""

import io
import warnings

from matplotlib import rc_context
from matplotlib.axes import Axes
from matplotlib.figure import Figure

MODEL, OBSERVED, GUIDE = "#0f766e", "#c2410c", "#94a3b8"


def new_axes(x_label: str, y_label: str) -> Axes:
    axes = Figure(figsize=(4.2, 4.0), layout="constrained").subplots()
    axes.set(xlabel=x_label, ylabel=y_label)
    axes.spines[["top", "right"]].set_visible(False)
    axes.grid(color="#e2e8f0", linewidth=0.6)
    axes.set_axisbelow(True)
    return axes


def unit_square(x_label: str, y_label: str, diagonal: str) -> Axes:
    axes = new_axes(x_label, y_label)
    axes.set(xlim=(0, 1), ylim=(0, 1))
    axes.plot([0, 1], [0, 1], "--", color=GUIDE, linewidth=1, label=diagonal)
    return axes


def as_svg(axes: Axes) -> bytes:
    if axes.get_legend_handles_labels()[0] and not axes.get_legend():
        axes.legend(frameon=False)
    picture = io.BytesIO()
    # With the salt, the same data gives the same file. Text stays text, so the browser can draw
    # scripts that Matplotlib's font lacks.
    with rc_context({"svg.hashsalt": "recall", "svg.fonttype": "none"}), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")
        axes.get_figure(root=True).savefig(picture, format="svg", metadata={"Date": None})  # type: ignore[union-attr]
    return picture.getvalue()
