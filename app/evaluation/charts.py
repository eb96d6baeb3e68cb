"""The evaluation report's plots, as SVG."""

import io

import numpy as np
import polars as pl
from matplotlib import rc_context
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from sklearn.metrics import roc_curve

from app.evaluation.calibration import calibration_bins, grouped

_MODEL, _OBSERVED, _GUIDE = "#0f766e", "#c2410c", "#94a3b8"
_FEWEST_IN_A_BIN = 10
_GAP_TICKS = {"1 s": 1 / 86400, "1 min": 1 / 1440, "1 h": 1 / 24, "1 d": 1, "1 mo": 30, "1 yr": 365}


def _axes(x_label: str, y_label: str) -> Axes:
    axes = Figure(figsize=(4.2, 4.0), layout="constrained").subplots()
    axes.set(xlabel=x_label, ylabel=y_label)
    axes.spines[["top", "right"]].set_visible(False)
    axes.grid(color="#e2e8f0", linewidth=0.6)
    axes.set_axisbelow(True)
    return axes


def _unit_square(x_label: str, y_label: str, diagonal: str) -> Axes:
    axes = _axes(x_label, y_label)
    axes.set(xlim=(0, 1), ylim=(0, 1))
    axes.plot([0, 1], [0, 1], "--", color=_GUIDE, linewidth=1, label=diagonal)
    return axes


def _svg(axes: Axes) -> bytes:
    axes.legend(frameon=False)
    picture = io.BytesIO()
    with rc_context({"svg.hashsalt": "recall"}):  # the same data gives the same file
        axes.get_figure(root=True).savefig(picture, format="svg", metadata={"Date": None})  # type: ignore[union-attr]
    return picture.getvalue()


def calibration_chart(reviews: pl.DataFrame) -> bytes:
    bins = calibration_bins(reviews["recall"].to_numpy(), reviews["result"].to_numpy(), count=20)
    axes = _unit_square("Predicted recall", "Observed recall", "perfect")
    axes.fill_between(
        bins.predicted, bins.low, bins.high, color=_MODEL, alpha=0.2, lw=0, label="95% band"
    )
    axes.plot(bins.predicted, bins.observed, "o-", color=_MODEL, markersize=3, label="model")
    return _svg(axes)


def roc_chart(reviews: pl.DataFrame) -> bytes | None:
    right = reviews["result"].to_numpy() > 0.5
    if right.all() or not right.any():
        return None
    false_rate, true_rate, _ = roc_curve(right, reviews["recall"].to_numpy().round(3))
    axes = _unit_square("Wrong answers called right", "Right answers called right", "chance")
    axes.plot(false_rate, true_rate, color=_MODEL, label="model")
    return _svg(axes)


def forgetting_chart(reviews: pl.DataFrame) -> bytes | None:
    repeats = reviews.drop_nulls("gap_days")
    half_decades = np.rint(2 * np.log10(np.maximum(repeats["gap_days"].to_numpy(), 1 / 86400)))
    recall, result = repeats["recall"].to_numpy(), repeats["result"].to_numpy()
    bins = grouped(half_decades.astype(np.int64), recall, result)
    shown = bins.reviews >= _FEWEST_IN_A_BIN
    if not shown.any():
        return None
    days = 10 ** (bins.keys[shown] / 2)
    axes = _axes("Time since the memory's last event", "Recall")
    axes.set_xscale("log")
    axes.set_xticks(list(_GAP_TICKS.values()), list(_GAP_TICKS))
    axes.minorticks_off()
    axes.set(xlim=(days[0] / 3, days[-1] * 3), ylim=(0, 1.02))
    axes.vlines(days, bins.low[shown], bins.high[shown], color=_OBSERVED, linewidth=1)
    axes.plot(days, bins.observed[shown], "o", color=_OBSERVED, markersize=4, label="observed, 95%")
    axes.plot(days, bins.predicted[shown], ".-", color=_MODEL, label="predicted")
    return _svg(axes)
