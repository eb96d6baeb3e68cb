"""What an answer does to the learner: their weights and their pace."""

import math

from app.model.answer import Answer
from app.model.curve import has_been_seen
from app.model.kernels.algebra import add_outer, multiply
from app.model.kernels.compiled import Record, inner
from app.model.params import LOWEST_WEIGHTS
from app.model.records import FORMS, LASTING_TERMS, TERMS

SLOWNESS_LIMIT = 2.0
USUAL_WINDOW = 100  # answers
# Without this limit, a weight that no answer tests for years would be thrown far by the first one.
DRIFT_LIMIT = 1.0


@inner
def update_learner(shared: Record, learner: Record, answer: Answer, trace: Record) -> None:
    _let_time_pass(shared, learner, trace)
    _update_weights(learner, trace)
    _keep_in_bounds(learner, trace)
    _update_pace(learner, answer)
    learner.time_us = answer.time_us
    learner.answers += 1
    learner.first_sights += answer.practises and not has_been_seen(trace.memory)


@inner
def drift_scale(shared: Record, trace: Record) -> float:
    return float(1 + shared.drift_away * math.log(1 + trace.pause_days))


@inner
def _let_time_pass(shared: Record, learner: Record, trace: Record) -> None:
    """Form gives way to new form, and the other weights drift."""
    covariance, drift = learner.covariance, drift_scale(shared, trace)
    for form in range(FORMS):
        term, kept = LASTING_TERMS + form, trace.form_kept[form]
        learner.weights[term] *= kept
        for i in range(TERMS):
            trace.form_covariance[form, i] = covariance[term, i]
            covariance[term, i] = covariance[i, term] = kept * covariance[term, i]
        covariance[term, term] *= kept
        covariance[term, term] += (1 - kept**2) * shared.spread[term] ** 2
    for i in range(LASTING_TERMS):
        trace.drifted[i] = covariance[i, i] < DRIFT_LIMIT
        covariance[i, i] += trace.drifted[i] * drift * shared.drift[i] ** 2


@inner
def _update_weights(learner: Record, trace: Record) -> None:
    """One step of an extended Kalman filter."""
    direction, topic = trace.direction, trace.topic
    trace.spread = multiply(direction, learner.covariance, trace.terms)
    trace.spread += trace.load**2 * topic.variance
    trace.damping = 1 / (1 + trace.information * trace.spread)
    stride, root = trace.score * trace.damping, math.sqrt(trace.information * trace.damping)
    for i in range(TERMS):
        learner.weights[i] += direction[i] * stride
        trace.shrinkage[i] = root * direction[i]
    add_outer(learner.covariance, -1.0, trace.shrinkage, trace.shrinkage)


@inner
def _keep_in_bounds(learner: Record, trace: Record) -> None:
    """What a weight cannot take goes to those that vary with it, or the evidence would be lost."""
    weights, covariance = learner.weights, learner.covariance
    for i in range(LASTING_TERMS):
        trace.pushed[i] = 0.0
        if weights[i] < LOWEST_WEIGHTS[i] and covariance[i, i] > 0:
            trace.pushed[i] = (LOWEST_WEIGHTS[i] - weights[i]) / covariance[i, i]
            for j in range(TERMS):
                weights[j] += trace.pushed[i] * covariance[i, j]
    for i in range(LASTING_TERMS):
        weights[i] = max(weights[i], LOWEST_WEIGHTS[i])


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
