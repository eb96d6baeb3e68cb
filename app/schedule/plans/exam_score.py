"""The score to expect on a test of many items."""

import math
from collections.abc import Sequence
from statistics import NormalDist, fmean
from typing import NamedTuple

import numpy as np

from app.model.doubt import Doubt, Groups
from app.model.kernels.compiled import Floats
from app.model.summaries import Estimate, estimates
from app.schedule.memories.memory_table import MemoryTable
from app.schedule.policies.rules import Mask

_NINETY_PERCENT = NormalDist().inv_cdf(0.95)
# What all of a learner's items share and the model cannot see: the day, the room, the paper.
_LEAST_DOUBT_LOG_ODDS = 0.2
_ROWS_FOR_DOUBT = 200


class ExamScore(NamedTuple):
    """The share of right answers."""

    mean: float
    luck_variance: float
    doubt: float  # a standard deviation: how far the model may be out, for all answers at once

    def estimate(self) -> Estimate:
        """Doubt acts in log-odds, so however wide it is, it stops short of 0 and 1."""
        mean, luck = self.mean, _NINETY_PERCENT * self.luck_variance**0.5
        variance = (self.doubt / max(mean * (1 - mean), 1e-12)) ** 2
        _, low, high = estimates(np.array(mean), np.array(variance)).tolist()
        below, above = math.hypot(mean - low, luck), math.hypot(high - mean, luck)
        return Estimate(mean, max(mean - below, 0.0), min(mean + above, 1.0))


def learner_doubt(table: MemoryTable, recall: Floats, at_us: int) -> float:
    """A standard deviation in log-odds: how far the one learner may be misjudged on all rows."""
    rows = np.arange(0, len(table), 1 + len(table) // _ROWS_FOR_DOUBT)
    catalog, slopes = table.take(rows).catalog, recall[rows] * (1 - recall[rows])
    doubt = Doubt.of(table.model, table.learners[0].state, catalog, table.states[rows], at_us)
    return math.sqrt(doubt.of_sums(slopes / slopes.sum(), Groups.whole(len(rows)))[0])


def expected_score(recall: Floats, log_odds: float, is_skill: Mask) -> ExamScore:
    """Each card is a coin toss, and doubt about the learner moves all the coins together.

    A skill stands for any number of questions, so it adds no luck.
    """
    slopes = recall * (1 - recall) / len(recall)  # of the score in each one's log-odds
    doubt = float(slopes.sum()) * math.hypot(log_odds, _LEAST_DOUBT_LOG_ODDS)
    return ExamScore(float(recall.mean()), float(slopes[~is_skill].sum()) / len(recall), doubt)


def mean_of(scores: Sequence[ExamScore]) -> ExamScore:
    """Of learners who sit one test. Their luck evens out, but not the doubt.

    They have one teacher and one paper, and are judged by one model, so it errs alike for all.
    """
    mean, luck_variance, doubt = map(fmean, zip(*scores, strict=True))
    return ExamScore(mean, luck_variance / len(scores), doubt)
