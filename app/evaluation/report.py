"""An evaluation as one page, with its plots."""

from collections.abc import Sequence

import numpy as np
import polars as pl
from sklearn.metrics import roc_curve

from app.evaluation.calibration import calibration_bins, grouped
from app.evaluation.pages import render_page
from app.evaluation.plotting import MODEL, OBSERVED, as_svg, new_axes, unit_square
from app.evaluation.prequential import EARLY_TITLES, Evaluation
from app.evaluation.ranking import RANKING_TITLES, Place
from app.evaluation.scores import SCORE_TITLES
from app.model.log import PASS_MARK

_FEWEST_IN_A_BIN = 10
_GAP_TICKS = {"1 s": 1 / 86400, "1 min": 1 / 1440, "1 h": 1 / 24, "1 d": 1, "1 mo": 30, "1 yr": 365}


def render_report(walk: Evaluation, subject: str, ranking: Sequence[Place] = ()) -> str:
    return render_page(
        "app.evaluation",
        "report.html",
        subject=subject,
        ranking=ranking,
        ranking_titles=RANKING_TITLES,
        scores=walk.scores(),
        score_titles=SCORE_TITLES,
        early=walk.early(),
        early_titles=EARLY_TITLES,
        calibration=walk.calibration(),
        calibration_chart=_calibration_chart(walk.reviews),
        roc_chart=_roc_chart(walk.reviews),
        forgetting_chart=_forgetting_chart(walk.reviews),
    )


def _calibration_chart(reviews: pl.DataFrame) -> bytes:
    bins = calibration_bins(reviews["recall"].to_numpy(), reviews["result"].to_numpy(), count=20)
    axes = unit_square("Predicted recall", "Observed recall", "perfect")
    axes.fill_between(
        bins.predicted, bins.low, bins.high, color=MODEL, alpha=0.2, lw=0, label="95% band"
    )
    axes.plot(bins.predicted, bins.observed, "o-", color=MODEL, markersize=3, label="model")
    return as_svg(axes)


def _roc_chart(reviews: pl.DataFrame) -> bytes | None:
    right = reviews["result"].to_numpy() >= PASS_MARK
    if right.all() or not right.any():
        return None
    false_rate, true_rate, _ = roc_curve(right, reviews["recall"].to_numpy().round(3))
    axes = unit_square("Wrong answers called right", "Right answers called right", "chance")
    axes.plot(false_rate, true_rate, color=MODEL, label="model")
    return as_svg(axes)


def _forgetting_chart(reviews: pl.DataFrame) -> bytes | None:
    repeats = reviews.drop_nulls("gap_days")
    half_decades = np.rint(2 * np.log10(np.maximum(repeats["gap_days"].to_numpy(), 1 / 86400)))
    recall, result = repeats["recall"].to_numpy(), repeats["result"].to_numpy()
    bins = grouped(half_decades.astype(np.int64), recall, result)
    shown = bins.reviews >= _FEWEST_IN_A_BIN
    if not shown.any():
        return None
    days = 10 ** (bins.keys[shown] / 2)
    axes = new_axes("Time since the memory's last event", "Recall")
    axes.set_xscale("log")
    axes.set_xticks(list(_GAP_TICKS.values()), list(_GAP_TICKS))
    axes.minorticks_off()
    axes.set(xlim=(days[0] / 3, days[-1] * 3), ylim=(0, 1.02))
    axes.vlines(days, bins.low[shown], bins.high[shown], color=OBSERVED, linewidth=1)
    axes.plot(days, bins.observed[shown], "o", color=OBSERVED, markersize=4, label="observed, 95%")
    axes.plot(days, bins.predicted[shown], ".-", color=MODEL, label="predicted")
    return as_svg(axes)
