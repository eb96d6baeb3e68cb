"""What lasts of a learner: values that follow the present ones, but only so far in a day.

Due times and reviews beyond the sitting rest on these, so no one sitting can move them far. They
bear only on curves, so a fit neither sees them nor can trade their steadiness away.
"""

import math

from app.model.curve import (
    decays,
    form_left,
    has_been_seen,
    practised,
    quiz_log_odds,
    sigmoid,
    unpractised,
    with_guessing,
)
from app.model.kernels.compiled import Record, inner
from app.model.log import MICROSECONDS_PER_DAY
from app.model.records import LASTING_TERMS, TERMS, Term

# Answers count as one day's until this long after the first of them.
DAY_US = MICROSECONDS_PER_DAY / 2
# However many answers a day has, their shares add up to about 1. This many make half of that.
HALF_DAY_ANSWERS = 30.0
# A repeat after this long counts as half an answer, so cramming earns next to nothing.
MASSED_DAYS = 30 / 1440
# The share of the way to the present values that a full day covers, once the learner is well known.
DAILY_RATE = 0.2
# Until about this many full days of reviews, the rate is far higher.
EARLY_DAYS = 2.2
# In log-odds. Beyond this, a sitting that is further from the usual moves the learner no further.
USUAL_LEAD = 0.3
# The next sitting undoes up to this share of an odd one, or it would last after all.
PULL_BACK, ODD_LEAD = 0.8, 0.6
# Both limits give way to a lead that goes on from day to day. The trend counts such days, and
# fades at this rate. By about this count it matters.
TREND_FADING, TREND_DAYS = 0.3, 1.8

# `unkept` is the log-odds that practice alone foretells their reviews better than first sights do.
# Up to the first, that could be luck. Each unit beyond it counts for one in log-odds.
UNKEPT_BY_LUCK, _MOST_UNKEPT = 2.5, 12.0
_SUREST = 5.0  # log-odds; bounds what one slip can count for

_LEAP, _LEAPS_TO_TRUST, _LEAPS_KEPT = 3.0, 50.0, 0.997


@inner
def follow(learner: Record, trace: Record) -> None:
    """After an answer has moved the weights."""
    lasting, repeat, lead = learner.lasting, has_been_seen(trace.memory), 0.0
    for term in range(TERMS):
        usual = lasting.weights[term] if term < LASTING_TERMS else 0.0
        lead += (learner.weights[term] - usual) * trace.terms[term]
    if learner.time_us - lasting.day_start_us >= DAY_US:
        lasting.day_start_us, lasting.day_answers = learner.time_us, 0.0
    count = trace.days**2 / (trace.days**2 + MASSED_DAYS**2) if repeat else 1.0
    share = count * HALF_DAY_ANSWERS / (HALF_DAY_ANSWERS + lasting.day_answers) ** 2
    lasting.day_answers += count
    if repeat:
        unusual = math.copysign(min(max(abs(lead) / USUAL_LEAD - 1, 0.0), 1.0), lead)
        lasting.review_days += share
        lasting.trend += share * (unusual - TREND_FADING * lasting.trend)

    evidence = 1 + (EARLY_DAYS / max(lasting.review_days, 0.1)) ** 4
    evidence += (lasting.trend / TREND_DAYS) ** 4
    rate = min(evidence * share * DAILY_RATE / math.sqrt(1 + (lead / USUAL_LEAD) ** 2), count)
    oddness = repeat * lead**4 / (ODD_LEAD**4 + lead**4)
    pull = PULL_BACK * oddness * (1 - form_left(trace.pause_days)) / evidence
    for term in range(LASTING_TERMS):
        lasting.weights[term] += rate * (learner.weights[term] - lasting.weights[term])
        if term >= Term.SEEN.value:
            learner.weights[term] += pull * (lasting.weights[term] - learner.weights[term])
    lasting.unkept += rate * (learner.unkept - lasting.unkept)
    learner.unkept += pull * (lasting.unkept - learner.unkept)


@inner
def given_way(learner: Record) -> float:
    """By how much practice may leave an item below what is known of it without any."""
    return float(max(min(learner.lasting.unkept, learner.unkept) - UNKEPT_BY_LUCK, 0.0))


@inner
def count_unkept(
    shared: Record, learner: Record, curve: Record, quiz: Record, trace: Record, result: float
) -> None:
    """Page's cumulative sum, over the reviews for which a first sight promised more."""
    promised = unpractised(curve, trace.days) + given_way(learner)
    earned, asked = (
        practised(curve.line, decays(shared, curve, trace.days)),
        quiz_log_odds(curve, quiz),
    )
    if promised > earned:
        excess = _log_chance(earned + asked, trace, result) - _log_chance(
            promised + asked, trace, result
        )
        learner.unkept = min(max(learner.unkept + excess, 0.0), _MOST_UNKEPT)


@inner
def _log_chance(log_odds: float, trace: Record, result: float) -> float:
    known = sigmoid(min(max(log_odds, -_SUREST), _SUREST))
    recall = with_guessing(known, trace.guessing_floor)
    return result * math.log(recall) + (1 - result) * math.log(1 - recall)


@inner
def count_leap(lasting: Record, trace: Record, result: float) -> None:
    """A leap is a review after far longer than its memory had outlasted before."""
    if trace.days >= _LEAP * max(trace.memory.curve.span_days, 1.0):
        lasting.leaps = _LEAPS_KEPT * lasting.leaps + 1
        lasting.leap_misses = _LEAPS_KEPT * lasting.leap_misses + 1 - result
        lasting.expected_leap_misses = _LEAPS_KEPT * lasting.expected_leap_misses + 1 - trace.recall


@inner
def trust_of(lasting: Record) -> float:
    """It grows with their leaps, and falls steeply if they miss more of them than was expected."""
    as_expected = min((1 + lasting.expected_leap_misses) / (1 + lasting.leap_misses), 1.0)
    return float(as_expected**4 * lasting.leaps**2 / (lasting.leaps**2 + _LEAPS_TO_TRUST**2))
