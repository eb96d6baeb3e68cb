"""Due times: what the policy wants for each memory, within its limits, and the reason."""

from enum import IntEnum
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from app.model.kernels.compiled import Floats
from app.model.log import MICROSECONDS_PER_DAY
from app.model.model import Model
from app.model.predict import days_until, recall_at, scheduled_curves
from app.schedule.deadline import deadline_days
from app.schedule.efficient import efficient_days
from app.schedule.outlook import Outlook
from app.schedule.policy import Policy, Rules
from app.schedule.review_stats import ReviewStats
from app.schedule.reviews import RETRY_AFTER_US

NEVER_US = np.iinfo(np.int64).max
RETRY_DAYS = RETRY_AFTER_US / MICROSECONDS_PER_DAY
_SHORTEST_SPREAD_DAYS = 2.0
_USUAL_GROWTH_LIMIT = 5.0
_OVERNIGHT_DAYS = 0.4


class Reason(IntEnum):
    """The last rule that moved a due time."""

    TARGET = 0
    EFFICIENT = 1
    OUT_OF_REACH = 2
    GROWTH_LIMIT = 3
    SPREAD = 4
    DEADLINE = 5
    RETRY = 6
    MIN_INTERVAL = 7
    MAX_INTERVAL = 8
    RESCHEDULED = 9
    SUSPENDED = 10
    NEW = 11


REASONS = [reason.name.lower() for reason in Reason]


class Due(NamedTuple):
    due_us: int | None
    expected_recall: float | None
    reason: str


NEW = Due(None, None, REASONS[Reason.NEW])


class Dues(NamedTuple):
    """A column for each memory."""

    due_us: NDArray[np.int64]  # `NEVER_US` if new or suspended
    reason: NDArray[np.int8]
    policy: NDArray[np.intp]  # which of the rules' policies set it


def due_times(model: Model, rules: Rules, memories: Floats, standings: ReviewStats) -> Dues:
    """Each memory's next review. Among several policies the earliest wins."""
    count, curves = len(standings), scheduled_curves(memories)
    dues = Dues(np.full(count, NEVER_US), np.empty(count, np.int8), np.zeros(count, np.intp))
    for position, (policy, cover) in enumerate(zip(rules.policies, rules.covers, strict=True)):
        if not len(rows := np.flatnonzero(cover)):
            continue
        outlook = Outlook(model, policy, curves[rows], standings.take(rows))
        days, reason = _intervals(outlook)
        due_us = outlook.standings["last_event_us"] + np.int64(np.rint(days * MICROSECONDS_PER_DAY))
        wins = due_us < dues.due_us[rows]
        won = rows[wins]
        dues.due_us[won], dues.reason[won] = due_us[wins], reason[wins]
        dues.policy[won] = position

    for overruled, time_us, why in (
        (~standings["seen"], NEVER_US, Reason.NEW),
        (standings["pinned"], standings["pinned_us"], Reason.RESCHEDULED),
        (standings["suspended"], NEVER_US, Reason.SUSPENDED),
    ):
        np.copyto(dues.due_us, time_us, where=overruled)
        dues.reason[overruled] = why
    return dues


def schedule(model: Model, rules: Rules, memories: Floats, standings: ReviewStats) -> list[Due]:
    """Due times as they are stored, each with the recall expected then."""
    dues, curves = due_times(model, rules, memories, standings), scheduled_curves(memories)
    is_due = dues.due_us != NEVER_US
    read_us = np.maximum(dues.due_us, standings["last_event_us"])
    expected = np.full(len(standings), None, object)
    for position, policy in enumerate(rules.policies):
        rows = np.flatnonzero((dues.policy == position) & is_due & standings["seen"])
        expected[rows] = recall_at(model, curves[rows], read_us[rows], policy.quiz_type).tolist()
    return [
        Due(None if due_us == NEVER_US else due_us, recall, REASONS[reason])
        for due_us, recall, reason in zip(
            dues.due_us.tolist(), expected.tolist(), dues.reason.tolist(), strict=True
        )
    ]


def _intervals(outlook: Outlook) -> tuple[Floats, NDArray[np.int8]]:
    policy, standings = outlook.policy, outlook.standings
    passed_gap_days = standings["longest_passed_gap_us"] / MICROSECONDS_PER_DAY
    reasons = np.full(len(standings), Reason[policy.mode.upper()], np.int8)

    def move(to: Floats, reason: Reason) -> None:
        reasons[to != days] = reason
        days[:] = to

    if policy.mode == "efficient":
        days = efficient_days(outlook)
    else:
        days = days_until(outlook.model, outlook.curves, policy.target_recall, policy.quiz_type)
        move(np.maximum(days, _earned_days(standings, passed_gap_days)), Reason.OUT_OF_REACH)
    longest_days = _growth_limit(policy, standings["streak"], passed_gap_days) * np.maximum(
        passed_gap_days, 1
    )
    move(np.minimum(days, longest_days), Reason.GROWTH_LIMIT)
    move(_spread(days, policy.spread * standings["nudge"], longest_days), Reason.SPREAD)
    if policy.deadline is not None:
        move(deadline_days(outlook, policy.deadline, days), Reason.DEADLINE)
    days[standings["missed"]], reasons[standings["missed"]] = RETRY_DAYS, Reason.RETRY
    move(np.maximum(days, policy.min_interval_days), Reason.MIN_INTERVAL)
    move(np.minimum(days, policy.max_interval_days), Reason.MAX_INTERVAL)
    return days, reasons


def _earned_days(standings: ReviewStats, passed_gap_days: Floats) -> Floats:
    """What a run of passes earns even if the model never expects the target to be met.

    It grows as a square, so the model's own intervals, which multiply, soon leave it behind.
    """
    earned: Floats = np.minimum((standings["streak"] / 2) ** 2, np.maximum(2 * passed_gap_days, 1))
    return earned


def _growth_limit(
    policy: Policy, streak: NDArray[np.int32], passed_gap_days: Floats
) -> Floats | float:
    """With none set, a high price loosens it, since holding intervals down costs study time.

    Not after cramming, which flatters a curve and proves nothing.
    """
    if policy.growth_limit is not None or policy.mode != "efficient":
        return policy.growth_limit or _USUAL_GROWTH_LIMIT
    crammed = (streak > 1) & (passed_gap_days < _OVERNIGHT_DAYS)
    loosened = max(_USUAL_GROWTH_LIMIT, policy.minute_price_days / 4)
    return np.where(crammed, _USUAL_GROWTH_LIMIT, loosened)


def _spread(days: Floats, share: Floats, longest_days: Floats) -> Floats:
    """A move past the growth limit goes the other way, so that items at the limit part too."""
    moved = days * (1 + share)
    moved = np.where(moved > longest_days, days * (1 - share), moved)
    return np.where(days < _SHORTEST_SPREAD_DAYS, days, moved)
