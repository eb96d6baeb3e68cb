"""Item response theory in Rasch's form: log-odds are ability minus difficulty."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from app.evaluation.prequential import Forecast
from app.model.kernels.compiled import Floats
from app.model.log import Log
from app.research.models.following import follow_ability
from app.research.models.interface import positions
from app.research.models.logistic import indicators, regress


@dataclass(frozen=True)
class Irt:
    item_ids: NDArray[np.int64]
    difficulties: Floats  # and last, that of a new item
    abilities: Floats  # of the learners it was fitted on
    ability_spread: float

    def predict(self, log: Log) -> Forecast:
        ease = -self.difficulties[positions(self.item_ids, log.catalog.ids)[log.events.item]]
        return follow_ability(log, self.ability_spread, ease, ease)


def fit_irt(log: Log) -> Irt:
    items = indicators(log.events.item, len(log.catalog.ids))
    intercept, ease, abilities, spread = regress_with_abilities(log, items)
    return Irt(log.catalog.ids, -intercept - np.append(ease, 0), abilities, spread)


def regress_with_abilities(
    log: Log, features: sparse.sparray
) -> tuple[float, Floats, Floats, float]:
    """The intercept, the features' weights, each learner's ability, and the abilities' spread."""
    learner, result = log.events.learner, log.events.result.astype(np.float64)
    both = sparse.hstack([features, indicators(learner, log.learner_count)])
    intercept, weights = regress(both, result)
    weights, abilities = np.split(weights, [features.shape[1]])
    # The estimates are shrunk, so their spread alone would understate the learners'. One learner's
    # worth of the prior keeps it above zero.
    answered = ~np.isnan(result)
    _, answers = np.unique(learner[answered], return_counts=True)
    doubt = 1 / (1 + answers * np.var(result[answered])) if len(answers) else answers
    variance = (np.sum(abilities**2) + doubt.sum() + 1) / (len(answers) + 1)
    return intercept, weights, abilities, float(np.sqrt(variance))
