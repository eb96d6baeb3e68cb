"""A candidate against the active model, on reviews that neither was fitted to."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from app.evaluation.accuracy import Accuracy, accuracy
from app.evaluation.scores import review_losses
from app.model.fit.weights import learner_weights
from app.model.histories import gap_days
from app.model.kernels.compiled import Floats
from app.model.log import MICROSECONDS_PER_DAY, Log
from app.model.model import Model
from app.model.replay import predict_log

FEWEST_REVIEWS = 30  # below this, a standard error says little
_PART_EVENTS = 1_000_000
_NEGLIGIBLE_LOSS = 0.002


class Comparison(NamedTuple):
    """Losses are weighted as in a fit, so that no learner decides it alone."""

    reviews: int
    learners: int
    log_loss: float
    active_log_loss: float
    standard_error: float  # of the difference

    @property
    def clearly_worse(self) -> bool:
        margin = max(2 * self.standard_error, _NEGLIGIBLE_LOSS)
        return self.log_loss - self.active_log_loss > margin


class Contest(NamedTuple):
    """A column for each held-out review."""

    learner: NDArray[np.int32]
    day: NDArray[np.int64]
    gap_days: Floats
    weight: Floats
    loss: Floats
    active_loss: Floats

    def compare(self, rows: NDArray[np.bool_] | slice = slice(None)) -> Comparison | None:
        """None if these reviews are too few to tell."""
        learner, day, _, weight, loss, active_loss = (column[rows] for column in self)
        if len(loss) < FEWEST_REVIEWS:
            return None
        shares, excess = weight / weight.sum(), loss - active_loss
        deviations = shares * (excess - np.sum(shares * excess))
        # One learner's answers are alike, so the error counts learners. With only one learner it
        # counts their days, and with only one day their reviews.
        units = next(unit for unit in (learner, day, np.arange(len(loss))) if np.ptp(unit))
        sums = np.bincount(np.unique(units, return_inverse=True)[1], deviations)
        return Comparison(
            len(loss),
            len(np.unique(learner)),
            float(np.sum(shares * loss)),
            float(np.sum(shares * active_loss)),
            float(np.sqrt(np.sum(sums**2) * len(sums) / (len(sums) - 1))),
        )


def hold_contest(
    candidate: Model, active: Model, log: Log, held_out: NDArray[np.bool_]
) -> tuple[Contest, Accuracy | None]:
    """With the candidate's accuracy by itself, in which every review counts alike."""
    scored, parts = held_out & log.events.tested(), []
    weights = learner_weights(log)
    for run in log.runs(_PART_EVENTS):
        part, rows = log.part(*run), scored[slice(*run)]
        recalls = (predict_log(model, part)[0][rows] for model in (candidate, active))
        parts.append((gap_days(part)[rows], weights[slice(*run)][rows], *recalls))
    gaps, weight, recall, active_recall = map(np.concatenate, zip(*parts, strict=True))
    learner, result = log.events.learner[scored], log.events.result[scored]
    day = log.events.time_us[scored] // MICROSECONDS_PER_DAY
    losses = review_losses(recall, result), review_losses(active_recall, result)
    return Contest(learner, day, gaps, weight, *losses), accuracy(recall, result, learner, day)
