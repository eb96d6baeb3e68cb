"""The forgetting curve: from a drawn curve to recall at any time. `draw.py` draws it."""

import math
from typing import NamedTuple

from app.model.kernels.compiled import Floats, Record, inner
from app.model.log import MICROSECONDS_PER_DAY
from app.model.records import Part

# A sitting lasts this long after the learner's latest answer. Form does not read that gap more
# finely, since in logs stamped at the answer it gives away a slow, and so probably wrong, answer.
SITTING_DAYS = 30 / 1440
FORM_HALF_LIFE_DAYS = 0.1
# Keeps recall strictly between 0 and 1.
LOG_ODDS_LIMIT = 30.0
IMPOSSIBLE = -1e6  # log-odds


@inner
def sigmoid(x: float) -> float:
    return 1 / (1 + math.exp(-x))


@inner
def has_been_seen(memory: Record) -> bool:
    return bool(memory.curve.stability_days > 0)


@inner
def days_since(record: Record, time_us: float) -> float:
    return float(max(time_us - record.time_us, 0.0) / MICROSECONDS_PER_DAY)


@inner
def slow_days(shared: Record, curve: Record) -> float:
    """When the slow decay sets in: soon for what was learnt in a day, late if over months."""
    kept_days = curve.stability_days + shared.slow_span * curve.span_days
    return float(math.exp(shared.log_slow_days) + kept_days)


class Decays(NamedTuple):
    """The ways in which time acts on a memory. All are 0 if it is unseen."""

    fast: float  # what is left of a trace that runs out within minutes
    same_day: float  # of one that runs out within hours
    fresh: float  # and of one that runs out at the stability
    early: float  # the rest are logs of time; this one stops growing where the next starts
    late: float
    slow: float
    far: float


@inner
def late_days(shared: Record, curve: Record) -> float:
    """Few reviews come later than this, so a learner's own rate of decay is not carried past it."""
    return float(curve.stability_days * math.exp(shared.log_late_stabilities))


@inner
def far_days(shared: Record, curve: Record) -> float:
    return float(math.exp(shared.log_far_days) + shared.far_span * curve.span_days)


@inner
def decays(shared: Record, curve: Record, days: float) -> Decays:
    if curve.stability_days == 0:
        return Decays(0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0)
    late = math.log(1 + days / late_days(shared, curve))
    return Decays(
        1 / (1 + days / math.exp(shared.log_fast_days)),
        1 / (1 + days / math.exp(shared.log_same_day_days)),
        1 / (1 + days / curve.stability_days),
        math.log(1 + days / curve.stability_days) - late,
        late,
        math.log(1 + days / slow_days(shared, curve)),
        math.log(1 + (days / far_days(shared, curve)) ** 2),
    )


@inner
def practised(line: Floats, decayed: Decays) -> float:
    traces = line[Part.FAST_TRACE] * decayed.fast + line[Part.DAY_TRACE] * decayed.same_day
    traces += line[Part.FRESH_TRACE] * decayed.fresh
    near = line[Part.DECAY] * decayed.early + line[Part.LATE_DECAY] * decayed.late
    far = line[Part.SLOW_DECAY] * decayed.slow + line[Part.FAR_DECAY] * decayed.far
    return float(line[Part.PRACTISED] + traces + near + far)


@inner
def strength_left(stabilities: float) -> float:
    """The share of a tag's strength that is left after so many of its stabilities."""
    return 1 / math.sqrt(1 + stabilities)


@inner
def unpractised(curve: Record, days: float) -> float:
    line, idle_days = curve.line, max(days - curve.tag_days, 0.0)
    trace = line[Part.TAG_TRACE] * strength_left(-line[Part.TAG_FADING] * idle_days)
    away = line[Part.AWAY] * math.log(1 + idle_days / max(line[Part.AWAY_DAYS], 1.0))
    return float(max(line[Part.UNPRACTISED] + trace + away, line[Part.LEAST]))


@inner
def quiz_log_odds(curve: Record, quiz: Record) -> float:
    part = Part.EASIER_QUIZ.value if quiz.offset > 0 else Part.HARDER_QUIZ.value
    return float(curve.line[part] * abs(quiz.offset))


@inner
def lasting_log_odds(shared: Record, curve: Record, days: float) -> float:
    """In the learner's usual form. Practice does not leave it below what no practice gives."""
    return max(practised(curve.line, decays(shared, curve, days)), unpractised(curve, days))


@inner
def form_left(pause_days: float) -> float:
    return 1 / (1 + pause_days / FORM_HALF_LIFE_DAYS)


@inner
def log_odds(shared: Record, curve: Record, days: float, quiz: Record) -> float:
    """The same with the latest sitting's form. It never rises.

    Good form wears off within hours. After a bad sitting, recall stays where the sitting left it
    until it would have fallen that far anyway.
    """
    line, end = curve.line, curve.sitting_days
    left = form_left(max(days - end, 0.0))
    first, form = unpractised(curve, days), line[Part.FIRST_SIGHT_FORM]
    if form >= 0 or days <= end:
        first += left * form
    else:
        first = min(first, unpractised(curve, end) + form)

    repeat, form = practised(line, decays(shared, curve, days)), line[Part.REPEAT_FORM]
    if form >= 0 or days <= max(end, SITTING_DAYS):
        repeat += min(left * form, form)
    else:
        repeat = min(repeat, practised(line, decays(shared, curve, max(end, SITTING_DAYS))) + form)
    return max(first, repeat) + quiz_log_odds(curve, quiz)


@inner
def chance_known(shared: Record, curve: Record, days: float, quiz: Record) -> float:
    return sigmoid(min(max(log_odds(shared, curve, days, quiz), -LOG_ODDS_LIMIT), LOG_ODDS_LIMIT))


@inner
def guessing_floor(quiz: Record, choices: int) -> float:
    return float(1 / choices if choices > 1 else quiz.guessing_floor)


@inner
def with_guessing(known: float, floor: float) -> float:
    return floor + (1 - floor) * known
