"""The derivative of `learner.py`, in the notation of `reverse_terms.py`.

It also restores the weights and covariance, which is cheaper than taping the covariance.
"""

import math

from app.model.fit.reverse_terms import Frame
from app.model.kernels.algebra import add_outer, multiply
from app.model.kernels.compiled import inner
from app.model.learner import drift_scale
from app.model.params import LOWEST_WEIGHTS
from app.model.records import FORMS, LASTING_TERMS, TERMS


@inner
def keep_in_bounds_back(at: Frame, d: Frame) -> None:
    learner, d_weights = at.records.learner, d.records.learner.weights
    covariance, d_covariance = learner.covariance, d.records.learner.covariance
    for i in range(LASTING_TERMS):
        d_weights[i] *= learner.weights[i] > LOWEST_WEIGHTS[i]
    for i in range(LASTING_TERMS - 1, -1, -1):
        push, d_shortfall = at.trace.pushed[i], 0.0
        if push:
            for j in range(TERMS):
                d_shortfall += d_weights[j] * covariance[i, j] / covariance[i, i]
                d_covariance[i, j] += push * d_weights[j] / 2
                d_covariance[j, i] += push * d_weights[j] / 2
            d_covariance[i, i] -= d_shortfall * push
            d_weights[i] -= d_shortfall


@inner
def update_weights_back(at: Frame, d: Frame) -> None:
    learner, trace, d_learner = at.records.learner, at.trace, d.records.learner
    x, direction, d_direction = trace.terms, trace.direction, d.trace.direction
    stride, shrinkage = trace.score * trace.damping, trace.information * trace.damping

    d_shrinkage, d_stride = -multiply(d_direction, d_learner.covariance, direction), 0.0
    add_outer(learner.covariance, shrinkage, direction, direction)
    for i in range(TERMS):
        learner.weights[i] = trace.weights[i]
        d_direction[i] = d_learner.weights[i] * stride - 2 * shrinkage * d_direction[i]
        d_stride += d_learner.weights[i] * direction[i]

    d_damping = d.trace.damping + d_stride * trace.score + d_shrinkage * trace.information
    d_spread = -d_damping * trace.damping**2 * trace.information
    d.trace.score += d_stride * trace.damping
    d.trace.information += d_shrinkage * trace.damping - d_damping * trace.damping**2 * trace.spread
    d.trace.topic.variance += d_spread * trace.load**2
    d.trace.load += d_spread * 2 * trace.load * trace.topic.variance

    for i in range(TERMS):
        d_direction[i] += d_spread * x[i]
    multiply(d.trace.terms, learner.covariance, d_direction)
    add_outer(d_learner.covariance, 0.5, d_direction, x)
    add_outer(d_learner.covariance, 0.5, x, d_direction)
    for i in range(TERMS):
        d.trace.terms[i] += d_spread * direction[i]


@inner
def let_time_pass_back(at: Frame, d: Frame) -> None:
    shared, trace, d_weights = at.shared, at.trace, d.records.learner.weights
    covariance, d_covariance = at.records.learner.covariance, d.records.learner.covariance
    drift, d_drift = drift_scale(shared, trace), 0.0
    for i in range(LASTING_TERMS):
        if trace.drifted[i]:
            covariance[i, i] -= drift * shared.drift[i] ** 2
            d.shared.drift[i] += d_covariance[i, i] * 2 * drift * shared.drift[i]
            d_drift += d_covariance[i, i] * shared.drift[i] ** 2
    d.shared.drift_away += d_drift * math.log(1 + trace.pause_days)

    for n in range(FORMS - 1, -1, -1):
        term, kept, row = LASTING_TERMS + n, trace.form_kept[n], trace.form_covariance[n]
        d_variance, spread = d_covariance[term, term], shared.spread[term]
        d.shared.spread[term] += d_variance * 2 * spread * (1 - kept**2)
        d_kept = d_weights[term] * trace.weights[term] - d_variance * 2 * kept * spread**2
        d_weights[term] *= kept
        d_covariance[term, term] *= kept
        for i in range(TERMS):
            d_kept += 2 * d_covariance[term, i] * row[i]
            d_covariance[term, i] = d_covariance[i, term] = kept * d_covariance[term, i]
            covariance[term, i] = covariance[i, term] = row[i]
        d.trace.form_kept[n] += d_kept
