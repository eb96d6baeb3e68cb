"""The forgetting curve: from a learner, a memory and an item to recall at any time."""

import math

from app.model.kernels.compiled import Floats, Record, inner
from app.model.log import MICROSECONDS_PER_DAY
from app.model.records import Term

# A sitting lasts this long after the learner's latest event. Nothing reads that gap more finely,
# since in logs stamped at the answer it gives away a slow, and so probably wrong, answer.
SITTING_DAYS = 30 / 1440
FORM_HALF_LIFE_DAYS = 0.05
# Keeps recall strictly between 0 and 1.
LOG_ODDS_LIMIT = 30.0

# Terms are measured from typical values, so that their weights are nearly independent of the level.
TYPICAL_ANSWER = 0.7
TYPICAL_LOG_STABILITY = 0.7
TYPICAL_PASSES = 1.0
TYPICAL_FAST_DECAY = 0.8
TYPICAL_FRESHNESS = 0.3
TYPICAL_DECAY = 1.0
TYPICAL_PRACTICE = 2.0


@inner
def sigmoid(x: float) -> float:
    return 1 / (1 + math.exp(-x))


@inner
def has_been_seen(memory: Record) -> bool:
    return bool(memory.curve.decay > 0)


@inner
def sight_term(memory: Record) -> int:
    return Term.SEEN.value if has_been_seen(memory) else Term.FIRST_SIGHT.value


@inner
def days_since(curve: Record, time_us: int) -> float:
    return float(max(time_us - curve.time_us, 0.0) / MICROSECONDS_PER_DAY)


@inner
def fill_terms(
    x: Floats, shared: Record, learner: Record, memory: Record, item: Record, topic: Record
) -> None:
    """The terms as they stand at the memory's last event, before any decay."""
    seen, form = has_been_seen(memory), learner.form
    repeat_form = memory.result * form.after_pass + (1 - memory.result) * form.after_miss
    like_form = repeat_form if seen else form.first_sight
    contrast = 1 + item.discrimination  # scales the terms in which learners mainly differ
    x[Term.FIRST_SIGHT] = contrast * (not seen)
    x[Term.SEEN] = contrast * seen
    x[Term.EASE] = memory.ease
    x[Term.LAST_ANSWER] = seen * (memory.last_answer - TYPICAL_ANSWER)
    x[Term.STABILITY] = seen * (memory.log_stability - TYPICAL_LOG_STABILITY)
    x[Term.PASSES] = seen * (math.log(1 + memory.passes) - TYPICAL_PASSES)
    x[Term.LAPSES] = -math.log(1 + memory.lapses)
    x[Term.FAST_DECAY] = seen * TYPICAL_FAST_DECAY
    x[Term.FRESHNESS] = seen * (memory.last_answer - TYPICAL_FRESHNESS)
    x[Term.DECAY] = seen * TYPICAL_DECAY
    x[Term.SLOW_DECAY] = 0
    x[Term.LEVEL] = contrast
    x[Term.EXPERIENCE] = math.log(1 + learner.events)
    x[Term.SKILL] = contrast * topic.level
    x[Term.PRACTICE] = math.log(1 + topic.events) - TYPICAL_PRACTICE if topic.share else 0
    x[Term.NEW_TAG] = 1 / (1 + topic.events) if topic.share else 0
    x[Term.FORM] = contrast * (shared.form_start + form.overall + like_form + topic.form)
    x[Term.ITEM] = item.repeat if seen else item.first_sight
    x[Term.EFFORT] = item.effort
    x[Term.QUIZ] = 0


@inner
def draw_curve(
    curve: Record, x: Floats, shared: Record, learner: Record, memory: Record, item: Record
) -> None:
    """Weigh the terms `x`, keeping apart those that depend on when and how we ask."""
    weights, seen = learner.weights, has_been_seen(memory)
    curve.memory = _weigh(weights, x, Term.FIRST_SIGHT.value, Term.LEVEL.value)
    curve.learner = _weigh(weights, x, Term.LEVEL.value, Term.FORM.value)
    curve.item = _weigh(weights, x, Term.ITEM.value, Term.QUIZ.value)
    # Discrimination widens the gaps between learners and leaves the average one where they were.
    curve.memory -= item.discrimination * shared.weight[sight_term(memory)]
    curve.learner -= item.discrimination * shared.weight[Term.LEVEL]
    curve.form = weights[Term.FORM] * x[Term.FORM]
    curve.quiz = weights[Term.QUIZ]
    curve.fast_decay = seen * weights[Term.FAST_DECAY]
    curve.freshness = weights[Term.FRESHNESS] * memory.last_answer
    curve.decay = seen * weights[Term.DECAY]
    curve.slow_decay = seen * weights[Term.SLOW_DECAY]
    curve.stability_days = memory.curve.stability_days if seen else 1.0
    curve.time_us = memory.curve.time_us if seen else learner.time_us
    curve.sitting_days = SITTING_DAYS + (days_since(curve, learner.time_us) if seen else 0.0)


@inner
def _weigh(weights: Floats, x: Floats, start: int, stop: int) -> float:
    total = 0.0
    for term in range(start, stop):
        total += weights[term] * x[term]
    return total


@inner
def decays(shared: Record, curve: Record, days: float) -> tuple[float, float, float, float]:
    """Two traces that run out, within hours and at the stability, and two power laws."""
    return (
        1 - 1 / (1 + days / math.exp(shared.log_fast_days)),
        1 - 1 / (1 + days / curve.stability_days),
        math.log(1 + days / curve.stability_days),
        math.log(1 + days / (curve.stability_days + math.exp(shared.log_slow_days))),
    )


@inner
def forgotten(shared: Record, curve: Record, days: float) -> float:
    """Log-odds lost in `days`."""
    if curve.decay == 0:
        return 0.0
    fast, stale, age, slow = decays(shared, curve, days)
    traces = curve.fast_decay * fast + curve.freshness * stale
    return float(traces + curve.decay * age + curve.slow_decay * slow)


@inner
def form_left(pause_days: float) -> float:
    return 1 / (1 + pause_days / FORM_HALF_LIFE_DAYS)


@inner
def passing_effects(shared: Record, curve: Record, days: float) -> float:
    """Form less forgetting: the part of the log-odds that changes with time. It never rises."""
    lost, pause_days = forgotten(shared, curve, days), max(days - curve.sitting_days, 0.0)
    if curve.form >= 0 or pause_days == 0:
        return float(curve.form * form_left(pause_days) - lost)
    # Bad form may not wear off faster than the memory fades, or recall would rise.
    return float(min(-lost, curve.form - forgotten(shared, curve, curve.sitting_days)))


@inner
def log_odds(shared: Record, curve: Record, days: float, quiz: Record) -> float:
    lasting = curve.memory + curve.learner + curve.item + curve.quiz * quiz.offset
    return float(lasting + passing_effects(shared, curve, days))


@inner
def chance_known(shared: Record, curve: Record, days: float, quiz: Record) -> float:
    return sigmoid(min(max(log_odds(shared, curve, days, quiz), -LOG_ODDS_LIMIT), LOG_ODDS_LIMIT))


@inner
def guessing_floor(quiz: Record, choices: int) -> float:
    return float(1 / choices if choices > 1 else quiz.guessing_floor)


@inner
def with_guessing(known: float, floor: float) -> float:
    return floor + (1 - floor) * known
