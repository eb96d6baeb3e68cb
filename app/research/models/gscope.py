"""A factored model after G-SCOPE: a table of pass rates over a few discrete features of history.

Each skill greedily takes the features that most improve its answers' marginal likelihood, which
charges for every cell added, and stops when none does.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.special import betaln

from app.evaluation.prequential import Forecast
from app.model.kernels.compiled import Floats
from app.model.log import PASS_MARK, Log
from app.research.models.encounters import Encounters, Skill
from app.research.models.interface import timeless_forecast

FEATURES = ("last answer", "answer before", "streak", "passes", "fails", "encounters", "pass rate")

_LEVELS = 5  # the most values that a feature takes
_COUNT_EDGES = (1, 3, 7, 15)
_MOST_FEATURES = 3
_PRIOR_ANSWERS = 4  # how strongly a cell is drawn toward the wider cell that it divides
_FEWEST_ANSWERS = 200  # for a skill to get a table of its own

Codes = NDArray[np.int64]


class Table(NamedTuple):
    features: list[int]
    rates: Floats  # by cell


@dataclass(frozen=True)
class Gscope:
    skills: list[Skill]
    tables: list[Table]  # and last, the one for all other skills

    def predict(self, log: Log) -> Forecast:
        met = Encounters.of(log, self.skills)
        after, skill = _features_after(met), met.skill.clip(max=len(self.skills))

        def chances(codes: Codes) -> Floats:
            rates = np.empty(len(met))
            for n in np.unique(skill):
                table, own = self.tables[n], skill == n
                rates[own] = table.rates[_cells(codes[own], table.features)]
            return met.mean_by_row(rates)

        return timeless_forecast(log, chances(_before(met, after)), chances(after))


def fit_gscope(log: Log) -> Gscope:
    met = Encounters.of(log)
    answered = ~np.isnan(met.result)
    codes = _before(met, _features_after(met))[answered]
    skill, result = met.skill[answered], met.result[answered]
    common = np.flatnonzero(np.bincount(skill) >= _FEWEST_ANSWERS)
    tables = [_grow(codes[skill == n], result[skill == n]) for n in common]
    return Gscope([met.skills[n] for n in common], [*tables, _grow(codes, result)])


def _features_after(met: Encounters) -> Codes:
    """Each is 0 when there is no history."""
    passed, failed = met.result >= PASS_MARK, met.result < PASS_MARK
    passes, fails = (met.earlier(own.astype(float)) + own for own in (passed, failed))
    last = failed + 2 * passed
    counts = [np.digitize(count, _COUNT_EDGES) for count in (passes, fails, met.number + 1)]
    rate = 1 + np.digitize((passes + 1) / (passes + fails + 2), (0.35, 0.6, 0.8))
    streak = met.streak(passed).clip(max=_LEVELS - 1)
    return np.column_stack([last, met.lagged(last, 0), streak, *counts, rate])


def _before(met: Encounters, after: Codes) -> Codes:
    return np.column_stack([met.lagged(feature, 0) for feature in after.T])


def _cells(codes: Codes, features: list[int]) -> Codes:
    return codes[:, features] @ _LEVELS ** np.arange(len(features))


def _grow(codes: Codes, result: Floats) -> Table:
    table = Table([], np.array([(result.sum() + 1) / (len(result) + 2)]))
    while len(table.features) < _MOST_FEATURES:
        unused = [n for n in range(len(FEATURES)) if n not in table.features]
        gain, wider = max((_divide(table, n, codes, result) for n in unused), key=lambda o: o[0])
        if gain <= 0:
            break
        table = wider
    return table


def _divide(table: Table, feature: int, codes: Codes, result: Floats) -> tuple[float, Table]:
    """The table with one more feature, and the log of the evidence for that (beta-binomial)."""
    features, prior = [*table.features, feature], np.tile(table.rates, _LEVELS)
    cells = _cells(codes, features)
    passes, fails = (np.bincount(cells, part, len(prior)) for part in (result, 1 - result))
    a, b = _PRIOR_ANSWERS * prior, _PRIOR_ANSWERS * (1 - prior)
    divided = betaln(a + passes, b + fails) - betaln(a, b)
    gain = divided.sum() - passes @ np.log(prior) - fails @ np.log1p(-prior)
    return float(gain), Table(features, (a + passes) / (a + b + passes + fails))
