"""The derivative of `memory.py`, in the notation of `reverse_terms.py`."""

import math

from app.model.answer import Answer
from app.model.curve import has_been_seen, sigmoid
from app.model.fit.reverse_terms import Frame
from app.model.kernels.compiled import inner
from app.model.log import EASY, HARD
from app.model.memory import (
    HIGHEST_LOG_STABILITY,
    LOWEST_LOG_STABILITY,
    convincing,
    lapse,
    merit,
    passed_share,
    quality_above_study,
    quality_of,
    spaced_share,
)


@inner
def update_memory_back(at: Frame, d: Frame, answer: Answer) -> None:
    shared, trace, memory, d_memory = at.shared, at.trace, at.trace.memory, d.records.memory
    passed, studied = passed_share(answer), not answer.tested
    missed = 1 - passed
    quality, recall = quality_of(shared, at.records.quiz, answer, trace), trace.recall
    credit = answer.tested * passed * math.exp(shared.ease_quality * quality)
    free = LOWEST_LOG_STABILITY < at.records.memory.log_stability < HIGHEST_LOG_STABILITY
    d_stability = d_memory.log_stability * free
    d_ease, d_answer = d_memory.ease, d_memory.last_answer
    d.shared.ease_no_feedback -= d_ease * missed * (not answer.feedback)

    shown = convincing(shared, answer, quality)
    raised = shown > memory.last_answer
    d_convincing = d_answer * passed * raised * shown * (1 - shown)
    d.shared.answer_pass += d_convincing
    d.shared.answer_quality += d_convincing * quality
    d.shared.answer_study += d_convincing * studied
    d.shared.answer_miss_keep += d_answer * missed * memory.last_answer
    d_memory.last_answer *= passed * (not raised) + missed * shared.answer_miss_keep
    d_quality = d_convincing * shared.answer_quality

    if has_been_seen(memory):
        spaced = spaced_share(shared, trace.days)
        reward = shared.ease_pass + shared.ease_surprise * (1 - recall)
        penalty = shared.ease_miss + shared.ease_spaced_miss * spaced
        rate = 1 / (1 + shared.ease_settling * memory.reviews)
        d_rise, d_fall = d_ease * rate * credit, -d_ease * rate * missed
        d_settling = -rate * (d_rise * spaced * reward + d_fall * recall * penalty)
        d_spaced = (d_memory.reviews + d_memory.passes * passed) * answer.tested + d_rise * reward
        d_spaced += d_fall * recall * shared.ease_spaced_miss
        d.shared.ease_pass += d_rise * spaced
        d.shared.ease_surprise += d_rise * spaced * (1 - recall)
        d.shared.ease_miss += d_fall * recall
        d.shared.ease_spaced_miss += d_fall * recall * spaced
        d.shared.ease_settling += d_settling * memory.reviews
        d.shared.log_massed_days -= 2 * d_spaced * spaced * (1 - spaced)
        d.trace.recall += d_fall * penalty - d_rise * spaced * shared.ease_surprise
        d_memory.reviews += d_settling * shared.ease_settling
        d_log_credit = d_rise * spaced * reward
        d_quality += _stability_back(at, d, missed, quality, d_stability)
    else:
        d.shared.first_stability += d_stability
        d.shared.first_stability_quality += d_stability * quality
        d.shared.first_stability_study += d_stability * studied
        d.shared.first_stability_miss -= d_stability * missed
        d.shared.ease_first += d_ease * (credit * (1 - recall) - missed * recall)
        d.shared.ease_first_study += d_ease * studied
        d.trace.recall -= d_ease * shared.ease_first * (credit + missed)
        d_log_credit = d_ease * shared.ease_first * credit * (1 - recall)
        d_quality += d_stability * shared.first_stability_quality

    d.shared.ease_quality += d_log_credit * quality
    _quality_back(at, d, answer, d_quality + d_log_credit * shared.ease_quality)


@inner
def _quality_back(at: Frame, d: Frame, answer: Answer, d_quality: float) -> None:
    above = quality_above_study(at.shared, at.records.quiz, answer, at.trace)
    d_above = d_quality * merit(answer) * (above > 0)
    d.shared.quality_study += d_quality - d_above
    d.shared.quality_hard += d_above * (answer.grade == HARD)
    d.shared.quality_easy += d_above * (answer.grade == EASY)
    d.shared.quality_slowness += d_above * at.trace.slowness
    d.records.quiz.quality += d_above
    if answer.choices <= 1:
        d.records.quiz.guessing_floor -= d_above / (1 - at.trace.guessing_floor)


@inner
def _stability_back(at: Frame, d: Frame, missed: float, quality: float, d_after: float) -> float:
    """For a repeat, and through the span too. Returns the derivative in the answer's quality."""
    shared, age, before = at.shared, at.trace.age, at.trace.memory.log_stability
    repeat = at.records.item.repeat
    spacing = math.exp(shared.spacing_power * age) - 1
    growth = shared.growth + quality + shared.growth_item * repeat
    factor = math.exp(growth - shared.growth_saturation * before)

    d_grown, d_span = d_after, d.records.memory.curve.span_days
    if missed:
        grown = before + math.log(1 + spacing * factor)
        size = lapse(shared, grown, at.trace)
        d_lapse = -(d_after + d_span * at.records.memory.curve.span_days) * missed * sigmoid(size)
        d_span *= (1 + math.exp(size)) ** -missed
        d.shared.lapse += d_lapse
        d.shared.lapse_stability += d_lapse * grown
        d.shared.lapse_age -= d_lapse * age
        d.trace.age -= d_lapse * shared.lapse_age
        d_grown += d_lapse * shared.lapse_stability
    d.records.memory.curve.span_days = d_span

    d_spacing = d_grown * factor / (1 + spacing * factor)
    d_growth = d_spacing * spacing
    d.shared.growth += d_growth
    d.shared.growth_item += d_growth * repeat
    d.shared.growth_saturation -= d_growth * before
    d.shared.spacing_power += d_spacing * (spacing + 1) * age
    d.trace.age += d_spacing * (spacing + 1) * shared.spacing_power
    d.records.memory.log_stability = d_grown - d_growth * shared.growth_saturation
    return float(d_growth)
