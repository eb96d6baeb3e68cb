"""Chooses BEMB's dimension and priors on answers held out of its training log."""

from functools import cache

import numpy as np

from app.evaluation.scores import review_losses
from app.evaluation.split import validation_part
from app.evaluation.trial import Cohorts
from app.model.log import Kind, Log
from app.research.models.bemb import Form, Settings, fit_bemb

_CHOICES = {
    "item_variance": (0.003, 0.01, 0.03, 0.1, 0.3, 1.0),
    "dimension": (1, 2, 5, 10, 20),
    "coefficient_variance": (0.01, 0.03, 0.1, 0.3, 1.0, 3.0),
}
_START = Settings(dimension=5)
_ROUNDS = 12  # enough to rank settings
_MOST_EVENTS = 1_500_000
_WORTHWHILE = 2e-4  # in log loss


def choose_settings(log: Log, form: Form, cohorts: Cohorts = ()) -> Settings:
    """Move one setting at a time to a neighbouring value, for as long as that helps."""
    log = log.take(log.events.learner % (len(log) // _MOST_EVENTS + 1) == 0)
    held = validation_part(log)
    scored = held & (log.events.kind == Kind.REVIEW)
    if not scored.any():
        return _START
    training = log.take(~held)
    # Only learners with held-out answers need be followed.
    followed = np.isin(log.events.learner, log.events.learner[scored])
    tested, scored = log.take(followed), scored[followed]

    @cache
    def loss(settings: Settings) -> float:
        recall = fit_bemb(training, form, settings, cohorts, _ROUNDS).predict(tested).recall
        return float(review_losses(recall[scored], tested.events.result[scored]).mean())

    best = _START
    for name, values in _CHOICES.items():
        if name == "coefficient_variance" and form is Form.EMBEDDINGS:
            continue
        at = values.index(getattr(best, name))
        for onward in (values[at + 1 :], values[:at][::-1]):
            for value in onward:
                other = Settings._make((best._asdict() | {name: value}).values())
                if loss(other) > loss(best) - _WORTHWHILE:
                    break
                best = other
    return best
