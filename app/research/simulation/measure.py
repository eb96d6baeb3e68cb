"""How policies are compared: what time and knowledge are, and how two frontiers are read.

Time is the answers given, each at the log's mean time for its kind. Knowledge is true recall,
averaged over time and over the items released so far. A frontier is a policy's minutes and
knowledge at each of its settings.
"""

from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray
from scipy.interpolate import PchipInterpolator
from scipy.stats import t as student_t

from app.model.kernels.compiled import Floats
from app.model.log import PASS_MARK, Kind, Log
from app.schedule.pace import LONGEST_ANSWER_SECONDS, mean_seconds
from app.schedule.policy import Costs, Policy

HORIZON_DAYS = 365
RETENTIONS = (0.7, 0.76, 0.81, 0.86, 0.9, 0.925, 0.945, 0.96, 0.97)
# A student whose knowledge moves less than this along the baseline's frontier does not forget.
LEAST_KNOWLEDGE_SPAN = 0.02
_LEVELS = 25


class Prices(NamedTuple):
    review: Costs
    first_sight_seconds: float

    @classmethod
    def of(cls, log: Log) -> Self:
        """Where the log has no answer times, the policy's defaults stand."""
        events, assumed = log.events, Policy("").costs
        seconds = np.minimum(events.duration_ms.astype(float) / 1000, LONGEST_ANSWER_SECONDS)
        first = np.zeros(len(log), bool)
        first[np.unique(log.memories.of_event, return_index=True)[1]] = True
        repeats = ~first & (events.kind == Kind.REVIEW)

        def mean(rows: NDArray[np.bool_], usual: float) -> float:
            timed = seconds[rows & ~np.isnan(seconds)]
            return mean_seconds(float(timed.sum()), len(timed), usual)

        passed = events.result >= PASS_MARK
        review = Costs(*map(mean, (repeats & passed, repeats & ~passed), assumed))
        return cls(review, mean(first, review.miss_seconds))


class Frontier(NamedTuple):
    minutes: Floats
    knowledge: Floats

    def undominated(self) -> "Frontier":
        """The settings that know more than every cheaper one, cheapest first."""
        minutes = self.minutes.round(6)  # the same answers, summed in another order, are a tie
        order = np.lexsort((-self.knowledge, minutes))
        best = np.maximum.accumulate(self.knowledge[order])
        kept = order[np.diff(best, prepend=-np.inf) > 0]
        return Frontier(minutes[kept], self.knowledge[kept])


def time_saved(policy: Frontier, baseline: Frontier) -> float:
    """The share of the baseline's minutes saved at equal knowledge; NaN if they share no level.

    It is the mean over even steps of all the knowledge that both reach.
    """
    both = policy.undominated(), baseline.undominated()
    own, other = _read_together([(each.knowledge, np.log(each.minutes)) for each in both])
    return float(np.mean(1 - np.exp(own - other)))


def knowledge_gained(policy: Frontier, baseline: Frontier) -> float:
    """The other way round: more knowledge at equal minutes. A setting that wastes time counts."""
    minutes, first = np.unique(policy.minutes.round(6), return_index=True)
    both = Frontier(minutes, policy.knowledge[first]), baseline.undominated()
    own, other = _read_together([(np.log(each.minutes), each.knowledge) for each in both])
    return float(np.mean(own - other))


def coverage(policy: Frontier, baseline: Frontier) -> float:
    """The share of the baseline's range of knowledge over which `time_saved` is read."""
    own, other = policy.undominated().knowledge, baseline.undominated().knowledge
    shared = min(own[-1], other[-1]) - max(own[0], other[0])
    return float(shared / np.ptp(other)) if shared > 0 else 0.0


def _read_together(lines: list[tuple[Floats, Floats]]) -> list[Floats]:
    low, high = max(x[0] for x, _ in lines), min(x[-1] for x, _ in lines)
    levels = np.linspace(low, high, _LEVELS) if low <= high else np.full(1, np.nan)
    # Frontiers curve, and straight lines between settings would overstate the baseline's cost.
    return [PchipInterpolator(x, y)(levels) if len(x) > 1 else y + 0 * levels for x, y in lines]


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
