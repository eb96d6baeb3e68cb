"""The derivative of `update.py`, function for function, in the notation of `reverse_curve.py`.

Where the step changes a record in place, its derivative is changed in place too: on entry it is
with respect to the new value, on return with respect to the old.
"""

import math

from app.model.curve import (
    TYPICAL_DECAY,
    TYPICAL_FAST_DECAY,
    TYPICAL_FRESHNESS,
    form_left,
    has_been_seen,
    sigmoid,
)
from app.model.fit.reverse_curve import (
    Frame,
    decays_back,
    draw_curve_back,
    fill_terms_back,
    log_odds_back,
)
from app.model.kernels.algebra import add_outer, multiply
from app.model.kernels.compiled import Record, Records, inner
from app.model.params import LOWEST_WEIGHTS
from app.model.records import TERMS, Term
from app.model.update import (
    HIGHEST_LOG_STABILITY,
    LOWEST_LOG_STABILITY,
    Answer,
    drift_scale,
    form_kept,
    quality_inputs,
    quality_of,
    surprise_of,
)


@inner
def step_back(at: Frame, d: Frame, answer: Answer, skills_before: Records) -> None:
    """Undo one step. `d.trace` must be blank but for `recall`, the loss's own derivative."""
    memory, trace, d_curve = at.records.memory, at.trace, d.records.memory.curve

    draw_curve_back(d_curve, trace.terms_after, d.trace.terms_after, memory, at, d)
    fill_terms_back(d.trace.terms_after, memory, at, d)
    d.records.memory.log_stability += d_curve.stability_days * memory.curve.stability_days
    d.records.memory.curve = d.trace.curve  # blank, for the step overwrote the curve

    _quality_back(at, d, answer, _update_memory_back(at, d, answer))
    for tag, slot in enumerate(at.records.slots):
        _update_skill_back(at, d, answer, skills_before[tag], d.records.skills[slot])
    _update_form_back(at, d, answer)
    _update_weights_back(at, d)
    _predict_back(at, d, answer)

    draw_curve_back(d.trace.curve, trace.terms, d.trace.terms, trace.memory, at, d)
    fill_terms_back(d.trace.terms, trace.memory, at, d)
    d_curve.stability_days = d.trace.curve.stability_days


@inner
def recall_back(
    at: Frame, d: Frame, answer: Answer, known: float, d_recall: float, d_known: float
) -> float:
    """Through `with_guessing` and the sigmoid. Returns the derivative in the log-odds."""
    if answer.choices <= 1:
        d.records.quiz.guessing_floor += d_recall * (1 - known)
    return float((d_known + d_recall * (1 - at.trace.guessing_floor)) * known * (1 - known))


@inner
def curve_back(at: Frame, d: Frame, curve: Record, d_curve: Record, d_log_odds: float) -> None:
    d.records.quiz.offset += d_log_odds * curve.quiz
    d_curve.quiz += d_log_odds * at.records.quiz.offset
    log_odds_back(at.shared, curve, at.trace.days, d_log_odds, d.shared, d_curve)


@inner
def _predict_back(at: Frame, d: Frame, answer: Answer) -> None:
    trace, x, d_x = at.trace, at.trace.terms, d.trace.terms
    d.records.quiz.offset += d_x[Term.QUIZ]
    x[Term.FORM] /= form_left(trace.pause_days)
    d_x[Term.FORM] *= form_left(trace.pause_days)
    if has_been_seen(trace.memory):
        last_answer, stale = trace.memory.last_answer, 1 - math.exp(-trace.age)
        d.records.memory.last_answer -= d_x[Term.FRESHNESS] * stale
        d_stale, d_age = -d_x[Term.FRESHNESS] * last_answer, d.trace.age - d_x[Term.DECAY]
        d_decays = (-d_x[Term.FAST_DECAY], d_stale, d_age, -d_x[Term.SLOW_DECAY])
        decays_back(at.shared, trace.curve, trace.days, d_decays, d.shared, d.trace.curve)
        x[Term.FAST_DECAY], x[Term.DECAY] = TYPICAL_FAST_DECAY, TYPICAL_DECAY
        x[Term.FRESHNESS], x[Term.SLOW_DECAY] = last_answer - TYPICAL_FRESHNESS, 0

    if answer.tested:
        known, recall, result = trace.known, trace.recall, answer.result
        d_score, d_information = d.trace.score, d.trace.information
        d_known = (d_score * (result - recall) + 2 * d_information * known * (1 - recall)) / recall
        d_recall = d.trace.recall - known * (d_score * result + d_information * known) / recall**2
        d_log_odds = recall_back(at, d, answer, known, d_recall, d_known)
        curve_back(at, d, trace.curve, d.trace.curve, d_log_odds)


@inner
def _update_weights_back(at: Frame, d: Frame) -> None:
    """Also restores the weights and covariance, which is cheaper than taping the covariance."""
    shared, learner, trace, d_learner = at.shared, at.records.learner, at.trace, d.records.learner
    x, direction, d_direction = trace.terms, trace.direction, d.trace.direction
    stride, shrinkage = trace.score * trace.damping, trace.information * trace.damping

    d_shrinkage, d_stride = -multiply(d_direction, d_learner.covariance, direction), 0.0
    add_outer(learner.covariance, shrinkage, direction, direction)
    for i in range(TERMS):
        d_moved = d_learner.weights[i] * (learner.weights[i] > LOWEST_WEIGHTS[i])
        learner.weights[i] = trace.weights[i]
        moved = trace.weights[i] + direction[i] * stride
        d.shared.reversion += d_moved * (shared.weight[i] - moved)
        d.shared.weight[i] += d_moved * shared.reversion
        d_learner.weights[i] = d_moved = d_moved * (1 - shared.reversion)
        d_direction[i] = d_moved * stride - 2 * shrinkage * d_direction[i]
        d_stride += d_moved * direction[i]

    d_damping = d.trace.damping + d_stride * trace.score + d_shrinkage * trace.information
    d_spread = -d_damping * trace.damping**2 * trace.information
    d.trace.score += d_stride * trace.damping
    d.trace.information += d_shrinkage * trace.damping - d_damping * trace.damping**2 * trace.spread
    share = trace.topic.share
    d.shared.skill_variance += d_spread * (1 - trace.topic.certainty) * share
    for slot in at.records.slots:
        d.records.skills[slot].certainty -= d_spread * shared.skill_variance * share**2

    for i in range(TERMS):
        d_direction[i] += d_spread * x[i]
    multiply(d.trace.terms, learner.covariance, d_direction)
    add_outer(d_learner.covariance, 0.5, d_direction, x)
    add_outer(d_learner.covariance, 0.5, x, d_direction)

    drift, d_drift = drift_scale(shared, trace), 0.0
    for i in range(TERMS):
        d.trace.terms[i] += d_spread * direction[i]
        if trace.drifted[i]:
            learner.covariance[i, i] -= drift * shared.drift[i] ** 2
            d.shared.drift[i] += d_learner.covariance[i, i] * 2 * drift * shared.drift[i]
            d_drift += d_learner.covariance[i, i] * shared.drift[i] ** 2
    d.shared.drift_away += d_drift * math.log(1 + trace.pause_days)


@inner
def _update_form_back(at: Frame, d: Frame, answer: Answer) -> None:
    shared, trace, form, d_form = at.shared, at.trace, at.trace.form, d.records.learner.form
    kept, surprise = form_kept(shared, trace), surprise_of(answer, trace)

    d.shared.form_keep += d_form.overall * kept * form.overall
    d.shared.form_gain += d_form.overall * surprise
    d_surprise = d_form.overall * shared.form_gain
    d_form.overall *= shared.form_keep
    if has_been_seen(trace.memory):
        fading = 1 - shared.repeat_form_keep
        d_passed = d_form.after_pass * trace.memory.result
        d_missed = d_form.after_miss * (1 - trace.memory.result)
        d.shared.repeat_form_keep += kept * (
            d_passed * form.after_pass + d_missed * form.after_miss
        )
        d.shared.repeat_form_gain += (d_passed + d_missed) * surprise
        d_surprise += (d_passed + d_missed) * shared.repeat_form_gain
        d_form.after_pass -= d_passed * fading
        d_form.after_miss -= d_missed * fading
    else:
        d.shared.first_form_keep += d_form.first_sight * kept * form.first_sight
        d.shared.first_form_gain += d_form.first_sight * surprise
        d_surprise += d_form.first_sight * shared.first_form_gain
        d_form.first_sight *= shared.first_form_keep

    d_kept = d_form.overall * form.overall + d_form.first_sight * form.first_sight
    d_kept += d_form.after_pass * form.after_pass + d_form.after_miss * form.after_miss
    d.shared.form_carry += d_kept * (1 - form_left(trace.pause_days))
    d.trace.recall -= d_surprise
    d_form.overall *= kept
    d_form.first_sight *= kept
    d_form.after_pass *= kept
    d_form.after_miss *= kept


@inner
def _update_skill_back(at: Frame, d: Frame, answer: Answer, skill: Record, d_skill: Record) -> None:
    shared, trace, share, doubt = at.shared, at.trace, at.trace.topic.share, 1 - skill.certainty
    gain = shared.skill_variance * doubt * share * trace.damping

    d.shared.skill_form_keep += d_skill.form * skill.form
    d.shared.skill_form_gain += d_skill.form * surprise_of(answer, trace)
    d.trace.recall -= d_skill.form * shared.skill_form_gain
    d_skill.form *= shared.skill_form_keep

    removed = gain * share * trace.information
    d.shared.skill_drift -= d_skill.certainty * (skill.certainty + doubt * removed)
    d_certainty = d_skill.certainty * (1 - shared.skill_drift)
    d_gain = d_skill.level * trace.score + d_certainty * doubt * share * trace.information
    d.trace.score += d_skill.level * gain
    d.trace.information += d_certainty * doubt * gain * share
    d.trace.damping += d_gain * shared.skill_variance * doubt * share
    d.shared.skill_variance += d_gain * doubt * share * trace.damping
    d_skill.certainty = d_certainty * (1 - removed)
    d_skill.certainty -= d_gain * shared.skill_variance * share * trace.damping


@inner
def _quality_back(at: Frame, d: Frame, answer: Answer, d_quality: float) -> None:
    if not answer.tested:
        d.shared.quality_study += d_quality
        return
    hard, easy, slowness = quality_inputs(answer, at.trace)
    d.records.quiz.quality += d_quality
    d.shared.quality_hard += d_quality * hard
    d.shared.quality_easy += d_quality * easy
    d.shared.quality_slowness += d_quality * slowness


@inner
def _update_memory_back(at: Frame, d: Frame, answer: Answer) -> float:
    """Returns the derivative in the answer's quality."""
    shared, trace, memory, d_memory = at.shared, at.trace, at.trace.memory, d.records.memory
    passed, missed, studied = answer.result, 1 - answer.result, not answer.tested
    quality, recall = quality_of(shared, at.records.quiz, answer, trace), trace.recall
    credit = answer.tested * passed * math.exp(shared.ease_quality * quality)
    free = LOWEST_LOG_STABILITY < at.records.memory.log_stability < HIGHEST_LOG_STABILITY
    d_stability = d_memory.log_stability * free
    d_ease, d_answer = d_memory.ease, d_memory.last_answer
    d.shared.ease_no_feedback -= d_ease * missed * (not answer.feedback)

    convincing = sigmoid(
        shared.answer_pass + shared.answer_quality * quality + shared.answer_study * studied
    )
    raised = convincing > memory.last_answer
    d_convincing = d_answer * passed * raised * convincing * (1 - convincing)
    d.shared.answer_pass += d_convincing
    d.shared.answer_quality += d_convincing * quality
    d.shared.answer_study += d_convincing * studied
    d.shared.answer_miss_keep += d_answer * missed * memory.last_answer
    d_memory.last_answer *= passed * (not raised) + missed * shared.answer_miss_keep
    d_quality = d_convincing * shared.answer_quality

    if has_been_seen(memory):
        spaced = trace.days / (trace.days + math.exp(shared.log_massed_days))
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
        d.shared.log_massed_days -= d_spaced * spaced * (1 - spaced)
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
    return float(d_quality + d_log_credit * shared.ease_quality)


@inner
def _stability_back(at: Frame, d: Frame, missed: float, quality: float, d_after: float) -> float:
    """For a repeat. Returns the derivative in the answer's quality."""
    shared, age, before = at.shared, at.trace.age, at.trace.memory.log_stability
    repeat = at.records.item.repeat
    spacing = math.exp(shared.spacing_power * age) - 1
    growth = shared.growth + quality + shared.growth_item * repeat
    factor = math.exp(growth - shared.growth_saturation * before)

    d_grown = d_after
    if missed:
        grown = before + math.log(1 + spacing * factor)
        lapse = shared.lapse + shared.lapse_stability * grown - shared.lapse_age * age
        d_lapse = -d_after * missed * sigmoid(lapse)
        d.shared.lapse += d_lapse
        d.shared.lapse_stability += d_lapse * grown
        d.shared.lapse_age -= d_lapse * age
        d.trace.age -= d_lapse * shared.lapse_age
        d_grown += d_lapse * shared.lapse_stability

    d_spacing = d_grown * factor / (1 + spacing * factor)
    d_growth = d_spacing * spacing
    d.shared.growth += d_growth
    d.shared.growth_item += d_growth * repeat
    d.shared.growth_saturation -= d_growth * before
    d.shared.spacing_power += d_spacing * (spacing + 1) * age
    d.trace.age += d_spacing * (spacing + 1) * shared.spacing_power
    d.records.memory.log_stability = d_grown - d_growth * shared.growth_saturation
    return float(d_growth)
