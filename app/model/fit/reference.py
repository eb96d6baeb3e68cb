"""Reference histories, answered as the prior model expects. They hold in place what a log lacks.

A placement test says nothing of a card's fifth review, yet the parameters that it moves bear on
that review too. So each fit also pays for changing its predictions on these histories, heavily at
gaps that its log lacks and hardly at all at gaps that it is full of.
"""

from dataclasses import replace
from functools import lru_cache

import numpy as np

from app.model.fit.gradient import Scoring
from app.model.fit.item_effects import ItemEffects
from app.model.fit.objective import Objective, Space
from app.model.fit.optimise import Evaluation
from app.model.histories import SPACED_DAYS, gap_days, reviews_of
from app.model.items import ItemTable
from app.model.kernels.compiled import Floats
from app.model.log import Catalog, Log
from app.model.model import Model
from app.model.predict import days_until, scheduled_curves
from app.model.replay import predict_log, replay

_REVIEWS_EACH = 7
# How many cards each reference learner has: newcomers, and a few with long histories.
_DECKS = (1,) * 40 + (20,) * 4
_STUDY_DAYS = 100.0  # over which a deck's cards are first met
_RETRY_DAYS, _LONGEST_DAYS = 0.01, 1500.0
_DRAWS = 4

# What one reference review counts for, against one of the log's, at a gap that the log lacks.
_WEIGHT = 100.0
# This many of the log's reviews at like gaps halve that.
_SUPPORT = 2.0


class Reference:
    """The loss on the reference histories. It is lowest at the prior."""

    def __init__(
        self, space: Space, prior: Model, log: Log, weights: Floats, quiz: int, hold: float
    ) -> None:
        """Only one quiz type is held. To hold an easier one too would bend the shared curve."""
        prior = replace(prior, items=ItemTable.empty()) if len(prior.items.ids) else prior
        histories = _histories(prior, log.quiz_types[quiz])
        wanted, expected = gap_days(histories), _expected(prior, histories)
        support = _support(np.fmax(wanted, SPACED_DAYS), gap_days(log), weights)
        counts = np.where(wanted > SPACED_DAYS, hold * _WEIGHT / (1 + support / _SUPPORT), 0)
        events = histories.events._replace(quiz=np.full(len(histories), quiz))
        histories = replace(histories, events=events, quiz_types=log.quiz_types)

        def against(recall: Floats) -> Objective:
            return Objective(space, ItemEffects(histories, scoring=Scoring(counts, recall)))

        self._objective = against(expected)
        # At the prior its gradients are 0, so they have no scatter to show the curvature. Targets
        # that miss by one standard deviation, either way at random, give them one.
        scatters = [
            against(expected + signs * np.sqrt(expected * (1 - expected)))(space.centre).scatter
            for signs in np.random.default_rng(0).choice([-1, 1], (_DRAWS, len(histories)))
        ]
        self._scatter = np.mean(scatters, axis=0)

    def __call__(self, point: Floats) -> Evaluation:
        return self._objective(point)._replace(scatter=self._scatter)


def _expected(prior: Model, log: Log) -> Floats:
    items, quizzes = ItemEffects(log), prior.quiz_records(log.quiz_types)
    parts = [each.predictions(prior.shared, quizzes, items.left_out(each)) for each in items.pieces]
    return np.concatenate(parts)["recall"].copy()


def _support(wanted: Floats, gaps: Floats, weights: Floats) -> Floats:
    """How many reviews speak for each wanted gap. Below half of it, they count by the square."""
    spaced = np.flatnonzero(gaps > 0)
    spaced = spaced[np.argsort(gaps[spaced], kind="stable")]
    gaps, weights, half = gaps[spaced], weights[spaced], wanted / 2
    shorter = np.searchsorted(gaps, half)
    counts, squares = (np.append(0, np.cumsum(terms)) for terms in (weights, weights * gaps**2))
    return np.asarray(counts[-1] - counts[shorter] + squares[shorter] / half**2)


@lru_cache(maxsize=16)
def _histories(prior: Model, quiz_type: str) -> Log:
    """Cards reviewed at about the time that recall falls to 90%, and retried after a miss."""
    random, cards = np.random.default_rng(0), sum(_DECKS)
    days, results = np.zeros((2, cards, _REVIEWS_EACH))
    card = np.indices(days.shape)[0]
    days[:, 0] = random.uniform(0, _STUDY_DAYS, cards)

    def alone(count: int) -> Log:
        """So far, with each card as a learner's only one."""
        columns = (table[:, :count].ravel() for table in (card, card, days, results))
        return reviews_of(*columns, quiz_type=quiz_type)

    for n in range(_REVIEWS_EACH):
        if n:
            curves = scheduled_curves(replay(prior, alone(n)).memories)
            due = np.maximum(days_until(prior, curves, 0.9, quiz_type), 1)
            gap = np.minimum(due * random.lognormal(0, 0.6, cards), _LONGEST_DAYS)
            days[:, n] = days[:, n - 1] + np.where(results[:, n - 1], gap, _RETRY_DAYS)
        results[:, n] = random.random(cards) < predict_log(prior, alone(n + 1))[0][n :: n + 1]

    learner = np.repeat(np.arange(len(_DECKS)), _DECKS)[card]
    log = reviews_of(
        learner.ravel(), card.ravel(), days.ravel(), results.ravel(), quiz_type=quiz_type
    )
    tags = [("reference",) if n % 2 else () for n in learner[:, 0]]
    return replace(log, catalog=Catalog(log.catalog.ids, tags))
