"""The score to expect on a test of many items."""

import math
from collections.abc import Sequence
from statistics import NormalDist, fmean
from typing import NamedTuple

from app.model.kernels.compiled import Floats
from app.model.summaries import Estimate

_NINETY_PERCENT = NormalDist().inv_cdf(0.95)
# What all of a learner's items share and the model cannot see: the day, the room, the paper.
_LEAST_DOUBT_LOG_ODDS = 0.2
_EDGE = 1e-9


class ExamScore(NamedTuple):
    """The share of right answers."""

    mean: float
    luck_variance: float
    doubt: float  # a standard deviation: how far the model may be out, for all answers at once

    def estimate(self) -> Estimate:
        margin = _NINETY_PERCENT * (self.luck_variance + self.doubt**2) ** 0.5
        return Estimate(self.mean, max(self.mean - margin, 0.0), min(self.mean + margin, 1.0))


def expected_score(recall: Floats, ability: Estimate) -> ExamScore:
    """Each answer is a coin toss, and doubt about the learner moves all the coins together."""
    low, high = (min(max(end, _EDGE), 1 - _EDGE) for end in (ability.low, ability.high))
    log_odds = (math.log(high / (1 - high)) - math.log(low / (1 - low))) / (2 * _NINETY_PERCENT)
    slope = float(recall @ (1 - recall)) / len(recall)  # of the score in the log-odds
    doubt = slope * math.hypot(log_odds, _LEAST_DOUBT_LOG_ODDS)
    return ExamScore(float(recall.sum()) / len(recall), slope / len(recall), doubt)


def mean_of(scores: Sequence[ExamScore]) -> ExamScore:
    """Of learners who sit one test. Their luck evens out, but not the doubt.

    They have one teacher and one paper, and are judged by one model, so it errs alike for all.
    """
    mean, luck_variance, doubt = map(fmean, zip(*scores, strict=True))
    return ExamScore(mean, luck_variance / len(scores), doubt)
