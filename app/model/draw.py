"""From the terms to a curve, which gives recall at any later time with no other state."""

import math

from app.model.curve import IMPOSSIBLE, SITTING_DAYS, days_since, decays, has_been_seen
from app.model.kernels.compiled import Floats, Record, inner
from app.model.lasting import given_way, trust_of
from app.model.log import MICROSECONDS_PER_DAY
from app.model.records import FORMS, LASTING_TERMS, PARTS, Part, Term
from app.model.terms import (
    AWAY_DAYS,
    TYPICAL_FAST_TRACE,
    TYPICAL_SAME_DAY,
    EventRecords,
    add_decays,
    advantage_of,
    fill_terms,
    form_keeps,
    lasting_sum,
)
from app.model.topic import fading_rate, read_topic


@inner
def is_current(learner: Record, memory: Record) -> bool:
    """Whether the learner has answered nothing since the memory's last event."""
    return bool(has_been_seen(memory) and memory.learner_answers == learner.answers)


@inner
def present_curve(curve: Record, sketch: Record, shared: Record, records: EventRecords) -> None:
    read_topic(sketch.topic, shared, records.learner, records.tags, records.slots)
    draw_present(curve, sketch.terms, shared, records, sketch.topic)


@inner
def draw_present(
    curve: Record, x: Floats, shared: Record, records: EventRecords, topic: Record
) -> None:
    """A current line is kept: `raise_to` may have lifted it."""
    draw_curve(curve, x, shared, records, topic)
    if is_current(records.learner, records.memory):
        for part in range(PARTS):
            curve.line[part] = records.memory.curve.line[part]


@inner
def draw_curve(
    curve: Record, x: Floats, shared: Record, records: EventRecords, topic: Record
) -> None:
    learner, memory, item = records.learner, records.memory, records.item
    seen, weights, line = has_been_seen(memory), learner.weights, curve.line

    first = fill_terms(x, shared, records, topic, False) + lasting_sum(weights, x)
    first -= weights[Term.AWAY] * math.log(1 + topic.idle_days / AWAY_DAYS)
    line[Part.UNPRACTISED] = first - seen * given_way(learner)
    line[Part.TAG_TRACE] = weights[Term.TAG_STRENGTH] * topic.strength
    line[Part.TAG_FADING] = -fading_rate(topic)
    line[Part.AWAY], line[Part.AWAY_DAYS] = -weights[Term.AWAY], AWAY_DAYS + topic.idle_days
    line[Part.FIRST_SIGHT_FORM] = _form(shared, weights, x)
    # Before a learner's first answer there is no moment from which their knowledge could fade.
    line[Part.LEAST] = IMPOSSIBLE if learner.answers else first

    lasting = learner.lasting.weights
    line[Part.FAST_TRACE], line[Part.DAY_TRACE] = weights[Term.FAST_DECAY], weights[Term.SAME_DAY]
    line[Part.FRESH_TRACE] = lasting[Term.FRESHNESS] * memory.last_answer
    line[Part.DECAY], line[Part.LATE_DECAY] = -lasting[Term.DECAY], -lasting[Term.LATE_DECAY]
    line[Part.SLOW_DECAY] = -lasting[Term.SLOW_DECAY]
    line[Part.FAR_DECAY] = -lasting[Term.FAR_DECAY]
    line[Part.PRACTISED], line[Part.REPEAT_FORM] = IMPOSSIBLE, IMPOSSIBLE
    if seen:
        line[Part.PRACTISED] = fill_terms(x, shared, records, topic, True) + lasting_sum(lasting, x)
        # Form is all by which the present weights differ from the lasting ones, at present.
        add_decays(
            x, decays(shared, memory.curve, days_since(memory.curve, learner.time_us)), memory
        )
        x[Term.FAST_DECAY], x[Term.SAME_DAY] = -TYPICAL_FAST_TRACE, -TYPICAL_SAME_DAY
        lead = lasting_sum(weights, x) - lasting_sum(lasting, x) if learner.answers else 0.0
        line[Part.REPEAT_FORM] = _form(shared, weights, x) + lead
    line[Part.EASIER_QUIZ], line[Part.HARDER_QUIZ] = weights[Term.QUIZ], -weights[Term.QUIZ]

    curve.trust = trust_of(learner.lasting)
    curve.learner = (1 + item.discrimination) * advantage_of(shared, weights, topic, seen)
    curve.item = (item.repeat if seen else item.first_sight) + weights[Term.EFFORT] * item.effort
    curve.stability_days, curve.span_days = memory.curve.stability_days, memory.curve.span_days
    curve.time_us = memory.curve.time_us if seen else topic.time_us
    curve.tag_days = _days_between(curve.time_us, topic.time_us)
    curve.sitting_days = _days_between(curve.time_us, learner.time_us) + SITTING_DAYS


@inner
def _days_between(start_us: float, end_us: float) -> float:
    """A new learner's last answer is at infinity."""
    return (end_us - start_us) / MICROSECONDS_PER_DAY if max(start_us, end_us) < math.inf else 0.0


@inner
def _form(shared: Record, weights: Floats, x: Floats) -> float:
    form = 0.0
    for n in range(FORMS):
        form += form_keeps(shared)[n] * weights[LASTING_TERMS + n] * x[LASTING_TERMS + n]
    return form


@inner
def raise_to(curve: Record, other: Record, unpractised_less: float) -> None:
    """Lift a curve above another whose stability, span and times are no greater."""
    for part in range(PARTS):
        less = unpractised_less if part == Part.UNPRACTISED.value else 0.0
        curve.line[part] = max(curve.line[part], other.line[part] - less)
