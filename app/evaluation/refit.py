"""A refit and its checks, as a function of the log. The worker and `--live` both run it."""

from collections import Counter
from functools import partial
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from app.evaluation.accuracy import Accuracy
from app.evaluation.promotion import FEWEST_REVIEWS, Comparison, Contest, hold_contest
from app.evaluation.shift import interval_days, reference_days, shift
from app.evaluation.split import latest_part
from app.model.fit.fitter import fit
from app.model.fit.pieces import sample_learners
from app.model.fit.weights import fit_weights
from app.model.histories import SPACED_DAYS, gap_days
from app.model.kernels.compiled import Floats
from app.model.log import Log
from app.model.model import Model, default_model
from app.model.quiz_tally import usual_quiz_types
from app.progress import Progress, silent

FAR = 2.0  # the factor by which an interval may move with no evidence
_SLACK_DAYS = 2.0  # early curves are so flat that a point of recall can double an interval
# The last holds intervals where the defaults have them, and takes only the rest from the log.
_FINAL_FITS = {
    1.0: "Fitting on all events",
    20.0: "Fitting again, held more firmly",
    1000.0: "Fitting all but the intervals",
}
_TARGET_RECALL = 0.9
_SHIFT_SAMPLE_EVENTS = 200_000
# So that one person cannot stop all fits by answering oddly under a quiz type of their own.
_FEWEST_LEARNERS_TO_OBJECT = 3


class Refit(NamedTuple):
    model: Model
    against_defaults: bool  # `held_out` compares with the shipped defaults, not the active model
    held_out: Comparison | None
    shift: dict[str, float] | None
    objection: str | None  # why it should not be activated
    accuracy: Accuracy | None  # of the candidate, on the held-out reviews


class Move(NamedTuple):
    default_days: float
    old_days: float
    new_days: float

    @property
    def is_far(self) -> bool:
        """A move back toward the defaults needs no evidence: they are what holds without any."""
        low, high = sorted((self.default_days, self.old_days))
        return not low / FAR - _SLACK_DAYS <= self.new_days <= high * FAR + _SLACK_DAYS


def refit(log: Log, unseen: NDArray[np.bool_], active: Model, progress: Progress = silent) -> Refit:
    """`unseen` marks the events that `active` was not fitted to. The log must not be empty."""
    latest, is_review = latest_part(log), log.events.tested()
    against_defaults = np.count_nonzero(latest & unseen & is_review) < FEWEST_REVIEWS
    held_out, rival = (latest, default_model()) if against_defaults else (latest & unseen, active)

    model = fit(log.take(~held_out), partial(progress, "Fitting a candidate"))
    contest, accuracy = hold_contest(model, rival, log, held_out)
    objection = _worse(contest, log, "the defaults" if against_defaults else "the active one")
    before = _Before(sample_learners(log, _SHIFT_SAMPLE_EVENTS), active)
    if not objection:
        # If a fit goes too far, one that is held more firmly can still take what the log does show.
        for hold, stage in _FINAL_FITS.items():
            model = fit(log, partial(progress, stage), hold=hold)
            if all(_is_proven(move, contest) for move in before.moves(model) if move.is_far):
                break
    checks = contest.compare(), before.shift(model), objection, accuracy
    return Refit(model, bool(against_defaults), *checks)


class _Before:
    """The intervals that a new model's are compared with."""

    def __init__(self, log: Log, active: Model) -> None:
        self._log, self._models = log, (default_model(), active)
        scheduled = fit_weights(log).scheduled_quiz
        self._quiz_type = active.quiz_type if scheduled is None else log.quiz_types[scheduled]
        self._days = [interval_days(model, log, _TARGET_RECALL) for model in self._models]

    def shift(self, model: Model) -> dict[str, float] | None:
        ratios = self._reference(model) / self._reference(self._models[1])
        return shift(self._days[1], interval_days(model, self._log, _TARGET_RECALL), ratios)

    def moves(self, model: Model) -> list[Move]:
        return [*self._learners_move(model), *self._reference_moves(model)]

    def _learners_move(self, model: Model) -> list[Move]:
        """Each learner has one vote, if they have ever come back to an item on another day."""
        log, owner = self._log, self._log.memories.learner
        voters = np.unique(log.events.learner[gap_days(log) > SPACED_DAYS])
        if not (rows := np.isin(owner, voters) & ~np.isnan(self._days[0])).any():
            return []
        shares = 1 / np.bincount(owner[rows])[owner[rows]]
        medians = (
            float(np.quantile(days[rows], 0.5, weights=shares, method="inverted_cdf"))
            for days in (*self._days, interval_days(model, log, _TARGET_RECALL))
        )
        return [Move(*medians)]

    def _reference_moves(self, model: Model) -> list[Move]:
        """All at one pace, or a proven change to an early interval would count again later."""
        pace = self._reference(default_model())
        days = (self._reference(each, pace).ravel().tolist() for each in (*self._models, model))
        return list(map(Move, *days))

    def _reference(self, model: Model, pace: Floats | None = None) -> Floats:
        return reference_days(model, self._quiz_type, _TARGET_RECALL, pace)


def _worse(contest: Contest, log: Log, rival: str) -> str | None:
    """For all learners, or for those of one quiz type: a majority's gain does not excuse that."""
    if (overall := contest.compare()) and overall.clearly_worse:
        return f"it is clearly worse than {rival} on held-out events"
    usual = usual_quiz_types(log, "")
    for quiz_type, learners in Counter(usual).items():
        if learners >= _FEWEST_LEARNERS_TO_OBJECT:
            own = contest.compare(np.array([name == quiz_type for name in usual])[contest.learner])
            if own and own.learners >= _FEWEST_LEARNERS_TO_OBJECT and own.clearly_worse:
                return f"it is clearly worse than {rival} for those who mostly answer {quiz_type!r}"
    return None


def _is_proven(move: Move, contest: Contest) -> bool:
    """A far move needs held-out reviews at such gaps, and must predict them better."""
    found = contest.compare(contest.gap_days >= min(move.old_days, move.new_days) / 2)
    return found is not None and found.log_loss < found.active_log_loss
