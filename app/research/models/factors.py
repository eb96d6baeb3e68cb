"""Factor analysis: logistic regressions on how often a learner has met each skill.

AFM (Cen, 2009) adds ability, and a gain for each encounter. LFA makes the odds of an error a power
of the encounters. PFA counts passes and fails apart. Each skill's coefficients are the shared ones
plus its own, so a rare or new skill stays near the rest.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy import sparse
from scipy.special import expit, logit

from app.evaluation.prequential import Forecast
from app.model.kernels.compiled import Floats
from app.model.log import Log
from app.research.models.encounters import Encounters, Skill
from app.research.models.following import follow_ability
from app.research.models.interface import timeless_forecast
from app.research.models.irt import regress_with_abilities
from app.research.models.logistic import indicators, regress

# Prior spreads. Nobody's gain from one encounter is near a whole unit of log-odds.
_OWN_SLOPE_SPREAD = 0.3
_LINEAR_SPREAD = 0.1


def any_encounter(met: Encounters) -> Floats:
    return np.ones((len(met), 1))


def passes_and_fails(met: Encounters) -> Floats:
    return np.column_stack([np.nan_to_num(met.result), np.nan_to_num(1 - met.result)])


def by_feedback(met: Encounters) -> Floats:
    """Passes and fails with the answer shown, the same without (diagnostic), and lectures."""
    answers, shown = passes_and_fails(met), met.log.events.feedback[met.row, None]
    return np.column_stack([answers * shown, answers * ~shown, np.isnan(met.result)])


class Recipe(NamedTuple):
    counted: Callable[[Encounters], Floats]  # what each encounter adds to each count
    per_tag: bool = False  # a regression for each tag, averaged; or one over all an item's tags
    additive: bool = False  # AFM: with ability, and counts rather than their logarithms


AFM = Recipe(any_encounter, additive=True)
LFA = Recipe(any_encounter, per_tag=True)
PFA = Recipe(passes_and_fails)
PFA_PER_TAG = Recipe(passes_and_fails, per_tag=True)
PFA_FEEDBACK = Recipe(by_feedback, per_tag=True)


@dataclass(frozen=True)
class Factors:
    recipe: Recipe
    skills: list[Skill]
    intercept: float
    # For log-odds of a pass: each skill's ease, then a slope for each count. The last row is for
    # new skills.
    coefficients: Floats
    ability_spread: float = 0.0

    def predict(self, log: Log) -> Forecast:
        met = Encounters.of(log, self.skills)
        own = self.recipe.counted(met)
        counts = met.earlier(own)
        before, after = self.log_odds(met, counts), self.log_odds(met, counts + own)
        if self.recipe.additive:
            return follow_ability(log, self.ability_spread, before, after)
        return timeless_forecast(log, expit(before), expit(after))

    def log_odds(self, met: Encounters, counts: Floats) -> Floats:
        """For each row of the log, given each encounter's counts, and without ability."""
        coefficients = self.coefficients[met.skill.clip(max=len(self.skills))]
        parts = np.sum(coefficients * _terms(self.recipe, counts), axis=1)
        if not self.recipe.per_tag:
            return np.asarray(self.intercept + np.bincount(met.row, parts, len(met.log)))
        return np.asarray(logit(met.mean_by_row(expit(self.intercept + parts))))


def fit_factors(log: Log, recipe: Recipe) -> Factors:
    met = Encounters.of(log)
    terms = _terms(recipe, met.earlier(recipe.counted(met)))
    slopes = terms.shape[1] - 1
    shared_spread = np.array([1, *[_LINEAR_SPREAD if recipe.additive else 1] * slopes])
    own_spread = shared_spread * [1, *[_OWN_SLOPE_SPREAD] * slopes]
    if recipe.per_tag:
        shared_spread[0] = 0  # the intercept is the shared ease

    of_skill = indicators(met.skill, len(met.skills))
    own = [of_skill * column[:, None] for column in (terms * own_spread).T]
    features = sparse.hstack([sparse.csr_array(terms * shared_spread), *own], format="csr")
    rows, spread = indicators(met.row, len(log)).T, 0.0
    if recipe.per_tag:
        intercept, weights = regress(features, met.result)
    elif recipe.additive:
        intercept, weights, _, spread = regress_with_abilities(log, rows @ features)
    else:
        intercept, weights = regress(rows @ features, log.events.result.astype(np.float64))

    shared, by_skill = np.split(weights, [slopes + 1])
    by_skill = np.vstack([by_skill.reshape(slopes + 1, -1).T, np.zeros(slopes + 1)])
    coefficients = shared * shared_spread + by_skill * own_spread
    return Factors(recipe, met.skills, intercept, coefficients, spread)


def _terms(recipe: Recipe, counts: Floats) -> Floats:
    return np.column_stack([np.ones(len(counts)), counts if recipe.additive else np.log1p(counts)])
