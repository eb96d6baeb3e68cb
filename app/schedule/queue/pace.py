"""What a learner's latest answers tell: how long they take, and what time they have given."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from operator import itemgetter
from statistics import median_high
from typing import Any

import numpy as np
from numpy.typing import NDArray

from app.events.event import STUDY
from app.model.kernels.compiled import Floats, inner, kernel
from app.model.log import MICROSECONDS_PER_DAY, PASS_MARK
from app.schedule.policies.policy import Costs
from app.schedule.policies.rules import Mask

# Past both of these, the learner had walked away. The second lets long questions count in full.
LONGEST_ANSWER_SECONDS, _LONGEST_IN_MEDIANS = 120.0, 3
_ANSWERS_FOR_MEDIAN = 50
_PRIOR_ANSWERS = 5
RECENT_ANSWERS, _ANSWERS_FOR_TYPES = 2000, 500
_MOST_TYPES = 20  # each costs the queue a prediction for every item
_ASSUMED_DAILY_SECONDS = 600.0
_LEAST_DAILY_SECONDS = 120.0  # a shorter day shows only that there was little to do
_DAYS_OF_STUDY, _DAYS_LOOKED_BACK = 14, 730

ANSWER = np.dtype(
    [
        ("time_us", "<i8"),
        ("item_id", "<i4"),
        ("result", "<f4"),  # NaN for study
        ("duration_ms", "<f4"),  # NaN if not given
        ("probe", "?"),
        ("is_question", "?"),  # on a skill; these may take far longer than cards
    ]
)


def mean_seconds(total: float, count: float, assumed: float) -> float:
    return (total + _PRIOR_ANSWERS * assumed) / (count + _PRIOR_ANSWERS)


@dataclass(frozen=True)
class Pace:
    answers: NDArray[Any] = field(default_factory=lambda: np.empty(0, ANSWER))  # in time order
    types_ago: Mapping[str, int] = field(default_factory=dict)  # the answers since each was used

    def after(self, answers: NDArray[Any], quiz_types: Sequence[str]) -> "Pace":
        """With later answers, and the quiz type of each."""
        kept = (self.answers.view(np.uint8).data, answers[-RECENT_ANSWERS:].view(np.uint8).data)
        latest = quiz_types[-_ANSWERS_FOR_TYPES:]
        ago = {name: count + len(answers) for name, count in self.types_ago.items()}
        ago.update(zip(latest, reversed(range(len(latest))), strict=True))
        kept_types = sorted(ago.items(), key=itemgetter(1))[:_MOST_TYPES]
        return Pace(
            np.frombuffer(bytearray().join(kept), ANSWER)[-RECENT_ANSWERS:],
            {name: count for name, count in kept_types if count < _ANSWERS_FOR_TYPES},
        )

    @property
    def quiz_types(self) -> set[str]:
        """Those that the learner was lately tested in."""
        return self.types_ago.keys() - {STUDY}

    def first_sight_seconds(self, costs: Costs, known: float) -> float:
        """Study and then a test, unless their app has been testing new items at once."""
        is_studied = STUDY in self.types_ago or not self.types_ago
        return costs.pass_seconds + (1 - known * (not is_studied)) * costs.miss_seconds

    @cached_property
    def _timings(self) -> dict[Costs, tuple[Floats, Floats]]:
        return {}

    def _timing(self, assumed: Costs) -> tuple[Floats, Floats]:
        if assumed not in self._timings:
            columns = (
                self.answers["result"].astype(float),
                self.answers["duration_ms"].astype(float) / 1000,
            )
            self._timings[assumed] = _timing(*columns, self.answers["is_question"].copy(), *assumed)
        return self._timings[assumed]

    def costs(self, assumed: Costs, of_skills: bool = False) -> Costs:
        """Moved toward the learner's own mean times."""
        return Costs(*self._timing(assumed)[0][int(of_skills)].tolist())

    def seconds_since(self, start_us: int, assumed: Costs) -> tuple[NDArray[np.int64], Floats]:
        """Each later answer's item, and the time that it took."""
        later = np.flatnonzero(self.answers["time_us"] >= start_us)
        return self.answers["item_id"][later], self._timing(assumed)[1][later]

    def daily_seconds(self, day_start_us: int, assumed: Costs) -> float:
        """The median of the latest days of study before this one, and of one assumed day."""
        by_day = _by_days_ago(self._timing(assumed)[1], day_start_us - self.answers["time_us"])
        median = median_high([_ASSUMED_DAILY_SECONDS, *by_day.tolist()])
        return float(max(median, _LEAST_DAILY_SECONDS))


@inner
def _median(
    seconds: Floats, is_question: Mask, kind: int, assumed: float, ordered: Floats
) -> float:
    """Of the latest timed answers of one kind, and of three assumed ones. It sorts by insertion."""
    count, n = 3, len(seconds)
    ordered[0] = ordered[1] = ordered[2] = assumed
    while n > 0 and count < len(ordered):
        n -= 1
        if is_question[n] == kind and not math.isnan(seconds[n]):
            place, count = count, count + 1
            while place and ordered[place - 1] > seconds[n]:
                ordered[place], place = ordered[place - 1], place - 1
            ordered[place] = seconds[n]
    return float(ordered[count // 2])


@kernel
def _timing(
    result: Floats, seconds: Floats, is_question: Mask, pass_seconds: float, miss_seconds: float
) -> tuple[Floats, Floats]:
    """For cards and for questions, the mean seconds of a pass and of any other answer. And what
    each answer counts for.
    """
    totals, counts = np.empty((2, 2)), np.full((2, 2), _PRIOR_ANSWERS)
    longest, counted = np.empty(2), seconds.copy()
    for kind in range(2):
        median = _median(seconds, is_question, kind, pass_seconds, np.empty(_ANSWERS_FOR_MEDIAN))
        longest[kind] = max(LONGEST_ANSWER_SECONDS, _LONGEST_IN_MEDIANS * median)
        totals[kind, 0] = _PRIOR_ANSWERS * max(pass_seconds, median)
        totals[kind, 1] = _PRIOR_ANSWERS * max(miss_seconds, median)
    for n in range(len(result)):
        if not math.isnan(seconds[n]):
            cell = int(is_question[n]), int(not result[n] >= PASS_MARK)
            counted[n] = min(seconds[n], longest[cell[0]])
            totals[cell] += counted[n]
            counts[cell] += 1
    means = totals / counts
    for n in range(len(result)):
        if math.isnan(seconds[n]):
            counted[n] = means[int(is_question[n]), int(not result[n] >= PASS_MARK)]
    return means, counted


@kernel
def _by_days_ago(seconds: Floats, before_us: NDArray[np.int64]) -> Floats:
    """The totals of the latest days that have any."""
    totals = np.zeros(_DAYS_LOOKED_BACK)
    for n in range(len(seconds)):
        if 0 < before_us[n] <= _DAYS_LOOKED_BACK * MICROSECONDS_PER_DAY:
            totals[(before_us[n] - 1) // MICROSECONDS_PER_DAY] += seconds[n]
    return totals[totals > 0][:_DAYS_OF_STUDY]
