"""The efficient policy: review a memory as soon as a minute spent on it buys enough recall.

A review buys two things, both in days of recall:

- upkeep, the area between the curve so far and its present height. For a memory that never grew
  stronger, reviewing when this covers the price would be exactly best (it is Whittle's index);
- strength, taken as the drop in recall that the review makes good, over a time that it lasts.

The constants for that time were found by a search in the simulator, over all its student models.
"""

import numpy as np

from app.model.kernels.compiled import Floats
from app.schedule.intervals.policy_curves import PolicyCurves

_WAITS_DAYS = np.geomspace(0.5, 4096, 11)
_MIDDLES_DAYS = np.sqrt(_WAITS_DAYS[1:] * _WAITS_DAYS[:-1])
_LASTING_DAYS = 26.0
_SHAKINESS_WEIGHT, _MOST_SHAKINESS = 12.0, 0.15
_MISS_POWER, _STREAK_POWER = 0.4, 0.2


def efficient_days(memories: PolicyCurves) -> Floats:
    """From each memory's last event until a review is worth its price; infinite if never."""
    recall, policy = memories.recall_table(_WAITS_DAYS), memories.policy
    fresh, later = recall[:, :1], recall[:, 1:]
    upkeep_days = np.cumsum((recall[:, :-1] - later) * _MIDDLES_DAYS, axis=1)
    strength_days = (fresh - later) * _lasting_days(memories, fresh[:, 0])[:, None]
    worth = 60 * (upkeep_days + strength_days) / policy.costs.expected_seconds(later)
    return _first_crossing(np.log(np.maximum(worth / policy.minute_price_days, 1e-12)))


def _lasting_days(memories: PolicyCurves, fresh: Floats) -> Floats:
    """Longest for a memory that is young and still shaky, unless it keeps being missed.

    A higher price makes later intervals longer, by a square root as in stock-keeping.
    """
    stats, shakiness = memories.stats, np.minimum(1 - fresh, _MOST_SHAKINESS)
    lasting: Floats = (
        _LASTING_DAYS
        * memories.policy.minute_price_days**0.5
        * np.exp(_SHAKINESS_WEIGHT * shakiness)
        / (1 + stats["misses"]) ** _MISS_POWER
        / (1 + stats["streak"]) ** _STREAK_POWER
    )
    return lasting


def _first_crossing(excess: Floats) -> Floats:
    """Where each row, which has a value for every wait but the first, first reaches zero."""
    reached, rows, log_waits = excess >= 0, np.arange(len(excess)), np.log(_WAITS_DAYS[1:])
    after = np.maximum(reached.argmax(axis=1), 1)
    below, above = excess[rows, after - 1], excess[rows, after]
    share = np.clip(-below / np.maximum(above - below, 1e-12), -1, 1)
    days = np.exp(log_waits[after - 1] + share * (log_waits[1] - log_waits[0]))
    return np.where(reached.any(axis=1), days, np.inf)
