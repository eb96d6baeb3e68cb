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
from app.model.kernels.compiled import Floats, kernel
from app.model.log import MICROSECONDS_PER_DAY, PASS_MARK
from app.schedule.policies.policy import Costs

# Past both of these, the learner had walked away. The second lets long questions count in full.
LONGEST_ANSWER_SECONDS, _LONGEST_IN_MEDIANS = 120.0, 3
_ANSWERS_FOR_MEDIAN = 50
_PRIOR_ANSWERS = 5
_ANSWERS_FOR_TYPES = 500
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
    def _timings(self) -> dict[Costs, tuple[Floats, Floats]]:
        return {}

    def _timing(self, assumed: Costs) -> tuple[Floats, Floats]:
        if assumed not in self._timings:
            columns = self.answers["result"].copy(), self.answers["duration_ms"] / 1000
            self._timings[assumed] = _timing(*columns, *assumed)
        return self._timings[assumed]

    def costs(self, assumed: Costs) -> Costs:
        """Moved toward the learner's own mean times."""
        return Costs(*self._timing(assumed)[0].tolist())

    def seconds_since(self, start_us: int, assumed: Costs) -> tuple[NDArray[np.int64], Floats]:
        """Each later answer's item, and the time that it took."""
        later = np.flatnonzero(self.answers["time_us"] >= start_us)
        return self.answers["item_id"][later], self._timing(assumed)[1][later]

    def daily_seconds(self, day_start_us: int, assumed: Costs) -> float:
        """The median of the latest days of study before this one, and of one assumed day."""
        by_day = _by_days_ago(self._timing(assumed)[1], day_start_us - self.answers["time_us"])
        median = median_high([_ASSUMED_DAILY_SECONDS, *by_day.tolist()])
        return float(max(median, _LEAST_DAILY_SECONDS))


@kernel
def _timing(
    result: Floats, seconds: Floats, pass_seconds: float, miss_seconds: float
) -> tuple[Floats, Floats]:
    """The mean seconds of a pass and of any other answer, and what each answer counts for."""
    latest = np.append(seconds[~np.isnan(seconds)][-_ANSWERS_FOR_MEDIAN:], np.full(3, pass_seconds))
    median = np.median(latest)
    longest = max(LONGEST_ANSWER_SECONDS, _LONGEST_IN_MEDIANS * median)
    totals = _PRIOR_ANSWERS * np.array([max(pass_seconds, median), max(miss_seconds, median)])
    counts, counted = np.full(2, _PRIOR_ANSWERS), np.empty(len(result))
    for n in range(len(result)):
        if not math.isnan(seconds[n]):
            kind, counted[n] = int(not result[n] >= PASS_MARK), min(seconds[n], longest)
            totals[kind] += counted[n]
            counts[kind] += 1
    means = totals / counts
    for n in range(len(result)):
        if math.isnan(seconds[n]):
            counted[n] = means[int(not result[n] >= PASS_MARK)]
    return means, counted


@kernel
def _by_days_ago(seconds: Floats, before_us: NDArray[np.int64]) -> Floats:
    """The totals of the latest days that have any."""
    totals = np.zeros(_DAYS_LOOKED_BACK)
    for n in range(len(seconds)):
        if 0 < before_us[n] <= _DAYS_LOOKED_BACK * MICROSECONDS_PER_DAY:
            totals[(before_us[n] - 1) // MICROSECONDS_PER_DAY] += seconds[n]
    return totals[totals > 0][:_DAYS_OF_STUDY]
