"""Intervals that count learners, and that hold however often they are looked at.

The boundary is Robbins's normal mixture (1970), used with an estimated variance as in the
asymptotic confidence sequences of Waudby-Smith, Arbour, Sinha, Kennedy and Ramdas (2021). Their
units are fixed once seen, whereas a learner here keeps answering. So the standard error is taken
between learners, and the boundary's clock counts probes, which runs at least as fast as news comes.
"""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.special import ndtr, stdtrit

Floats = NDArray[np.float64]

_MIXTURE_PROBES = 100  # the boundary is tightest at about eight times this, and widens slowly after
# One more learner is imagined this far from the mean, so that a few who agree prove nothing.
_IMAGINED_DISTANCE = 0.25
_LEAST_FREEDOM = 2.5  # below it, a bound would be hundreds of standard errors away


@dataclass(frozen=True)
class Interval:
    """A value with bounds that hold at every look. Each is null while there is too little data."""

    value: float | None = None
    low: float | None = None
    high: float | None = None

    def sign(self) -> int:
        """Which side of zero all of it lies on, if either."""
        return ((self.low or 0) > 0) - ((self.high or 0) < 0)


class Mean(NamedTuple):
    value: float
    variance: float  # of the value; infinite with one learner
    freedom: float  # the degrees of freedom of that variance

    def minus(self, other: "Mean") -> "Mean":
        """With the degrees of freedom of Welch and Satterthwaite."""
        variance, freedom = self.variance + other.variance, min(self.freedom, other.freedom)
        if 0 < variance < math.inf:
            freedom = 1 / sum((m.variance / variance) ** 2 / m.freedom for m in (self, other))
            # Counts are skewed, so a small arm that is low by luck also looks too sure of itself.
            sizes = np.array([self.freedom, other.freedom]) + 1
            pooled = np.average(sizes * (self.variance, other.variance), weights=sizes)
            variance = max(variance, float(pooled * np.sum(1 / sizes)))
        return Mean(self.value - other.value, variance, freedom)


def ratio(above: Floats, below: Floats, scale: float) -> Mean | None:
    """The ratio of two totals over learners, with a variance by the delta method.

    `scale` is the size of a typical value, or 1 for a share.
    """
    total = float(below.sum())
    if total <= 0:
        return None
    value, learners = float(above.sum()) / total, total**2 / float(np.square(below).sum())
    if np.count_nonzero(below) < 2:
        return Mean(value, math.inf, 1.0)
    squares = float(np.square((above - value * below) / total).sum())
    squares += (_IMAGINED_DISTANCE * scale / learners) ** 2
    freedom = max(learners - 1, 1.0)
    return Mean(value, squares * (freedom + 1) / freedom, freedom)


def standard_errors(probes: float, freedom: float, error_rate: float) -> float:
    """The half-width that is ever exceeded with at most this chance, for few learners as well."""
    time = max(probes / _MIXTURE_PROBES, 0.1)
    normal = math.sqrt((1 + 1 / time) * (math.log1p(time) - 2 * math.log(error_rate)))
    return -float(stdtrit(freedom, ndtr(-normal)))


def interval(
    mean: Mean | None, probes: float, error_rate: float, limits: tuple[float, float]
) -> Interval:
    if mean is None:
        return Interval()
    half = math.inf
    if mean.variance < math.inf and mean.freedom > _LEAST_FREEDOM:
        half = standard_errors(probes, mean.freedom, error_rate) * math.sqrt(mean.variance)
    bounds = max(mean.value - half, limits[0]), min(mean.value + half, limits[1])
    return Interval(mean.value, *(bound if math.isfinite(bound) else None for bound in bounds))
