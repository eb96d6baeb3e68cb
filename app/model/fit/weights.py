"""How much each review counts, so that no learner or side activity wins by sheer volume."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from app.model.histories import SPACED_DAYS, gap_days
from app.model.kernels.compiled import Floats
from app.model.log import MICROSECONDS_PER_DAY, Log

# One day's answers share that day's mood, so more than these tell little more.
_MOST_REVIEWS_A_DAY = 200
# A learner counts for at most this many times a busy one among the others.
_BUSY_QUANTILE, _TIMES_A_BUSY_LEARNER, _LOWEST_LEARNER_LIMIT = 0.75, 2.0, 100
# With fewer reviews, a visitor sets no limit on the only real learner.
_FEWEST_REVIEWS = 20
# Each other quiz type counts for at most this share of the one that schedules rest on. That is for
# the sake of those who never answer it, so it is divided by their share of the scheduled reviews.
_OTHER_TYPE_SHARE, _LOWEST_TYPE_LIMIT = 0.2, 300


class Weights(NamedTuple):
    by_row: Floats  # from 0 to 1, and 0 for all but reviews
    scheduled_quiz: int | None  # the type whose reviews span the most days; None with no review


def learner_weights(log: Log) -> Floats:
    """By row, with each learner's share bounded."""
    events = log.events
    weights: Floats = events.tested().astype(np.float64)
    if not len(log):
        return weights
    starts_day = np.diff(events.time_us // MICROSECONDS_PER_DAY, prepend=0) != 0
    starts_day |= np.diff(events.learner, prepend=0) != 0
    _limit(weights, np.cumsum(starts_day), _MOST_REVIEWS_A_DAY)

    totals = np.bincount(events.learner, weights)
    if len(others := np.sort(totals[totals >= _FEWEST_REVIEWS])[:-1]):
        busy = float(np.quantile(others, _BUSY_QUANTILE))
        _limit(weights, events.learner, max(_TIMES_A_BUSY_LEARNER * busy, _LOWEST_LEARNER_LIMIT))
    return weights


def fit_weights(log: Log) -> Weights:
    """All quiz types share one curve, which a popular game must not bend to its own shape."""
    weights, quiz, gaps = learner_weights(log), log.events.quiz, gap_days(log)
    if not weights.any():
        return Weights(weights, None)
    totals = np.bincount(quiz, weights)
    spans = np.bincount(quiz, np.where(gaps > SPACED_DAYS, gaps * weights, 0))
    if not spans.any():
        return Weights(weights, int(totals.argmax()))
    scheduled = int(spans.argmax())
    learner, own = log.events.learner, weights * (quiz == scheduled)
    stake = np.bincount(learner, own) / own.sum()
    pairs = np.unique((learner.astype(np.int64) * len(totals) + quiz)[weights > 0])
    shared = np.bincount(pairs % len(totals), stake[pairs // len(totals)], len(totals))
    limits = _OTHER_TYPE_SHARE * totals[scheduled] / np.maximum(1 - shared, 1e-6)
    limits = np.maximum(limits, _LOWEST_TYPE_LIMIT)
    _limit(weights, quiz, limits)
    return Weights(weights, scheduled)


def _limit(weights: Floats, group: NDArray[np.integer], most: float | Floats) -> None:
    weights *= (most / np.maximum(np.bincount(group, weights), most))[group]
