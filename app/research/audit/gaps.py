"""Do gaps vary enough to measure forgetting? A scheduler that fixes them from history hides it."""

from functools import partial

import numpy as np
from sklearn.model_selection import KFold, cross_val_predict
from sklearn.tree import DecisionTreeRegressor

from app.evaluation.plotting import GUIDE, MODEL, as_svg, new_axes
from app.model.kernels.compiled import Floats
from app.model.log import MICROSECONDS_PER_DAY, Kind, Log
from app.research.audit.findings import Finding, Plot, cannot_tell
from app.research.models.interface import previous_rows

_NAME = "Gaps"
_FEWEST_GAPS = 100
_LEAST_FACTOR = 1.5  # between the quartiles of gaps that follow like histories
_SPACED_DAYS = 0.5
_MOST_GAPS = 100_000


def check_gaps(log: Log) -> Finding:
    events, previous = log.events, previous_rows(log)
    rows = np.flatnonzero((events.kind == Kind.REVIEW) & (previous >= 0))
    steps = np.diff(events.time_us)[np.diff(events.learner) == 0]
    if len(steps) < _FEWEST_GAPS:
        return cannot_tell(_NAME, f"There are fewer than {_FEWEST_GAPS} gaps between events.")
    if steps.min() == steps.max():
        verdict = "Events have no times, or evenly spaced ones, so forgetting cannot be measured."
        advice = "Record when each answer was given. Until then, do not rely on due times."
        return Finding(_NAME, True, verdict, advice, {"spaced_reviews": 0})

    days = np.where(previous >= 0, events.time_us - events.time_us[previous], 0)
    days = days / MICROSECONDS_PER_DAY
    spaced = rows[days[rows] >= _SPACED_DAYS]
    if len(spaced) < _FEWEST_GAPS:
        verdict = (
            f"Only {len(spaced)} reviews come half a day or more after their item was last met,"
            " too few to measure forgetting. The curve is mostly the shipped one."
        )
        advice = "Bring some items back after days and weeks before relying on due times."
        return Finding(_NAME, True, verdict, advice, {"spaced_reviews": len(spaced)})

    sample = spaced[:: len(spaced) // _MOST_GAPS + 1]
    unexplained = _unexplained(log, previous, days, sample)
    factor = float(np.exp(np.subtract(*np.quantile(unexplained, [0.75, 0.25]))))
    verdict = (
        f"After like histories, the middle half of {len(spaced):,} spaced gaps spans a factor of"
        f" {factor:.1f}. "
    )
    if is_faulty := factor < _LEAST_FACTOR:
        verdict += "The schedule all but fixes the gap, so what another gap would do is a guess."
    else:
        verdict += "That is enough to see forgetting."
    advice = "Move a few reviews much earlier or later at random, then fit again."
    caption = (
        "Gaps of half a day or more. What remains after the item's history is accounted for is"
        " the variety that measures forgetting."
    )
    figures = {"spaced_reviews": len(spaced), "gap_factor": factor}
    plot = Plot(caption, partial(_plot, np.log(days[sample]), unexplained))
    return Finding(_NAME, is_faulty, verdict, advice, figures, plot)


def _unexplained(log: Log, previous: np.ndarray, days: Floats, rows: np.ndarray) -> Floats:
    """Log gaps, less what a scheduler could have set from the last two answers and gaps."""
    events, last = log.events, previous[rows]
    earlier = np.where(previous[last] >= 0, previous[last], last)
    history = [
        column[at] for column in (days, events.result, events.grade) for at in (last, earlier)
    ]
    features, gaps = np.nan_to_num(np.column_stack(history), nan=-1), np.log(days[rows])
    tree = DecisionTreeRegressor(min_samples_leaf=20, random_state=0)
    return np.asarray(
        gaps - cross_val_predict(tree, features, gaps, cv=KFold(5, shuffle=True, random_state=0))
    )


def _plot(gaps: Floats, unexplained: Floats) -> bytes:
    axes, reach = new_axes("Gap, as a multiple of the usual one", "Reviews"), np.log(32)
    edges = np.linspace(-reach, reach, 32).tolist()
    axes.hist(gaps - np.median(gaps), edges, color=GUIDE, alpha=0.6, label="overall")
    axes.hist(unexplained, edges, histtype="step", color=MODEL, lw=2, label="after like histories")
    axes.set_xticks(np.log([1 / 16, 1 / 4, 1, 4, 16]), ["1/16", "1/4", "1", "4", "16"])
    axes.margins(y=0.25)
    return as_svg(axes)
