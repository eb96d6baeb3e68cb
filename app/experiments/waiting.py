"""About how long it will take to measure a difference in recall, if things go on as they are."""

import math
from typing import NamedTuple

import numpy as np

from app.experiments.sequences import standard_errors
from app.experiments.tallies import Tallies

_DAYS_AHEAD = (1, 2, 3, 5, 7, 10, 14, 21, 30, 45, 60, 90, 120, 180, 270, 365)
_SETTLING_DAYS, _RECENT_DAYS = 4, 14
_USUAL_BETWEEN, _USUAL_BETWEEN_DOUBT = 0.15**2, 0.01**2  # a guess: learners differ by 15 points


class Wait(NamedTuple):
    days: int | None  # None if a year would not do
    learners: int | None  # and then about how many would, in both arms together


class _Arm:
    """Its variance has a part that more probes shrink, and a part that only more learners do."""

    def __init__(self, probed: Tallies) -> None:
        self._probes, days = probed["probes"], probed["days_probed"]
        recall = probed["passed"] / self._probes
        spread, mean = float(recall.var(ddof=1)), float(recall.mean())
        noise = float(np.mean(1 / self._probes))
        # The two parts add up to this, if answers are right or wrong.
        total, repeats = mean * (1 - mean), max(1 - noise, 1e-3)
        measured = (spread - total * noise) / repeats
        # With few learners or few probes each, that is mostly luck, so it leans on a usual value.
        doubt = 2 * (max(spread, _USUAL_BETWEEN) / repeats) ** 2 / len(probed)
        trust = _USUAL_BETWEEN_DOUBT / (_USUAL_BETWEEN_DOUBT + doubt)
        self._between = max(trust * measured + (1 - trust) * _USUAL_BETWEEN, 0)
        self._within = max(total - self._between, 0)
        self._daily = probed["active"] * self._probes / (days + 1)
        # At first everyone is a newcomer, so only the later half of the time tells of new ones.
        lately = min(_RECENT_DAYS, float(days.max()) / 2)
        self._joining = np.count_nonzero(days < lately) / lately if lately >= _SETTLING_DAYS else 0

    def after(self, days: int) -> tuple[float, float, float]:
        """Its learners, its probes and the variance of its recall."""
        probes, newcomers = self._probes + days * self._daily, days * self._joining
        theirs = 1 + float(self._daily.mean()) * days / 2
        learners = len(probes) + newcomers
        noise = (float(np.sum(1 / probes)) + newcomers / theirs) / learners
        variance = (self._between + self._within * noise) / learners
        return learners, float(probes.sum()) + newcomers * theirs, variance


def wait_to_measure(
    one: Tallies, other: Tallies, gap: float, smallest: float, error_rate: float
) -> Wait:
    """Until the gap seen between two arms is shown to be real, or else to be under `smallest`."""
    probed = [arm[arm["probes"] > 0] for arm in (one, other)]
    if min(map(len, probed)) < 2:
        return Wait(None, None)
    arms = [_Arm(each) for each in probed]
    # On average, luck adds its variance to the square of the gap.
    likely = math.sqrt(max(gap**2 - sum(arm.after(0)[2] for arm in arms), 0))
    size = max(likely, smallest - likely)
    for days in _DAYS_AHEAD:
        learners, probes, variance = np.sum([arm.after(days) for arm in arms], axis=0)
        if standard_errors(probes, learners - 2, error_rate) * math.sqrt(variance) <= size:
            return Wait(days, None)
    needed = learners * variance * (standard_errors(probes, math.inf, error_rate) / size) ** 2
    return Wait(None, int(float(f"{max(needed, 1.5 * learners):.2g}")))
