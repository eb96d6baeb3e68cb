"""From a learner, a memory and an item to the terms, and from those to a curve."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from app.model.curve import IMPOSSIBLE, SITTING_DAYS, days_since, has_been_seen
from app.model.kernels.compiled import Floats, Record, Records, inner
from app.model.records import LASTING, PARTS, RECENT, Part, Term

# Log-odds. A miss shows that the item was not one of those known without practice.
UNPRACTISED_LOSS_PER_MISS = 3.0

# Terms are measured from typical values, so that their weights are nearly independent of the level.
TYPICAL_ANSWER = 0.7
TYPICAL_LOG_STABILITY = 0.7
TYPICAL_PASSES = 1.0
TYPICAL_FAST_TRACE = 0.2
TYPICAL_FRESHNESS = 0.3
TYPICAL_DECAY = 1.0
TYPICAL_PRACTICE = 2.0


class EventRecords(NamedTuple):
    """The records that one event concerns."""

    learner: Record
    memory: Record
    item: Record
    quiz: Record
    skills: Records
    slots: NDArray[np.int32]  # where in `skills` the item's tags are


@inner
def average_skills(topic: Record, skills: Records, slots: NDArray[np.int32]) -> None:
    topic.share = 1 / len(slots) if len(slots) else 0.0
    topic.level = topic.lasting_level = topic.certainty = topic.answers = topic.form = 0.0
    for slot in slots:
        topic.level += topic.share * skills[slot].level
        topic.lasting_level += topic.share * skills[slot].lasting_level
        topic.certainty += topic.share * skills[slot].certainty
        topic.answers += topic.share * skills[slot].answers
        topic.form += topic.share * skills[slot].form


@inner
def fill_memory_terms(x: Floats, memory: Record) -> None:
    """With both traces run out and no decay yet: time is added when a curve is read."""
    x[Term.EASE] = memory.ease
    x[Term.LAST_ANSWER] = memory.last_answer - TYPICAL_ANSWER
    x[Term.STABILITY] = memory.log_stability - TYPICAL_LOG_STABILITY
    x[Term.PASSES] = math.log(1 + memory.passes) - TYPICAL_PASSES
    x[Term.LAPSES] = -math.log(1 + memory.lapses)
    x[Term.FAST_DECAY] = -TYPICAL_FAST_TRACE
    x[Term.FRESHNESS] = -TYPICAL_FRESHNESS
    x[Term.DECAY] = TYPICAL_DECAY
    x[Term.SLOW_DECAY] = 0


@inner
def fill_other_terms(question: Record, learner: Record, item: Record, topic: Record) -> None:
    x, form = question.x, learner.form
    contrast = 1 + item.discrimination  # scales the terms in which learners mainly differ
    # An item with no tags is on the one topic that all of the learner's answers share.
    topic_answers = topic.answers if topic.share else learner.answers
    x[Term.FIRST_SIGHT] = x[Term.SEEN] = x[Term.LEVEL] = contrast
    x[Term.EXPERIENCE] = math.log(1 + learner.answers)
    x[Term.SKILL] = contrast * topic.level
    x[Term.PRACTICE] = math.log(1 + topic_answers) - TYPICAL_PRACTICE
    x[Term.NEW_TAG] = 1 / (1 + topic_answers)
    x[Term.FORM] = contrast * (form.overall + form.repeat + topic.form)
    x[Term.ITEM] = item.repeat
    x[Term.EFFORT] = item.effort
    x[Term.QUIZ] = 0
    question.first_sight_form = contrast * (form.overall + form.first_sight + topic.form)
    question.lasting_skill = contrast * topic.lasting_level


@inner
def is_current(learner: Record, memory: Record) -> bool:
    """Whether the learner has answered nothing since the memory's last event."""
    return bool(has_been_seen(memory) and memory.learner_answers == learner.answers)


@inner
def present_curve(
    curve: Record, topic: Record, question: Record, shared: Record, records: EventRecords
) -> None:
    """Fills its first three arguments. Current lines are kept: `raise_to` may have lifted them."""
    learner, memory, item, _, skills, slots = records
    average_skills(topic, skills, slots)
    fill_memory_terms(question.x, memory)
    fill_other_terms(question, learner, item, topic)
    draw_curve(curve, question, shared, learner, memory, item)
    if is_current(learner, memory):
        for line in (RECENT, LASTING):
            for part in range(PARTS):
                curve.lines[line, part] = memory.curve.lines[line, part]


@inner
def draw_curve(
    curve: Record, question: Record, shared: Record, learner: Record, memory: Record, item: Record
) -> None:
    seen, x, lasting = has_been_seen(memory), question.x, learner.lasting_weights
    for line in (RECENT, LASTING):
        _draw_line(curve.lines[line], line == RECENT, question, shared, learner, memory, item)
    curve.learner = (
        lasting[Term.LEVEL] * x[Term.LEVEL] + lasting[Term.SKILL] * question.lasting_skill
    )
    curve.learner += lasting[Term.EXPERIENCE] * x[Term.EXPERIENCE]
    curve.learner -= item.discrimination * shared.weight[Term.LEVEL]
    curve.item = lasting[Term.ITEM] * (item.repeat if seen else item.first_sight)
    curve.item += lasting[Term.EFFORT] * item.effort
    curve.stability_days, curve.span_days = memory.curve.stability_days, memory.curve.span_days
    curve.time_us = memory.curve.time_us if seen else learner.time_us
    later = days_since(curve, learner.time_us) if learner.answers else 0.0
    curve.sitting_days = SITTING_DAYS + later


@inner
def _draw_line(
    line: Floats,
    recent: bool,
    question: Record,
    shared: Record,
    learner: Record,
    memory: Record,
    item: Record,
) -> None:
    x, weights = question.x, learner.weights if recent else learner.lasting_weights
    common = weights[Term.SKILL] * (x[Term.SKILL] if recent else question.lasting_skill)
    for term in (Term.LEVEL.value, Term.EXPERIENCE.value, Term.EFFORT.value):
        common += weights[term] * x[term]
    repeat = weights[Term.ITEM] * item.repeat + recent * weights[Term.FORM] * x[Term.FORM]
    for term in range(Term.SEEN.value, Term.LEVEL.value):
        repeat += weights[term] * x[term]
    first = weights[Term.ITEM] * item.first_sight - UNPRACTISED_LOSS_PER_MISS * memory.lapses
    first += recent * weights[Term.FORM] * question.first_sight_form
    for term in (Term.FIRST_SIGHT.value, Term.PRACTICE.value, Term.NEW_TAG.value):
        first += weights[term] * x[term]
    # Discrimination widens the gaps between learners and leaves the average one where they were.
    common -= item.discrimination * shared.weight[Term.LEVEL]
    repeat -= item.discrimination * shared.weight[Term.SEEN]
    first -= item.discrimination * shared.weight[Term.FIRST_SIGHT]

    line[Part.PRACTISED] = common + repeat if has_been_seen(memory) else IMPOSSIBLE
    line[Part.FAST_TRACE] = weights[Term.FAST_DECAY]
    line[Part.FRESH_TRACE] = weights[Term.FRESHNESS] * memory.last_answer
    line[Part.DECAY] = -weights[Term.DECAY]
    line[Part.SLOW_DECAY] = -weights[Term.SLOW_DECAY]
    line[Part.UNPRACTISED] = common + first
    # Before a learner's first answer there is no moment from which their knowledge could fade.
    line[Part.LEAST] = IMPOSSIBLE if learner.answers else common + first
    line[Part.EASIER_QUIZ] = weights[Term.QUIZ]
    line[Part.HARDER_QUIZ] = -weights[Term.QUIZ]


@inner
def raise_to(curve: Record, other: Record) -> None:
    """Lift a curve above another whose stability, span and time are no greater."""
    for line in (RECENT, LASTING):
        for part in range(PARTS):
            curve.lines[line, part] = max(curve.lines[line, part], other.lines[line, part])
