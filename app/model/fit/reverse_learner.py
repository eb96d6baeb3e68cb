"""The derivative of `learner.py` and `lasting.py`, in the notation of `reverse_update.py`."""

import math

from app.model.curve import has_been_seen, recent_left
from app.model.fit.reverse_curve import Frame
from app.model.kernels.algebra import add_outer, multiply
from app.model.kernels.compiled import Record, Records, inner
from app.model.lasting import USUAL_LEAD, early_share, skill_rate, steadied_rate
from app.model.learner import drift_scale, form_kept
from app.model.params import LOWEST_WEIGHTS
from app.model.records import TERMS


@inner
def update_learner_back(at: Frame, d: Frame, skills_before: Records) -> None:
    d_rate, lead = _update_lasting_weights_back(at, d), at.trace.recent_lead
    for tag, slot in enumerate(at.records.slots):
        d_rate += _update_skill_back(at, d, skills_before[tag], d.records.skills[slot])
    d.trace.recent_lead -= d_rate * steadied_rate(at.trace) * lead / (USUAL_LEAD**2 + lead**2)
    _update_form_back(at, d)
    _update_weights_back(at, d)
    d_unusual = d.trace.pull_back * (1 - recent_left(at.trace.pause_days))
    d.shared.pull_back += d_unusual * lead**2 / (1 + lead**2)
    d.trace.recent_lead += d_unusual * at.shared.pull_back * 2 * lead / (1 + lead**2) ** 2


@inner
def _update_lasting_weights_back(at: Frame, d: Frame) -> float:
    """Also restores them. Returns the derivative in `steadied_rate`."""
    learner, d_learner, before = at.records.learner, d.records.learner, at.trace.lasting_weights
    rate, d_rate = steadied_rate(at.trace), 0.0
    for i in range(TERMS):
        d_rate += d_learner.lasting_weights[i] * (learner.weights[i] - before[i])
        d_learner.weights[i] += d_learner.lasting_weights[i] * rate
        d_learner.lasting_weights[i] *= 1 - rate
        learner.lasting_weights[i] = before[i]
    return d_rate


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
        reverted = moved + shared.reversion * (shared.weight[i] - moved)
        d.trace.pull_back += d_moved * (learner.lasting_weights[i] - reverted)
        d_learner.lasting_weights[i] += d_moved * trace.pull_back
        d_moved *= 1 - trace.pull_back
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
def _update_form_back(at: Frame, d: Frame) -> None:
    shared, trace, form, d_form = at.shared, at.trace, at.trace.form, d.records.learner.form
    kept, surprise = form_kept(shared, trace), trace.surprise

    d.shared.form_keep += d_form.overall * kept * form.overall
    d.shared.form_gain += d_form.overall * surprise
    d.trace.surprise += d_form.overall * shared.form_gain
    d_form.overall *= shared.form_keep
    if has_been_seen(trace.memory):
        d.shared.repeat_form_keep += d_form.repeat * kept * form.repeat
        d.shared.repeat_form_gain += d_form.repeat * surprise
        d.trace.surprise += d_form.repeat * shared.repeat_form_gain
        d_form.repeat *= shared.repeat_form_keep
    else:
        d.shared.first_form_keep += d_form.first_sight * kept * form.first_sight
        d.shared.first_form_gain += d_form.first_sight * surprise
        d.trace.surprise += d_form.first_sight * shared.first_form_gain
        d_form.first_sight *= shared.first_form_keep

    d_kept = d_form.overall * form.overall + d_form.first_sight * form.first_sight
    d_kept += d_form.repeat * form.repeat
    d.shared.form_carry += d_kept * (1 - recent_left(trace.pause_days))
    d_form.overall *= kept
    d_form.first_sight *= kept
    d_form.repeat *= kept


@inner
def _update_skill_back(at: Frame, d: Frame, skill: Record, d_skill: Record) -> float:
    """Returns the derivative in `steadied_rate`."""
    shared, trace, share, doubt = at.shared, at.trace, at.trace.topic.share, 1 - skill.certainty
    gain = shared.skill_variance * doubt * share * trace.damping

    d.shared.skill_form_keep += d_skill.form * skill.form
    d.shared.skill_form_gain += d_skill.form * trace.surprise
    d.trace.surprise += d_skill.form * shared.skill_form_gain
    d_skill.form *= shared.skill_form_keep

    rate = skill_rate(skill, trace)
    ahead = skill.level + gain * trace.score - skill.lasting_level
    d_rate = d_skill.lasting_level * ahead * (1 - trace.pull_back)
    d_skill.level += d_skill.lasting_level * rate
    d_skill.lasting_level *= 1 - rate
    d.trace.pull_back -= d_skill.level * ahead
    d_skill.lasting_level += d_skill.level * trace.pull_back
    d_skill.level *= 1 - trace.pull_back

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
    return float(d_rate * (1 - early_share(skill, trace)))
