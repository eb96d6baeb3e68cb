"""What an answer does to the learner: their weights, form, skills and pace."""

import math

from app.model.answer import Answer
from app.model.curve import has_been_seen, recent_left
from app.model.draw import EventRecords
from app.model.kernels.algebra import add_outer, multiply
from app.model.kernels.compiled import Record, inner
from app.model.lasting import count_answer, pull_back, skill_rate, steadied_rate
from app.model.mastery import points_after
from app.model.params import LOWEST_WEIGHTS
from app.model.records import TERMS

SLOWNESS_LIMIT = 2.0
USUAL_WINDOW = 100  # answers
# Without this limit, a weight that no answer tests for years would be thrown far by the first one.
DRIFT_LIMIT = 1.0


@inner
def update_learner(shared: Record, records: EventRecords, answer: Answer, trace: Record) -> None:
    learner = records.learner
    trace.form, trace.lasting_rate = learner.form, count_answer(learner, answer.time_us, trace)
    trace.pull_back = pull_back(shared, trace)
    _update_weights(shared, learner, trace)
    _update_lasting_weights(learner, trace)
    _update_form(shared, learner.form, trace)
    for slot in records.slots:
        skill, was_seen = records.skills[slot], has_been_seen(trace.memory)
        _update_skill(shared, skill, trace)
        points = points_after(skill.mastery_points, answer.result, was_seen, trace.days)
        skill.mastery_points = points
    _update_pace(learner, answer)
    _update_usual_terms(learner, trace)
    learner.time_us = answer.time_us
    learner.answers += 1


@inner
def drift_scale(shared: Record, trace: Record) -> float:
    return float(1 + shared.drift_away * math.log(1 + trace.pause_days))


@inner
def skill_variance(shared: Record, topic: Record) -> float:
    return float(shared.skill_variance * (1 - topic.certainty) * topic.share)


@inner
def _update_weights(shared: Record, learner: Record, trace: Record) -> None:
    """One step of an extended Kalman filter, with the weights then kept within their bounds."""
    covariance, direction, x = learner.covariance, trace.direction, trace.terms
    drift = drift_scale(shared, trace)
    for i in range(TERMS):
        trace.drifted[i] = covariance[i, i] < DRIFT_LIMIT
        covariance[i, i] += trace.drifted[i] * drift * shared.drift[i] ** 2
    trace.spread = skill_variance(shared, trace.topic) + multiply(direction, covariance, x)
    trace.damping = 1 / (1 + trace.information * trace.spread)

    for i in range(TERMS):
        trace.weights[i] = learner.weights[i]
        moved = learner.weights[i] + direction[i] * trace.score * trace.damping
        moved += shared.reversion * (shared.weight[i] - moved)
        moved += trace.pull_back * (learner.lasting_weights[i] - moved)
        learner.weights[i] = max(moved, LOWEST_WEIGHTS[i])
        trace.shrinkage[i] = math.sqrt(trace.information * trace.damping) * direction[i]
    add_outer(covariance, -1.0, trace.shrinkage, trace.shrinkage)


@inner
def _update_lasting_weights(learner: Record, trace: Record) -> None:
    rate, lasting = steadied_rate(trace), learner.lasting_weights
    for i in range(TERMS):
        trace.lasting_weights[i] = lasting[i]
        lasting[i] += rate * (learner.weights[i] - lasting[i])


@inner
def form_kept(shared: Record, trace: Record) -> float:
    left = recent_left(trace.pause_days)
    return float(left + (1 - left) * shared.form_carry)


@inner
def _update_form(shared: Record, form: Record, trace: Record) -> None:
    """Running sums of recent surprises, which mostly end with the sitting."""
    kept, surprise = form_kept(shared, trace), trace.surprise
    form.overall = kept * shared.form_keep * form.overall + shared.form_gain * surprise
    form.first_sight *= kept
    form.repeat *= kept
    if has_been_seen(trace.memory):
        form.repeat = shared.repeat_form_keep * form.repeat + shared.repeat_form_gain * surprise
    else:
        form.first_sight *= shared.first_form_keep
        form.first_sight += shared.first_form_gain * surprise


@inner
def _update_skill(shared: Record, skill: Record, trace: Record) -> None:
    """The same Kalman step, with each tag taken as independent of all else."""
    share = trace.topic.share
    gain = shared.skill_variance * (1 - skill.certainty) * share * trace.damping
    skill.level += gain * trace.score
    skill.level += trace.pull_back * (skill.lasting_level - skill.level)
    skill.lasting_level += skill_rate(skill, trace) * (skill.level - skill.lasting_level)
    skill.certainty += (1 - skill.certainty) * gain * share * trace.information
    skill.certainty *= 1 - shared.skill_drift
    skill.form = shared.skill_form_keep * skill.form + shared.skill_form_gain * trace.surprise
    skill.answers += 1


@inner
def slowness_of(learner: Record, answer: Answer) -> float:
    """How slow the answer was for this learner, as a log ratio."""
    if math.isnan(answer.log_duration) or not learner.timed_answers:
        return 0.0
    excess = answer.log_duration - learner.usual_log_duration
    return float(min(max(excess, -SLOWNESS_LIMIT), SLOWNESS_LIMIT))


@inner
def _update_pace(learner: Record, answer: Answer) -> None:
    if not math.isnan(answer.log_duration):
        learner.timed_answers += 1
        excess = answer.log_duration - learner.usual_log_duration
        learner.usual_log_duration += excess / min(learner.timed_answers, USUAL_WINDOW)


@inner
def _update_usual_terms(learner: Record, trace: Record) -> None:
    """Much-reviewed memories count for less: they are far from the summaries' reference."""
    weight = 1 / (1 + trace.memory.reviews)
    learner.usual_weight += weight
    rate = weight / min(learner.usual_weight, USUAL_WINDOW)
    for i in range(TERMS):
        learner.usual_terms[i] += rate * (trace.terms[i] - learner.usual_terms[i])
