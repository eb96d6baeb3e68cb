"""The simulator's models of single memories, with the interface of the others."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from scipy.special import logit

from app.evaluation.prequential import Forecast
from app.model.kernels.compiled import Floats
from app.model.log import Kind, Log
from app.research.models.dash import Dash
from app.research.models.following import follow_ability
from app.research.models.interface import positions, previous_rows
from app.research.models.irt import regress_with_abilities
from app.research.models.logistic import indicators
from app.research.models.recurrence import Recurrence

_PRIOR_ANSWERS = 10  # how many of a learner's first sights weigh as much as the log's rate


@dataclass(frozen=True)
class ByMemory:
    """Nothing but a memory's own events moves it, so recall is known as soon as it is scheduled."""

    recurrence: Recurrence

    def predict(self, log: Log) -> Forecast:
        recall, is_new = self.recurrence.predict(log), previous_rows(log) < 0
        ahead = np.where(is_new, np.nan, recall)
        firsts = np.flatnonzero(is_new & (log.events.kind == Kind.REVIEW))
        recall[firsts] = self._first_sights(log.events.learner[firsts], log.events.result[firsts])
        return Forecast(recall, ahead)

    def _first_sights(self, learner: NDArray[np.int32], result: NDArray[np.float32]) -> Floats:
        """These models say nothing of a new item, so it gets the learner's rate on earlier ones."""
        start, running = np.searchsorted(learner, learner), np.cumsum(result, dtype=float) - result
        passes = running - running[start] + _PRIOR_ANSWERS * self.recurrence.first_recall
        return np.asarray(passes / (np.arange(len(learner)) - start + _PRIOR_ANSWERS))


@dataclass(frozen=True)
class FullDash:
    """DASH as published: difficulty and ability, which the simulator omits, and study history."""

    history: Dash
    weights: Floats  # for the intercept and `_history_terms`
    item_ids: NDArray[np.int64]
    ease: Floats  # and last, that of a new item
    ability_spread: float

    def predict(self, log: Log) -> Forecast:
        before = self.weights[0] + _history_terms(self.history, log) @ self.weights[1:]
        before += self.ease[positions(self.item_ids, log.catalog.ids)[log.events.item]]
        # Just after an event, the question is that of the memory's next one, at its own time.
        previous, after = previous_rows(log), before.copy()
        repeats = (previous >= 0) & (log.events.kind <= Kind.STUDY)
        after[previous[repeats]] = before[repeats]
        return follow_ability(log, self.ability_spread, before, after)


def fit_full_dash(log: Log) -> FullDash:
    history = Dash.fit(log)
    terms, items = _history_terms(history, log), indicators(log.events.item, len(log.catalog.ids))
    features = sparse.hstack([sparse.csr_array(terms), items])
    intercept, weights, _, spread = regress_with_abilities(log, features)
    weights, ease = np.split(weights, [terms.shape[1]])
    # A negative scale would make recall rise with time.
    weights[0] = max(weights[0], 0)
    return FullDash(
        history, np.append(intercept, weights), log.catalog.ids, np.append(ease, 0), spread
    )


def _history_terms(history: Dash, log: Log) -> Floats:
    """The log-odds from a memory's history, and whether it has none."""
    log_odds = np.nan_to_num(logit(history.predict(log).clip(1e-6, 1 - 1e-6)))
    is_new = previous_rows(log) < 0
    return np.column_stack([np.where(is_new, 0, log_odds), is_new])
