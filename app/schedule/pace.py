"""What a learner's latest answers tell: how long they take, and what time they have given."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from app.model.kernels.compiled import Floats
from app.model.log import PASS_MARK
from app.schedule.policy import Costs

LONGEST_ANSWER_SECONDS = 120.0  # any longer, and the learner had walked away
_PRIOR_ANSWERS = 5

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


def mean_seconds(total: float, count: int, assumed: float) -> float:
    return (total + _PRIOR_ANSWERS * assumed) / (count + _PRIOR_ANSWERS)


@dataclass(frozen=True)
class Pace:
    answers: NDArray[Any]

    @classmethod
    def of(cls, answers: Sequence[tuple[Any, ...]] = ()) -> "Pace":
        """From the fields of `ANSWER`, with None for NaN."""
        return cls(np.array(list(answers), ANSWER))

    @cached_property
    def quiz_types(self) -> frozenset[str]:
        """Those that the learner was tested in."""
        return frozenset(self.answers["quiz_type"][~np.isnan(self.answers["result"])])

    @cached_property
    def _passed(self) -> NDArray[np.bool_]:
        """Study takes as long as a miss."""
        passed: NDArray[np.bool_] = self.answers["result"] >= PASS_MARK
        return passed

    @cached_property
    def _seconds(self) -> Floats:
        seconds: Floats = np.minimum(self.answers["duration_ms"] / 1000, LONGEST_ANSWER_SECONDS)
        return seconds

    @cached_property
    def _timed(self) -> list[tuple[float, int]]:
        """The total and the count, for passes and for the rest."""
        timed = ~np.isnan(self._seconds)
        parts = (self._seconds[timed & rows] for rows in (self._passed, ~self._passed))
        return [(float(seconds.sum()), len(seconds)) for seconds in parts]

    def costs(self, assumed: Costs) -> Costs:
        """Moved toward the learner's own mean times."""
        passes, rest = self._timed
        return Costs(
            mean_seconds(*passes, assumed.pass_seconds), mean_seconds(*rest, assumed.miss_seconds)
        )

    def seconds_since(self, start_us: int, assumed: Costs) -> tuple[NDArray[np.int64], Floats]:
        """Each later answer's item, and the time that it took."""
        later = np.flatnonzero(self.answers["time_us"] >= start_us)
        seconds, usual = self._seconds[later], np.where(self._passed[later], *self.costs(assumed))
        return self.answers["item_id"][later], np.where(np.isnan(seconds), usual, seconds)
