"""The derivative of `curve.py`, function for function.

`d_x` is the derivative of the loss with respect to `x`, and has the same layout. Each function is
given that of its forward twin's result, and adds to those of its inputs.
"""

import math
from typing import NamedTuple

from app.model.curve import (
    decays,
    forgotten,
    form_left,
    has_been_seen,
    sight_term,
)
from app.model.kernels.compiled import Floats, Record, inner
from app.model.records import Term
from app.model.update import EventRecords


class Frame(NamedTuple):
    """One step's records, or the derivatives with respect to them."""

    shared: Record
    records: EventRecords
    trace: Record


@inner
def fill_terms_back(d_x: Floats, memory: Record, at: Frame, d: Frame) -> None:
    """Goes back through `average_skills` too."""
    d_form, d_memory = d.records.learner.form, d.records.memory
    contrast = 1 + at.records.item.discrimination
    d_any_form = contrast * d_x[Term.FORM]
    d.shared.form_start += d_any_form
    d_form.overall += d_any_form
    if has_been_seen(memory):
        d_form.after_pass += d_any_form * memory.result
        d_form.after_miss += d_any_form * (1 - memory.result)
        d_memory.ease += d_x[Term.EASE]
        d_memory.last_answer += d_x[Term.LAST_ANSWER] + d_x[Term.FRESHNESS]
        d_memory.log_stability += d_x[Term.STABILITY]
        d_memory.passes += d_x[Term.PASSES] / (1 + memory.passes)
    else:
        d_form.first_sight += d_any_form
    for slot in at.records.slots:
        d.records.skills[slot].level += at.trace.topic.share * contrast * d_x[Term.SKILL]
        d.records.skills[slot].form += at.trace.topic.share * d_any_form


@inner
def draw_curve_back(
    d_curve: Record, x: Floats, d_x: Floats, memory: Record, at: Frame, d: Frame
) -> None:
    """Leaves out `stability_days`, which is only copied."""
    weights, d_weights = at.records.learner.weights, d.records.learner.weights
    seen, discrimination = has_been_seen(memory), at.records.item.discrimination
    d.shared.weight[sight_term(memory)] -= d_curve.memory * discrimination
    d.shared.weight[Term.LEVEL] -= d_curve.learner * discrimination
    for term in range(Term.QUIZ.value):
        if term < Term.LEVEL:
            d_part = d_curve.memory
        elif term < Term.FORM:
            d_part = d_curve.learner
        else:
            d_part = d_curve.form if term == Term.FORM else d_curve.item
        d_x[term] += d_part * weights[term]
        d_weights[term] += d_part * x[term]
    d_weights[Term.QUIZ] += d_curve.quiz
    d_weights[Term.FAST_DECAY] += d_curve.fast_decay * seen
    d_weights[Term.FRESHNESS] += d_curve.freshness * memory.last_answer
    d_x[Term.FRESHNESS] += d_curve.freshness * weights[Term.FRESHNESS]
    d_weights[Term.DECAY] += d_curve.decay * seen
    d_weights[Term.SLOW_DECAY] += d_curve.slow_decay * seen


@inner
def decays_back(
    shared: Record,
    curve: Record,
    days: float,
    d_decays: tuple[float, float, float, float],
    d_shared: Record,
    d_curve: Record,
) -> None:
    d_fast, d_stale, d_age, d_slow = d_decays
    fast = days / (days + math.exp(shared.log_fast_days))
    near, slow_days = curve.stability_days, math.exp(shared.log_slow_days)
    d_far = -d_slow * days / ((near + slow_days) * (near + slow_days + days))
    d_shared.log_fast_days -= d_fast * fast * (1 - fast)
    d_shared.log_slow_days += d_far * slow_days
    d_curve.stability_days += d_far - (d_stale / (near + days) + d_age / near) * days / (
        near + days
    )


@inner
def log_odds_back(
    shared: Record, curve: Record, days: float, d_log_odds: float, d_shared: Record, d_curve: Record
) -> None:
    """All but the quiz type's part."""
    d_curve.memory += d_log_odds
    d_curve.learner += d_log_odds
    d_curve.item += d_log_odds

    pause_days = max(days - curve.sitting_days, 0.0)
    if curve.form >= 0 or pause_days == 0:
        d_curve.form += d_log_odds * form_left(pause_days)
    elif curve.form - forgotten(shared, curve, curve.sitting_days) < -forgotten(
        shared, curve, days
    ):
        d_curve.form += d_log_odds
        days = curve.sitting_days

    if curve.decay > 0:
        d_lost = -d_log_odds
        fast, stale, age, slow = decays(shared, curve, days)
        d_curve.fast_decay += d_lost * fast
        d_curve.freshness += d_lost * stale
        d_curve.decay += d_lost * age
        d_curve.slow_decay += d_lost * slow
        d_decays = (
            d_lost * curve.fast_decay,
            d_lost * curve.freshness,
            d_lost * curve.decay,
            d_lost * curve.slow_decay,
        )
        decays_back(shared, curve, days, d_decays, d_shared, d_curve)
