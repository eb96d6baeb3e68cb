"""The score to expect on a test of many items."""

from collections.abc import Sequence
from statistics import NormalDist
from typing import NamedTuple

import numpy as np

from app.model.kernels.compiled import Floats
from app.model.summaries import Estimate

_NINETY_PERCENT = NormalDist().inv_cdf(0.95)
# What all of a learner's items share and the model cannot see: the day, the room, the paper.
_LEAST_DOUBT_LOG_ODDS = 0.2
_EDGE = 1e-9


class Score(NamedTuple):
    """The share of right answers."""

    mean: float
    variance: float

    def estimate(self) -> Estimate:
        margin = _NINETY_PERCENT * self.variance**0.5
        return Estimate(self.mean, max(self.mean - margin, 0.0), min(self.mean + margin, 1.0))


def expected_score(recall: Floats, ability: Estimate) -> Score:
    """Each answer is a coin toss, and doubt about the learner moves all the coins together."""
    ends = np.clip([ability.low, ability.high], _EDGE, 1 - _EDGE)
    doubt = np.ptp(np.log(ends / (1 - ends))) / (2 * _NINETY_PERCENT)
    slope = float(np.mean(recall * (1 - recall)))  # of the score in the log-odds
    shared = slope**2 * (doubt**2 + _LEAST_DOUBT_LOG_ODDS**2)
    return Score(float(recall.mean()), slope / len(recall) + float(shared))


def one_of(scores: Sequence[Score]) -> Score:
    """One learner's score, when any of these futures may come about."""
    means, variances = np.transpose(scores)
    return Score(float(means.mean()), float(variances.mean() + means.var()))


def mean_of(scores: Sequence[Score]) -> Score:
    """The mean of several learners' scores."""
    means, variances = np.transpose(scores)
    return Score(float(means.mean()), float(variances.mean() / len(scores)))
