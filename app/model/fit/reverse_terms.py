"""The derivative of `terms.py`, function for function.

`d_x` is the derivative of the loss with respect to `x`, and has the same layout. Each function is
given that of its forward twin's result, and adds to those of its inputs. Where the step changes a
record in place, its derivative is changed in place too: on entry it is with respect to the new
value, on return with respect to the old. `d.trace.weights` gathers that of the old weights.
"""

import math
from typing import NamedTuple

from app.model.answer import Answer
from app.model.curve import far_days, form_left, has_been_seen, late_days, slow_days, strength_left
from app.model.kernels.compiled import Record, inner
from app.model.records import FORMS, LASTING_TERMS, Term
from app.model.terms import AWAY_DAYS, SKILL_TRANSFER, EventRecords, form_carried, form_keeps
from app.model.topic import fading_rate


class Frame(NamedTuple):
    """One step's records, or the derivatives with respect to them."""

    shared: Record
    records: EventRecords
    trace: Record


@inner
def expect_back(at: Frame, d: Frame, answer: Answer) -> None:
    trace, d_trace, x, d_x = at.trace, d.trace, at.trace.terms, d.trace.terms
    known, recall, result = trace.known, trace.recall, answer.result
    d_score, d_information = d_trace.score, d_trace.information
    d_known = (d_score * (result - recall) + 2 * d_information * known * (1 - recall)) / recall
    d_recall = d_trace.recall - known * (d_score * result + d_information * known) / recall**2
    if answer.choices <= 1:
        d.records.quiz.guessing_floor += d_recall * (1 - known)
    d_log_odds = (d_known + d_recall * (1 - trace.guessing_floor)) * known * (1 - known)

    for term in range(LASTING_TERMS):
        d_trace.weights[term] += d_log_odds * x[term]
        d_x[term] += d_log_odds * trace.weights[term]
    for n in range(FORMS):
        term = LASTING_TERMS + n
        d_trace.weights[term] += d_log_odds * trace.form_kept[n] * x[term]
        d_trace.form_kept[n] += d_log_odds * trace.weights[term] * x[term]
        d_left = d_trace.form_kept[n] * form_keeps(at.shared)[n]
        d.shared.form_carry += d_left * (1 - form_left(trace.pause_days))
    left = form_carried(at.shared, trace)
    d.shared.form_keep += left * d_trace.form_kept[0]
    d.shared.first_sight_form_keep += left * d_trace.form_kept[1]
    d.shared.repeat_form_keep += left * d_trace.form_kept[2]

    d.records.quiz.offset += d_x[Term.QUIZ]
    if has_been_seen(trace.memory):
        _decays_back(at, d)
    else:
        _tag_time_back(at, d)
    _fill_terms_back(at, d, d_log_odds)


@inner
def _fill_terms_back(at: Frame, d: Frame, d_offset: float) -> None:
    """Goes back through the transfer too."""
    shared, trace, topic, d_topic = at.shared, at.trace, at.trace.topic, d.trace.topic
    memory, d_memory, d_x, item = trace.memory, d.records.memory, d.trace.terms, at.records.item
    d_first = d_x[Term.FIRST_SIGHT] - d_offset * shared.weight[Term.FIRST_SIGHT]
    d.shared.weight[Term.FIRST_SIGHT] -= d_offset * trace.terms[Term.FIRST_SIGHT]
    d_topic.level += d_offset * trace.load
    d_topic.certainty -= d_first * trace.load
    if not has_been_seen(memory):
        d.shared.weight[Term.FIRST_SIGHT] += d_offset
        d_topic.practice += d_x[Term.PRACTICE]
        return

    d_load = d.trace.load + d_first * (1 - topic.certainty) + d_offset * topic.level
    d_transfer = d.trace.transfer + d_load * (1 + item.discrimination)
    d.shared.transfer += d_transfer * (1 - topic.is_skill * SKILL_TRANSFER)
    d_topic.is_skill += d_transfer * (1 - shared.transfer) * SKILL_TRANSFER
    d.shared.weight[Term.SEEN] -= d_offset * item.discrimination
    d_memory.ease += d_x[Term.EASE]
    d_memory.last_answer += d_x[Term.LAST_ANSWER]
    d_memory.log_stability += d_x[Term.STABILITY]
    d_memory.passes += d_x[Term.PASSES] / (1 + memory.passes)


@inner
def _tag_time_back(at: Frame, d: Frame) -> None:
    topic, d_topic, d_x, days = at.trace.topic, d.trace.topic, d.trace.terms, at.trace.days
    stabilities = fading_rate(topic) * days
    left = strength_left(stabilities)
    d_topic.strength += d_x[Term.TAG_STRENGTH] * (left + stabilities * left**3 / 2)
    d_topic.fading -= d_x[Term.TAG_STRENGTH] * days * left**3 / 2
    d_topic.idle_days -= d_x[Term.AWAY] / (AWAY_DAYS + topic.idle_days + days)


@inner
def _decays_back(at: Frame, d: Frame) -> None:
    shared, memory, d_memory, d_x = at.shared, at.trace.memory, d.records.memory, d.trace.terms
    curve, days = memory.curve, at.trace.days
    d_early, d_late = d.trace.age - d_x[Term.DECAY], d.trace.age - d_x[Term.LATE_DECAY]

    fast = days / (days + math.exp(shared.log_fast_days))
    d.shared.log_fast_days += d_x[Term.FAST_DECAY] * fast * (1 - fast)
    same_day = days / (days + math.exp(shared.log_same_day_days))
    d.shared.log_same_day_days += d_x[Term.SAME_DAY] * same_day * (1 - same_day)
    stale = days / (curve.stability_days + days)
    d_memory.last_answer += d_x[Term.FRESHNESS] * (1 - stale)
    d_fresh = d_x[Term.FRESHNESS] * memory.last_answer
    d_log_late = (d_early - d_late) * days / (days + late_days(shared, curve))
    d.shared.log_late_stabilities += d_log_late

    slow, far = slow_days(shared, curve), far_days(shared, curve)
    d_slow = d_x[Term.SLOW_DECAY] * days / (slow * (slow + days))
    d_far = d_x[Term.FAR_DECAY] * 2 * days**2 / (far * (far**2 + days**2))
    d.shared.log_slow_days += d_slow * math.exp(shared.log_slow_days)
    d.shared.log_far_days += d_far * math.exp(shared.log_far_days)
    d.shared.slow_span += d_slow * curve.span_days
    d.shared.far_span += d_far * curve.span_days
    d_memory.curve.span_days += d_slow * shared.slow_span + d_far * shared.far_span
    d_memory.log_stability += d_slow * curve.stability_days + d_log_late
    d_memory.log_stability += (d_fresh * (1 - stale) - d_early) * stale
