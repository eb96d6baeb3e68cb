"""The forgetting curve: from a drawn curve to recall at any time. `draw.py` draws it."""

import math
from typing import NamedTuple

from app.model.kernels.compiled import Floats, Record, inner
from app.model.log import MICROSECONDS_PER_DAY
from app.model.records import LASTING, RECENT, Part

# A sitting lasts this long after the learner's latest answer. Nothing reads that gap more finely,
# since in logs stamped at the answer it gives away a slow, and so probably wrong, answer.
SITTING_DAYS = 30 / 1440
RECENT_HALF_LIFE_DAYS = 0.1
# What a learner knows without practice fades too, while they are away from the subject.
UNPRACTISED_DECAY, UNPRACTISED_DAYS = 1.5, 180.0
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
def days_since(record: Record, time_us: int) -> float:
    return float(max(time_us - record.time_us, 0.0) / MICROSECONDS_PER_DAY)


@inner
def slow_days(shared: Record, curve: Record) -> float:
    """When the slow decay sets in: soon for what was learnt in a day, late if over months."""
    kept_days = curve.stability_days + shared.slow_span * curve.span_days
    return float(math.exp(shared.log_slow_days) + kept_days)


class Decays(NamedTuple):
    """The ways in which time acts on a memory. All are 0 if it is unseen."""

    fast: float  # what is left of a trace that runs out within hours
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
def decays(shared: Record, curve: Record, days: float) -> Decays:
    if curve.stability_days == 0:
        return Decays(0.0, 0.0, 0.0, 0.0, 0.0, 0.0)
    late = math.log(1 + days / late_days(shared, curve))
    return Decays(
        1 / (1 + days / math.exp(shared.log_fast_days)),
        1 / (1 + days / curve.stability_days),
        math.log(1 + days / curve.stability_days) - late,
        late,
        math.log(1 + days / slow_days(shared, curve)),
        math.log(1 + (days / math.exp(shared.log_far_days)) ** 2),
    )


@inner
def practised(shared: Record, line: Floats, decayed: Decays) -> float:
    traces = line[Part.FAST_TRACE] * decayed.fast + line[Part.FRESH_TRACE] * decayed.fresh
    own = line[Part.DECAY] * decayed.early + line[Part.SLOW_DECAY] * decayed.slow
    common = shared.late_decay * decayed.late + shared.far_decay * decayed.far
    return float(line[Part.PRACTISED] + traces + own - common)


@inner
def unpractised(line: Floats, pause_days: float) -> float:
    lost = UNPRACTISED_DECAY * math.log(1 + pause_days / UNPRACTISED_DAYS) if pause_days else 0.0
    return float(max(line[Part.UNPRACTISED] - lost, line[Part.LEAST]))


@inner
def quiz_part(quiz: Record) -> int:
    return Part.EASIER_QUIZ.value if quiz.offset > 0 else Part.HARDER_QUIZ.value


@inner
def pause_after(curve: Record, days: float) -> float:
    return float(max(days - curve.sitting_days, 0.0))


@inner
def read_lines(shared: Record, curve: Record, days: float, quiz: Record) -> tuple[float, float]:
    """The recent and the lasting log-odds. Practice cannot leave either below no practice."""
    decayed, pause_days = decays(shared, curve, days), pause_after(curve, days)
    return (
        _read_line(shared, curve.lines[RECENT], decayed, pause_days, quiz),
        _read_line(shared, curve.lines[LASTING], decayed, pause_days, quiz),
    )


@inner
def _read_line(
    shared: Record, line: Floats, decayed: Decays, pause_days: float, quiz: Record
) -> float:
    known = max(practised(shared, line, decayed), unpractised(line, pause_days))
    return float(known + line[quiz_part(quiz)] * abs(quiz.offset))


@inner
def recent_left(pause_days: float) -> float:
    return 1 / (1 + pause_days / RECENT_HALF_LIFE_DAYS)


@inner
def log_odds(shared: Record, curve: Record, days: float, quiz: Record) -> float:
    """The recent line during the sitting, and then the lasting one. It never rises.

    A good sitting wears off within hours. After a bad one, recall stays where the sitting left it
    until the lasting line has fallen that far.
    """
    recent, lasting = read_lines(shared, curve, days, quiz)
    pause_days = pause_after(curve, days)
    if pause_days == 0:
        return recent
    after_sitting = read_lines(shared, curve, curve.sitting_days, quiz)[RECENT]
    return min(after_sitting, lasting + recent_left(pause_days) * max(recent - lasting, 0.0))


@inner
def chance_known(shared: Record, curve: Record, days: float, quiz: Record) -> float:
    return sigmoid(min(max(log_odds(shared, curve, days, quiz), -LOG_ODDS_LIMIT), LOG_ODDS_LIMIT))


@inner
def guessing_floor(quiz: Record, choices: int) -> float:
    return float(1 / choices if choices > 1 else quiz.guessing_floor)


@inner
def with_guessing(known: float, floor: float) -> float:
    return floor + (1 - floor) * known
