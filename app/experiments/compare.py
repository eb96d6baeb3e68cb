"""Each arm's measures, and the differences between arms.

Every learner counts once, in the arm that they drew, whether they stayed or left. Pooling the
probes instead would reward an arm for driving its weakest learners away.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations
from typing import NamedTuple

import numpy as np
from scipy.special import stdtrit

from app.experiments.sequences import Floats, Interval, Mean, interval, ratio
from app.experiments.tallies import Tallies

ERROR_RATE = 0.05
_DECIDING_MEASURES = 3  # items known, recall, and items known per hour
_SHARES = {"recall", "active", "probed", "probes_after_study"}


@dataclass(frozen=True)
class Measures:
    """Means over learners. `active`, `probed` and `probes_after_study` are shares."""

    recall: Interval
    items_seen: Interval
    items_known: Interval
    minutes: Interval
    items_known_per_hour: Interval
    active: Interval
    probed: Interval
    probes_after_study: Interval


@dataclass(frozen=True)
class Difference(Measures):
    """Each measure in `arm`, less the same in `versus`."""

    arm: str
    versus: str


class Comparison(NamedTuple):
    arms: dict[str, Measures]
    differences: list[Difference]


def pair_error_rate(arm_count: int) -> float:
    """Shared out (Bonferroni), so that the verdict as a whole is wrong at most `ERROR_RATE`."""
    return ERROR_RATE / (_DECIDING_MEASURES * math.comb(arm_count, 2))


def _terms(tallies: Tallies) -> dict[str, tuple[Floats, Floats]]:
    """What each learner adds above and below the line of each measure."""
    probes = np.maximum(tallies["probes"], 1)
    probed, everyone = np.minimum(tallies["probes"], 1), np.ones(len(tallies))
    recall, seen = tallies["passed"] / probes, tallies["items_seen"]
    terms = {
        "recall": (recall, probed),
        "items_seen": (seen * probed, probed),
        "items_known": (recall * seen, probed),
        "minutes": (tallies["minutes"], everyone),
        "items_known_per_hour": (recall * seen, tallies["hours_ever"] * probed),
        "active": (tallies["active"], everyone),
        "probed": (probed, everyone),
        "probes_after_study": (tallies["probes_after_study"] / probes, probed),
    }
    # Without weights, an arm whose share was raised would hold more of the later learners.
    weight = tallies["weight"]
    return {name: (above * weight, below * weight) for name, (above, below) in terms.items()}


def keeps_learners(one: Tallies, other: Tallies, share: float) -> bool:
    """Whether one arm is shown to keep at least this share of what the other does.

    An ordinary one-sided test. It can only withhold a verdict, so it needs no part of the verdict's
    error rate; at the width of a sequence, no class of a few hundred could pass it.
    """
    own, theirs = (ratio(*_terms(arm)["active"], scale=1) for arm in (one, other))
    if not (own and theirs):
        return False
    gap = own.minus(Mean(share * theirs.value, share**2 * theirs.variance, theirs.freedom))
    return bool(gap.value > stdtrit(gap.freedom, 1 - ERROR_RATE) * math.sqrt(gap.variance))


def compare(tallies: Tallies, names: Sequence[str]) -> Comparison:
    """A tally's `arm` is a position in `names`."""
    rows = [tallies["arm"] == arm for arm in range(len(names))]
    probes = [float(tallies["probes"][own].sum()) for own in rows]
    means: list[dict[str, Mean | None]] = [{} for _ in names]
    for measure, (above, below) in _terms(tallies).items():
        scale = 1.0 if measure in _SHARES or not below.any() else above.sum() / below.sum()
        for own, found in zip(rows, means, strict=True):
            found[measure] = ratio(above[own], below[own], float(scale))

    def most(measure: str) -> float:
        return 1.0 if measure in _SHARES else math.inf

    def measures(arm: int) -> Measures:
        own = means[arm].items()
        return Measures(**{m: interval(x, probes[arm], ERROR_RATE, (0, most(m))) for m, x in own})

    def difference(first: int, second: int) -> Difference:
        both, error_rate, found = probes[first] + probes[second], pair_error_rate(len(names)), {}
        for measure, base in means[first].items():
            mean = means[second][measure]
            gap = mean.minus(base) if mean and base else None
            found[measure] = interval(gap, both, error_rate, (-most(measure), most(measure)))
        return Difference(**found, arm=names[second], versus=names[first])

    return Comparison(
        {name: measures(arm) for arm, name in enumerate(names)},
        [difference(*pair) for pair in combinations(range(len(names)), 2)],
    )
