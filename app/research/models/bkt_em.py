"""Bayesian knowledge tracing (Corbett and Anderson, 1994), fitted by expectation-maximisation.

A skill is known or not. Any encounter may teach it, and a study is an encounter with no answer.
An item with several skills gets the mean of their predictions.
"""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from app.evaluation.prequential import Forecast
from app.model.kernels.compiled import Floats, inner, kernel
from app.model.log import Log
from app.research.models.encounters import Encounters, Skill
from app.research.models.interface import timeless_forecast


class Chances(NamedTuple):
    known: float  # before any encounter
    learn: float
    forget: float
    guess: float
    slip: float


KNOWN, LEARN, FORGET, GUESS, SLIP = range(5)

UNBOUNDED = Chances(1, 1, 1, 1, 1)
# Beyond these, knowing a skill could make a pass less likely, or an encounter undo it.
BOUNDS = Chances(known=1, learn=1, forget=0.5, guess=0.5, slip=0.5)

_START = Chances(known=0.4, learn=0.1, forget=0.02, guess=0.25, slip=0.15)
_SMALLEST = 1e-6
_PRIOR_CASES = 2  # how strongly each chance is drawn toward the one that all skills share
_MOST_ROUNDS = 200
_TOLERANCE = 1e-6  # in log likelihood for one encounter


@dataclass(frozen=True)
class Bkt:
    skills: list[Skill]
    chances: Floats  # a row of `Chances` for each skill, and last those that all share

    def predict(self, log: Log) -> Forecast:
        met = Encounters.of(log, self.skills)
        own = self.chances[met.skill.clip(max=len(self.skills))]
        known = self.known(met)
        passes = known * (1 - own[:, SLIP]) + (1 - known) * own[:, GUESS]
        return timeless_forecast(log, met.mean_by_row(passes[0]), met.mean_by_row(passes[1]))

    def known(self, met: Encounters) -> Floats:
        """Two rows: the chance that the skill is known just before each encounter, and after."""
        skill = met.skill.clip(max=len(self.skills))
        return _trace(met.starts, skill, met.result, self.chances)


def fit_bkt(log: Log, *, forgetting: bool = False, bounds: Chances = BOUNDS) -> Bkt:
    met = Encounters.of(log)
    bounds = bounds if forgetting else bounds._replace(forget=0)
    shared = shared_chances(met, bounds)
    own = _maximise(met, met.skill, np.tile(shared, (len(met.skills), 1)), bounds)
    return Bkt(met.skills, np.vstack([own, shared]))


def shared_chances(met: Encounters, bounds: Chances) -> Chances:
    """One fit for all skills together."""
    return Chances(
        *_maximise(met, np.zeros_like(met.skill), np.array([_START]), bounds)[0].tolist()
    )


def _maximise(met: Encounters, group: NDArray[np.int32], prior: Floats, bounds: Chances) -> Floats:
    """Each chance has a concave term to itself in the M step, so clipping it is exact."""
    highest = np.minimum(bounds, 1 - _SMALLEST)
    chances, best = np.minimum(prior, highest), -np.inf
    for _ in range(_MOST_ROUNDS):
        happened, possible, likelihood = _expect(met.starts, group, met.result, chances)
        chances = (happened + _PRIOR_CASES * prior) / (possible + _PRIOR_CASES)
        chances = np.minimum(np.maximum(chances, _SMALLEST), highest)
        if abs(likelihood - best) <= _TOLERANCE * len(met):
            break
        best = likelihood
    return chances


@inner
def _likelihoods(chances: Floats, result: float) -> tuple[float, float]:
    """Of a result if the skill is known, and if not."""
    slip, guess = chances[SLIP], chances[GUESS]
    if result == 1:
        return 1 - slip, guess
    if result == 0:
        return slip, 1 - guess
    if math.isnan(result):
        return 1.0, 1.0
    return (1 - slip) ** result * slip ** (1 - result), guess**result * (1 - guess) ** (1 - result)


@inner
def _step(chances: Floats, known: float, result: float) -> tuple[float, float, float]:
    """The result's likelihood, the belief given the result, and the belief after learning."""
    if_known, if_not = _likelihoods(chances, result)
    likelihood = known * if_known + (1 - known) * if_not
    seen = known * if_known / likelihood
    after = seen * (1 - chances[FORGET]) + (1 - seen) * chances[LEARN]
    return likelihood, seen, min(after, 1 - 1e-12)  # certainty could never be revised


@kernel
def _trace(
    starts: NDArray[np.int64], group: NDArray[np.int32], result: Floats, chances: Floats
) -> Floats:
    known = np.empty((2, len(result)))
    for track in range(len(starts) - 1):
        own = chances[group[starts[track]]]
        belief = own[KNOWN]
        for n in range(starts[track], starts[track + 1]):
            known[0, n] = belief
            _, _, belief = _step(own, belief, result[n])
            known[1, n] = belief
    return known


@kernel
def _expect(
    starts: NDArray[np.int64], group: NDArray[np.int32], result: Floats, chances: Floats
) -> tuple[Floats, Floats, float]:
    """Forward and backward: how often each chance came off, how often it could have, the fit."""
    happened, possible = np.zeros_like(chances), np.zeros_like(chances)
    seen, after, total = np.empty(len(result)), np.empty(len(result)), 0.0
    for track in range(len(starts) - 1):
        first, last = starts[track], starts[track + 1] - 1
        own, hits, cases = chances[group[first]], happened[group[first]], possible[group[first]]
        belief = own[KNOWN]
        for n in range(first, last + 1):
            likelihood, seen[n], belief = _step(own, belief, result[n])
            after[n] = belief
            total += math.log(likelihood)

        known = seen[last]  # from here on, given the whole track
        for n in range(last, first - 1, -1):
            if n < last:
                learnt = known * (1 - seen[n]) * own[LEARN] / after[n]
                forgot = (1 - known) * seen[n] * own[FORGET] / (1 - after[n])
                known = min(max(known - learnt + forgot, 0.0), 1.0)
                hits[LEARN], cases[LEARN] = hits[LEARN] + learnt, cases[LEARN] + 1 - known
                hits[FORGET], cases[FORGET] = hits[FORGET] + forgot, cases[FORGET] + known
            if not math.isnan(result[n]):
                hits[GUESS] += (1 - known) * result[n]
                cases[GUESS] += 1 - known
                hits[SLIP] += known * (1 - result[n])
                cases[SLIP] += known
        hits[KNOWN] += known
        cases[KNOWN] += 1
    return happened, possible, total
