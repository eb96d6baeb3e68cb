"""How far a new model moves intervals: those of real learners, and of reference histories.

An interval here is what practice alone earns. A policy's limits would hide part of a move, and what
is known without practice is shown by first sights, which any log has.
"""

from dataclasses import replace

import numpy as np

from app.events.event import DEFAULT_QUIZ_TYPE
from app.model.curve import IMPOSSIBLE
from app.model.histories import reviews_of
from app.model.items import ItemTable
from app.model.kernels.compiled import Floats
from app.model.log import Log
from app.model.model import Model
from app.model.predict import days_until, scheduled_curves
from app.model.quiz_tally import usual_quiz_types
from app.model.records import CURVE, Part
from app.model.replay import as_records, is_seen, replay

# Differences below a day, or beyond ten years, are not ones that a learner meets.
_SHORTEST_DAYS, _LONGEST_DAYS = 1.0, 3650.0
_RETRY_DAYS = 0.01
# A new learner's first card, answered on time: always passed, missed at first, and missed once.
_REFERENCE_ANSWERS = (1, 1, 1, 1, 1), (0, 1, 1, 1, 1), (1, 1, 0, 1, 1)


def interval_days(model: Model, log: Log, target: float) -> Floats:
    """Each memory's interval, for its learner's usual quiz type."""
    memories, days = replay(model, log).memories, np.full(len(log.memories.item), np.nan)
    names, usual = np.unique(usual_quiz_types(log, DEFAULT_QUIZ_TYPE), return_inverse=True)
    aimed_at = np.where(is_seen(memories), usual[log.memories.learner], -1)
    for position, name in enumerate(names.tolist()):
        rows = aimed_at == position
        days[rows] = _days(model, memories[rows], name, target)
    return days


def reference_days(
    model: Model, quiz_type: str, target: float, pace: Floats | None = None
) -> Floats:
    """The interval after each of `_REFERENCE_ANSWERS`.

    They come at those intervals, or with `pace` at the ones that another model gave.
    """
    model = replace(model, items=ItemTable.empty())
    answers = np.array(_REFERENCE_ANSWERS)
    card, (days, gaps) = np.indices(answers.shape)[0], np.zeros((2, *answers.shape))
    for n in range(answers.shape[1]):
        days[:, n] = (gaps if pace is None else pace)[:, :n].sum(axis=1)
        so_far = (table[:, : n + 1].ravel() for table in (card, card, days, answers))
        memories = replay(model, reviews_of(*so_far, quiz_type=quiz_type)).memories
        gaps[:, n] = np.where(answers[:, n], _days(model, memories, quiz_type, target), _RETRY_DAYS)
    return np.asarray(gaps)


def shift(before: Floats, after: Floats, reference: Floats) -> dict[str, float] | None:
    """New over old, from memories' intervals and the reference's ratios. None with no memory."""
    if not (seen := ~np.isnan(before)).any():
        return None
    before, after = before[seen], after[seen]
    low, median, high = np.quantile(after / before, [0.1, 0.5, 0.9]).tolist()
    return {
        "median_days": float(np.median(np.abs(after - before))),
        "ratio_p10": low,
        "ratio_median": median,
        "ratio_p90": high,
        "reference_ratio_min": float(reference.min()),
        "reference_ratio_max": float(reference.max()),
    }


def _days(model: Model, memories: Floats, quiz_type: str, target: float) -> Floats:
    curves = scheduled_curves(memories)
    line = as_records(curves, CURVE)["line"]
    line[:, Part.UNPRACTISED] = line[:, Part.LEAST] = IMPOSSIBLE
    days = days_until(model, curves, target, quiz_type)
    return np.clip(days, _SHORTEST_DAYS, _LONGEST_DAYS)
