"""A candidate against the active model, on reviews that neither was fitted to."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from app.evaluation.scores import review_losses
from app.model.log import Kind, Log
from app.model.model import Model
from app.model.replay import predict_log

_PART_EVENTS = 1_000_000
_FEWEST_REVIEWS = 30  # below this, a standard error says little
_NEGLIGIBLE_LOSS = 0.002


class Comparison(NamedTuple):
    reviews: int
    log_loss: float
    active_log_loss: float
    standard_error: float  # of the difference

    @property
    def clearly_worse(self) -> bool:
        margin = max(2 * self.standard_error, _NEGLIGIBLE_LOSS)
        return self.log_loss - self.active_log_loss > margin


def compare(
    candidate: Model, active: Model, log: Log, held_out: NDArray[np.bool_]
) -> Comparison | None:
    """None if too few reviews are held out to tell."""
    scored = held_out & (log.events.kind == Kind.REVIEW)
    if (reviews := int(scored.sum())) < _FEWEST_REVIEWS:
        return None

    def losses(model: Model) -> NDArray[np.float64]:
        parts = []
        for run in log.runs(_PART_EVENTS):
            part, rows = log.part(*run), slice(*run)
            recall, _ = predict_log(model, part)
            parts.append(review_losses(recall[scored[rows]], part.events.result[scored[rows]]))
        return np.concatenate(parts)

    ours, theirs = losses(candidate), losses(active)
    standard_error = float(np.std(ours - theirs, ddof=1) / np.sqrt(reviews))
    return Comparison(reviews, float(ours.mean()), float(theirs.mean()), standard_error)
