"""What a learner's latest answers tell: how long they take, and what time they have given."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from statistics import median_high
from typing import Any

import numpy as np
from numpy.typing import NDArray

from app.events.event import STUDY
from app.model.kernels.compiled import Floats, inner, kernel
from app.model.log import MICROSECONDS_PER_DAY, PASS_MARK
from app.schedule.policies.policy import Costs

LONGEST_ANSWER_SECONDS = 120.0  # any longer, and the learner had walked away
_PRIOR_ANSWERS = 5
_ANSWERS_FOR_TYPES = 500
_ABSENCE_US = 7 * MICROSECONDS_PER_DAY
_ASSUMED_DAILY_SECONDS = 600.0
_LEAST_DAILY_SECONDS = 120.0  # a shorter day shows only that there was little to do
_DAYS_OF_STUDY, _DAYS_LOOKED_BACK = 14, 730

ANSWER = np.dtype(
    [
        ("arrival", "i8"),
        ("item_id", "i8"),
        ("time_us", "i8"),
        ("result", "f8"),  # NaN for study
        ("duration_ms", "f8"),  # NaN if not given
        ("quiz_type", "O"),
        ("probe", "?"),
    ]
)


def mean_seconds(total: float, count: float, assumed: float) -> float:
    return (total + _PRIOR_ANSWERS * assumed) / (count + _PRIOR_ANSWERS)


@dataclass(frozen=True)
class Pace:
    answers: NDArray[Any]

    @classmethod
    def of(cls, answers: Sequence[tuple[Any, ...]] = ()) -> "Pace":
        """From the fields of `ANSWER`, with None for NaN."""
        return cls(np.array(list(answers), ANSWER))

    @cached_property
    def _types(self) -> frozenset[str]:
        return frozenset(self.answers["quiz_type"][-_ANSWERS_FOR_TYPES:].tolist())

    @property
    def quiz_types(self) -> frozenset[str]:
        """Those that the learner was lately tested in."""
        return self._types - {STUDY}

    def first_sight_seconds(self, costs: Costs, known: float) -> float:
        """Study and then a test, unless their app has been testing new items at once."""
        is_studied = STUDY in self._types or not self._types
        return costs.pass_seconds + (1 - known * (not is_studied)) * costs.miss_seconds

    @cached_property
    def _columns(self) -> tuple[Floats, Floats]:
        return self.answers["result"].copy(), self.answers["duration_ms"].copy()

    @cached_property
    def _timed(self) -> list[list[float]]:
        timed: list[list[float]] = _timed(*self._columns).tolist()
        return timed

    def costs(self, assumed: Costs) -> Costs:
        """Moved toward the learner's own mean times."""
        (pass_total, passes), (other_total, others) = self._timed
        return Costs(
            mean_seconds(pass_total, passes, assumed.pass_seconds),
            mean_seconds(other_total, others, assumed.miss_seconds),
        )

    def seconds_since(self, start_us: int, assumed: Costs) -> tuple[NDArray[np.int64], Floats]:
        """Each later answer's item, and the time that it took."""
        later = np.flatnonzero(self.answers["time_us"] >= start_us)
        return self.answers["item_id"][later], _seconds(*self._columns, *self.costs(assumed))[later]

    def daily_seconds(self, day_start_us: int, assumed: Costs) -> float:
        """The median of the latest days of study before this one, and of one assumed day."""
        seconds, time_us = _seconds(*self._columns, *self.costs(assumed)), self.answers["time_us"]
        by_day = _by_days_ago(seconds, day_start_us - time_us).tolist()
        return float(max(median_high([_ASSUMED_DAILY_SECONDS, *by_day]), _LEAST_DAILY_SECONDS))

    def absences(self, now_us: int) -> list[tuple[int, int]]:
        """The start and end of each long gap between answers. One that still lasts ends now."""
        times_us = np.append(np.sort(self.answers["time_us"]), now_us)
        gaps = (times_us[1:] - times_us[:-1] >= _ABSENCE_US).nonzero()[0]
        return list(zip(times_us[gaps].tolist(), times_us[gaps + 1].tolist(), strict=True))


@inner
def _counted_seconds(duration_ms: float) -> float:
    return min(duration_ms / 1000, LONGEST_ANSWER_SECONDS)


@kernel
def _timed(result: Floats, duration_ms: Floats) -> Floats:
    """The total seconds and the count, for passes and for the rest. Study is as long as a miss."""
    timed = np.zeros((2, 2))
    for n in range(len(result)):
        if not math.isnan(duration_ms[n]):
            kind = 0 if result[n] >= PASS_MARK else 1
            timed[kind, 0] += _counted_seconds(duration_ms[n])
            timed[kind, 1] += 1
    return timed


@kernel
def _seconds(
    result: Floats, duration_ms: Floats, pass_seconds: float, miss_seconds: float
) -> Floats:
    seconds = np.empty(len(result))
    for n in range(len(result)):
        usual = pass_seconds if result[n] >= PASS_MARK else miss_seconds
        seconds[n] = usual if math.isnan(duration_ms[n]) else _counted_seconds(duration_ms[n])
    return seconds


@kernel
def _by_days_ago(seconds: Floats, before_us: NDArray[np.int64]) -> Floats:
    """The totals of the latest days that have any."""
    totals = np.zeros(_DAYS_LOOKED_BACK)
    for n in range(len(seconds)):
        if 0 < before_us[n] <= _DAYS_LOOKED_BACK * MICROSECONDS_PER_DAY:
            totals[(before_us[n] - 1) // MICROSECONDS_PER_DAY] += seconds[n]
    return totals[totals > 0][:_DAYS_OF_STUDY]
