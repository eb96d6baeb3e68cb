"""Follows learners' traits answer by answer, for the models that give learners parameters.

A learner's traits have a normal belief that takes one Laplace step at each answer (assumed density
filtering). So a model serves learners it was not fitted on, and never sees an answer early.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit, ndtri

from app.evaluation.prequential import Forecast
from app.model.kernels.compiled import Floats, kernel
from app.model.log import Log
from app.research.models.interface import timeless_forecast

_NINETY_PERCENT = ndtri(0.95)
# A sigmoid's mean over normal log-odds is near sigmoid(mean / sqrt(1 + this * variance)): MacKay.
_MODERATION = math.pi / 8


class Traits(NamedTuple):
    """Log-odds gain `loadings[item] @ traits`, and one coefficient for each track of the row."""

    loadings: Floats  # catalog items by traits
    prior_means: Floats  # learners by traits, each with variance 1
    track_start: NDArray[np.int64]  # by row, as in a sparse matrix
    tracks: NDArray[np.int64]
    track_variance: float


def follow_ability(log: Log, spread: float, before: Floats, after: Floats) -> Forecast:
    """With one trait, which counts alike for every item."""
    loadings, means = np.full((len(log.catalog.ids), 1), spread), np.zeros((log.learner_count, 1))
    no_tracks = np.zeros(len(log) + 1, np.int64), np.zeros(0, np.int64)
    return follow(log, Traits(loadings, means, *no_tracks, 0.0), before, after)


def follow(
    log: Log, traits: Traits, before: Floats, after: Floats, doubt: Floats | float = 0.0
) -> Forecast:
    """`before` and `after` are each row's log-odds without the learner, with variance `doubt`."""
    events = log.events
    means = np.array([before, after])
    variances = np.zeros_like(means) + doubt
    _add_learners(events.learner, events.item, events.result, traits, means, variances)
    forecast = timeless_forecast(log, *expit(means / np.sqrt(1 + _MODERATION * variances)))
    margin = np.where(np.isnan(forecast.recall), np.nan, _NINETY_PERCENT * np.sqrt(variances[0]))
    return forecast._replace(interval=(expit(means[0] - margin), expit(means[0] + margin)))


@kernel
def _add_learners(
    learner: NDArray[np.int32],
    item: NDArray[np.int32],
    result: NDArray[np.float32],
    traits: Traits,
    means: Floats,
    variances: Floats,
) -> None:
    size, track_count = traits.loadings.shape[1], len(traits.tracks)
    mean, gain, covariance = np.empty(size), np.empty(size), np.empty((size, size))
    track_mean, track_variance = np.zeros(track_count), np.full(track_count, traits.track_variance)
    for row in range(len(learner)):
        if row == 0 or learner[row] != learner[row - 1]:
            for j in range(size):
                mean[j] = traits.prior_means[learner[row], j]
                for k in range(size):
                    covariance[j, k] = j == k
        loading, shift, spread = traits.loadings[item[row]], 0.0, 0.0
        tracks = traits.tracks[traits.track_start[row] : traits.track_start[row + 1]]
        for j in range(size):
            gain[j] = 0.0
            for k in range(size):
                gain[j] += covariance[j, k] * loading[k]
            shift += mean[j] * loading[j]
            spread += gain[j] * loading[j]
        for track in tracks:
            shift += track_mean[track]
            spread += track_variance[track]
        means[0, row] += shift
        variances[0, row] += spread

        step = shrink = 0.0
        if not math.isnan(result[row]):
            score, information = evidence(means[0, row], variances[0, row], result[row])
            damping = 1 + information * spread
            step, shrink = score / damping, information / damping
        for j in range(size):
            mean[j] += step * gain[j]
            for k in range(size):
                covariance[j, k] -= shrink * gain[j] * gain[k]
        for track in tracks:
            track_mean[track] += step * track_variance[track]
            track_variance[track] -= shrink * track_variance[track] ** 2
        means[1, row] += shift + step * spread
        variances[1, row] += spread - shrink * spread**2


@kernel
def evidence(mean: float, variance: float, result: float) -> tuple[float, float]:
    """The expected slope and curvature of an answer's log likelihood, under normal log-odds."""
    scale = 1 / math.sqrt(1 + _MODERATION * variance)
    chance = 1 / (1 + math.exp(-scale * mean))
    return result - chance, scale * chance * (1 - chance)
