"""About how long it will take to measure a difference in recall, if things go on as they are."""

import math
from typing import NamedTuple

import numpy as np

from app.experiments.sequences import standard_errors
from app.experiments.tallies import ACTIVE_DAYS, Tallies

_NEARLY_AS_NARROW = 1.1
_DAYS_AHEAD = (0, 1, 2, 3, 5, 7, 10, 14, 21, 30, 45, 60, 90, 120, 180, 270, 365)
_SETTLING_DAYS, _RECENT_DAYS = 4, 14
_USUAL_BETWEEN, _USUAL_BETWEEN_DOUBT = 0.15**2, 0.01**2  # a guess: learners differ by 15 points


class Wait(NamedTuple):
    days: int  # 0 if waiting has little left to give
    gap: float  # the least that would be shown by then
    learners: int | None  # in both arms together, to settle it, if waiting alone will not
    settling_gap: float  # the least that those would show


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
        still_come = probed["last_day"] > np.fmax.reduce(probed["last_day"]) - ACTIVE_DAYS
        self._daily = still_come * self._probes / (days + 1)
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
) -> Wait | None:
    """Until the gap seen between two arms is shown to be real, or to be under `smallest`.

    If a year would not do that, until the interval is nearly as narrow as it will get.
    """
    probed = [arm[arm["probes"] > 0] for arm in (one, other)]
    if min(map(len, probed)) < 2:
        return None
    arms = [_Arm(each) for each in probed]
    ahead = [np.sum([arm.after(days) for arm in arms], axis=0).tolist() for days in _DAYS_AHEAD]
    widths = np.array([standard_errors(p, n - 2, error_rate) * math.sqrt(v) for n, p, v in ahead])
    # On average, luck adds its variance to the square of the gap.
    likely = math.sqrt(max(gap**2 - ahead[0][2], 0))
    size = max(likely, smallest - likely)
    if widths[1:].min() <= size:
        first = 1 + int(np.argmax(widths[1:] <= size))
        return Wait(_DAYS_AHEAD[first], float(widths[first]), None, size)
    first = int(np.argmax(widths <= _NEARLY_AS_NARROW * widths.min()))
    learners, probes, variance = ahead[first]
    more = variance * (standard_errors(probes, math.inf, error_rate) / size) ** 2
    needed = int(float(f"{learners * max(more, 1.2):.2g}"))
    return Wait(_DAYS_AHEAD[first], float(widths[first]), needed, size)
