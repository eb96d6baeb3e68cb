"""From events to one row for each learner, which is all that a comparison reads."""

import numpy as np
from numpy.typing import NDArray

from app.model.log import MICROSECONDS_PER_DAY, Events, Kind

TALLY = np.dtype(
    [
        ("arm", "i4"),
        ("weight", "f8"),  # one over the chance that they had of their arm
        ("items_seen", "f8"),  # that a probe could ask now
        ("probes", "f8"),
        ("passed", "f8"),  # the sum of the probes' results
        ("probes_after_study", "f8"),
        ("days_probed", "f8"),  # since their first probe
        ("minutes", "f8"),  # since they joined
        ("hours_ever", "f8"),
        ("first_day", "f8"),  # of their answers since they joined, in days since 1970; or NaN
        ("last_day", "f8"),
        ("active", "f8"),
    ]
)
Tallies = NDArray[np.void]

ACTIVE_DAYS = 7
_SITTING_US = MICROSECONDS_PER_DAY // 48


def tally(
    events: Events,
    seconds: NDArray[np.float64],
    is_new: NDArray[np.bool_],
    is_probe: NDArray[np.bool_],
    joined_us: NDArray[np.int64],
    now_us: int,
) -> Tallies:
    """From events by learner and time. `is_new` marks those received since their learner joined,
    and `is_probe` the probes among those.

    The caller fills in the arm, weight and items seen, and `mark_active` the rest.
    """
    learner, time_us, count = events.learner, events.time_us, len(joined_us)
    is_answer = (events.kind == Kind.REVIEW) | (events.kind == Kind.STUDY)

    def total(
        rows: NDArray[np.bool_], values: NDArray[np.floating] | None = None
    ) -> NDArray[np.number]:
        return np.bincount(learner[rows], None if values is None else values[rows], count)

    first_probe_us = np.full(count, now_us)
    np.minimum.at(first_probe_us, learner[is_probe], time_us[is_probe])
    # An old history that is imported later is no part of the experiment, unless it has probes.
    replayed = first_probe_us < joined_us
    start_us = np.where(replayed, first_probe_us - MICROSECONDS_PER_DAY, joined_us - _SITTING_US)
    rows = np.arange(len(learner))
    studied = np.maximum.accumulate(np.where(is_answer & ~is_probe, rows, -1))
    in_sitting = (learner[studied] == learner) & (time_us - time_us[studied] < _SITTING_US)

    tallies = np.zeros(count, TALLY)
    tallies["probes"], tallies["passed"] = total(is_probe), total(is_probe, events.result)
    tallies["probes_after_study"] = total(is_probe & in_sitting & (studied >= 0))
    tallies["days_probed"] = (now_us - first_probe_us) / MICROSECONDS_PER_DAY
    counts = is_answer & is_new & (time_us >= start_us[learner])
    tallies["minutes"] = total(counts, seconds) / 60
    tallies["hours_ever"] = total(is_answer, seconds) / 3600
    for name, pick in (("first_day", np.fmin), ("last_day", np.fmax)):
        tallies[name] = np.nan
        pick.at(tallies[name], learner[counts], time_us[counts] / MICROSECONDS_PER_DAY)
    return tallies


def mark_active(tallies: Tallies) -> None:
    """Who kept on to within a week of the end, which the learners of all arms show together.

    By the calendar, everyone would have left once a course is over, and the arms would look alike.
    """
    first, last = tallies["first_day"], tallies["last_day"]
    if not (came := np.isfinite(first)).any():
        return
    stay = (last - first)[came]
    # By days stayed, so that neither a crowd who try it once nor a few who carry on set the end.
    weights = stay + 0.01
    full_stay = np.quantile(stay, 0.5, weights=weights, method="inverted_cdf")
    latest = np.quantile(last[came], 0.9, weights=weights, method="inverted_cdf")
    days = np.minimum(full_stay, latest - first)  # a latecomer has not had time for a full stay
    # In a short course, a whole week's grace would hide everyone who left.
    tallies["active"] = last - first > days - np.clip(days / 4, 0.5, ACTIVE_DAYS)
