"""From a learner, a memory and an item to the terms, and to the recall that they add up to."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from app.model.answer import Answer
from app.model.curve import (
    LOG_ODDS_LIMIT,
    SITTING_DAYS,
    Decays,
    days_since,
    decays,
    form_left,
    guessing_floor,
    has_been_seen,
    sigmoid,
    strength_left,
    with_guessing,
)
from app.model.kernels.compiled import Floats, Record, Records, inner
from app.model.records import FORMS, LASTING_TERMS, TERMS, Term
from app.model.topic import fading_rate, general_advantage

# What is known without practice fades too, over about this long away from the subject.
AWAY_DAYS = 120.0
# A skill's question shows and practises the skill even when it has been seen before.
SKILL_TRANSFER = 0.5
# Having been practised on more than one day counts, and half of that by this age.
AGE_DAYS = 0.5

# Terms are measured from typical values, so that their weights are nearly independent of the rest.
TYPICAL_ANSWER = 0.7
TYPICAL_LOG_STABILITY = 0.7
TYPICAL_PASSES = 1.0
TYPICAL_AGE = 0.5
TYPICAL_FAST_TRACE = 0.2
TYPICAL_SAME_DAY = 0.4
TYPICAL_FRESHNESS = 0.3
TYPICAL_DECAY = 1.0


class EventRecords(NamedTuple):
    """The records that one event concerns."""

    learner: Record
    memory: Record
    item: Record
    quiz: Record
    tags: Records
    slots: NDArray[np.int32]  # where in `tags` the item's are


@inner
def transfer_of(shared: Record, topic: Record, repeat: bool) -> float:
    """How far an answer rests on what is known at first sight."""
    on_repeat = shared.transfer + topic.is_skill * (1 - shared.transfer) * SKILL_TRANSFER
    return float(on_repeat if repeat else 1.0)


@inner
def form_keeps(shared: Record) -> tuple[float, float, float]:
    return shared.form_keep, shared.first_sight_form_keep, shared.repeat_form_keep


@inner
def form_carried(shared: Record, trace: Record) -> float:
    left = form_left(trace.pause_days)
    return float(left + (1 - left) * shared.form_carry)


@inner
def fill_terms(
    x: Floats, shared: Record, records: EventRecords, topic: Record, repeat: bool
) -> float:
    """Those of a repeat or a first sight, without time. Returns the log-odds that need no weight.

    Discrimination widens the gaps between learners, and leaves the average one where they were.
    """
    learner, memory, item = records.learner, records.memory, records.item
    contrast = 1 + item.discrimination
    load = contrast * transfer_of(shared, topic, repeat)
    for term in range(TERMS):
        x[term] = 0
    x[Term.FIRST_SIGHT], x[Term.FORM] = load * (1 - topic.certainty), contrast
    x[Term.EFFORT] = item.effort
    offset = load * topic.level - x[Term.FIRST_SIGHT] * shared.weight[Term.FIRST_SIGHT]
    if not repeat:
        x[Term.EXPERIENCE] = math.log(1 + learner.first_sights)
        x[Term.PRACTICE], x[Term.FIRST_SIGHT_FORM] = topic.practice, contrast
        return float(offset + shared.weight[Term.FIRST_SIGHT] + item.first_sight + memory.shown)

    x[Term.SEEN] = x[Term.REPEAT_FORM] = contrast
    x[Term.EASE] = memory.ease
    x[Term.LAST_ANSWER] = memory.last_answer - TYPICAL_ANSWER
    x[Term.STABILITY] = memory.log_stability - TYPICAL_LOG_STABILITY
    x[Term.PASSES] = math.log(1 + memory.passes) - TYPICAL_PASSES
    x[Term.LAPSES] = -math.log(1 + memory.lapses)
    x[Term.AGE] = memory.age_days / (AGE_DAYS + memory.age_days) - TYPICAL_AGE
    x[Term.FAST_DECAY], x[Term.FRESHNESS] = -TYPICAL_FAST_TRACE, -TYPICAL_FRESHNESS
    x[Term.SAME_DAY], x[Term.DECAY] = -TYPICAL_SAME_DAY, TYPICAL_DECAY
    return float(offset + item.repeat - item.discrimination * shared.weight[Term.SEEN])


@inner
def lasting_sum(weights: Floats, x: Floats) -> float:
    total = 0.0
    for term in range(LASTING_TERMS):
        total += weights[term] * x[term]
    return total


@inner
def advantage_of(shared: Record, weights: Floats, topic: Record, repeat: bool) -> float:
    """The log-odds by which the learner is above average: what discrimination multiplies."""
    known = topic.level + (1 - topic.certainty) * general_advantage(shared, weights)
    kept = weights[Term.SEEN] - shared.weight[Term.SEEN]
    return float(transfer_of(shared, topic, repeat) * known + repeat * kept)


@inner
def expect(shared: Record, records: EventRecords, answer: Answer, trace: Record) -> None:
    """The recall that the learner's weights give for this answer, and the answer's surprise.

    It is what their curve gives too, unless one of the curve's guarantees has stepped in.
    """
    learner, memory, topic, x = records.learner, records.memory, trace.topic, trace.terms
    repeat, contrast = has_been_seen(memory), 1 + records.item.discrimination
    trace.pause_days = max(days_since(learner, answer.time_us) - SITTING_DAYS, 0.0)
    trace.transfer = transfer_of(shared, topic, repeat)
    trace.load = contrast * trace.transfer
    log_odds = fill_terms(x, shared, records, topic, repeat)
    _add_time(shared, memory, answer, trace)
    x[Term.QUIZ] = records.quiz.offset

    form, left = 0.0, form_carried(shared, trace)
    for n in range(FORMS):
        trace.form_kept[n] = left * form_keeps(shared)[n]
        form += trace.form_kept[n] * learner.weights[LASTING_TERMS + n] * x[LASTING_TERMS + n]
    for term in range(TERMS):
        trace.weights[term] = learner.weights[term]
    log_odds += lasting_sum(learner.weights, x) + form
    trace.advantage = advantage_of(shared, learner.weights, topic, repeat) + form / contrast

    trace.guessing_floor = guessing_floor(records.quiz, answer.choices)
    trace.known = sigmoid(min(max(log_odds, -LOG_ODDS_LIMIT), LOG_ODDS_LIMIT))
    trace.recall = with_guessing(trace.known, trace.guessing_floor)
    # The slope of the log likelihood in the log-odds, and its expected curvature.
    not_guessed = trace.known / trace.recall
    trace.score = (answer.result - trace.recall) * not_guessed
    trace.information = (1 - trace.recall) * trace.known * not_guessed


@inner
def _add_time(shared: Record, memory: Record, answer: Answer, trace: Record) -> None:
    x = trace.terms
    if has_been_seen(memory):
        trace.days = days_since(memory.curve, answer.time_us)
        decayed = decays(shared, memory.curve, trace.days)
        trace.age = decayed.early + decayed.late
        add_decays(x, decayed, memory)
    else:
        trace.days = add_tag_time(x, trace.topic, answer.time_us)


@inner
def add_decays(x: Floats, decayed: Decays, memory: Record) -> None:
    x[Term.FAST_DECAY] += decayed.fast
    x[Term.SAME_DAY] += decayed.same_day
    x[Term.FRESHNESS] += decayed.fresh * memory.last_answer
    x[Term.DECAY] -= decayed.early
    x[Term.LATE_DECAY], x[Term.SLOW_DECAY] = -decayed.late, -decayed.slow
    x[Term.FAR_DECAY] = -decayed.far


@inner
def add_tag_time(x: Floats, topic: Record, time_us: int) -> float:
    """Returns the days since the last answer on the tags."""
    days = days_since(topic, time_us)
    x[Term.TAG_STRENGTH] = topic.strength * strength_left(fading_rate(topic) * days)
    x[Term.AWAY] = -math.log(1 + (topic.idle_days + days) / AWAY_DAYS)
    return days
