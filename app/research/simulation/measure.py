"""What answers cost, and how far a mean over seeds can be trusted."""

from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray
from scipy.stats import t as student_t

from app.model.kernels.compiled import Floats
from app.model.log import PASS_MARK, Kind, Log
from app.schedule.policies.policy import Costs, Policy
from app.schedule.queue.pace import LONGEST_ANSWER_SECONDS, mean_seconds


class Prices(NamedTuple):
    review: Costs
    first_sight_seconds: float

    @classmethod
    def of(cls, log: Log) -> Self:
        """Where the log has no answer times, the policy's defaults stand."""
        events, assumed = log.events, Policy("").costs
        seconds = np.minimum(events.duration_ms.astype(float) / 1000, LONGEST_ANSWER_SECONDS)
        seconds[events.kind == Kind.RESCHEDULE] = np.nan  # theirs is the wait until they are due
        first = np.zeros(len(log), bool)
        first[np.unique(log.memories.of_event, return_index=True)[1]] = True
        repeats = ~first & (events.kind == Kind.REVIEW)

        def mean(rows: NDArray[np.bool_], usual: float) -> float:
            timed = seconds[rows & ~np.isnan(seconds)]
            return mean_seconds(float(timed.sum()), len(timed), usual)

        passed = events.result >= PASS_MARK
        review = Costs(*map(mean, (repeats & passed, repeats & ~passed), assumed))
        return cls(review, mean(first, review.miss_seconds))


class Interval(NamedTuple):
    """A mean over seeds, and half the width of its 95% interval."""

    mean: float | None
    margin: float | None

    @classmethod
    def over(cls, values: Floats | list[float]) -> Self:
        known = np.array(values)[~np.isnan(values)]
        if len(known) < 2:
            return cls(float(known[0]) if len(known) else None, None)
        error = known.std(ddof=1) / np.sqrt(len(known))
        return cls(float(known.mean()), float(student_t.ppf(0.975, len(known) - 1) * error))
