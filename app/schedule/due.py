"""Due times: when recall falls to the policy's target, within its limits."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from app.model.curve import days_until, recall_at, scheduled_curves
from app.model.log import MICROSECONDS_PER_DAY
from app.model.parameters import Model
from app.schedule.policy import Policy
from app.schedule.standing import Standings


class Due(NamedTuple):
    due_us: int | None
    expected_recall: float | None
    reason: str


NEW = Due(None, None, "new")
SUSPENDED = Due(None, None, "suspended")


def schedule(
    model: Model, policy: Policy, memories: NDArray[np.float64], standings: Standings
) -> list[Due]:
    """Each memory's next review, from its curve as it stood just after its last event."""
    curves = scheduled_curves(memories)
    to_target = days_until(model, curves, policy.target_recall, policy.quiz_type)
    growth_cap = policy.growth_limit * np.maximum(standings["held_us"] / MICROSECONDS_PER_DAY, 1)
    wanted = np.minimum(to_target, growth_cap)
    days = np.minimum(np.maximum(wanted, policy.min_interval_days), policy.max_interval_days)

    last_us = standings["last_event_us"]
    planned_us = last_us + np.rint(days * MICROSECONDS_PER_DAY).astype(np.int64)
    due_us = np.where(standings["pinned"], standings["pinned_us"], planned_us)
    expected = recall_at(model, curves, np.maximum(due_us, last_us), policy.quiz_type)

    reasons = np.full(len(days), "target", dtype=object)
    reasons[wanted < to_target] = "growth_limit"
    reasons[days < wanted] = "max_interval"
    reasons[days > wanted] = "min_interval"
    reasons[standings["pinned"]] = "rescheduled"

    dues = list(map(Due, due_us.tolist(), expected.tolist(), reasons))
    for row in np.flatnonzero(~standings["seen"]):
        dues[row] = dues[row]._replace(expected_recall=None) if standings["pinned"][row] else NEW
    for row in np.flatnonzero(standings["suspended"]):
        dues[row] = SUSPENDED
    return dues
