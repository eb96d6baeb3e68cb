"""Due times: what the policy wants for each memory, within its limits, and the reason."""

from math import isnan
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from app.model.kernels.compiled import Floats, kernel
from app.model.log import MICROSECONDS_PER_DAY
from app.model.model import Model
from app.model.predict import days_until, recall_at, scheduled_curves
from app.model.records import CURVE
from app.model.replay import as_records
from app.schedule.intervals.deadline import deadline_days
from app.schedule.intervals.efficient import efficient_days
from app.schedule.intervals.limits import Limits, Reasons, limit_growth, limit_times
from app.schedule.intervals.policy_curves import PolicyCurves
from app.schedule.memories.review_stats import (
    LEECH_SCORE,
    NEVER_US,
    SITTING_US,
    Reason,
    ReviewStats,
)
from app.schedule.policies.days_off import DaysOff
from app.schedule.policies.policy import Policy
from app.schedule.policies.rules import Mask, Rows, Rules

REASONS = [reason.name.lower() for reason in Reason]


class Due(NamedTuple):
    """As callers are told it."""

    due_us: int | None
    expected_recall: float | None
    reason: str


def due_columns(stats: ReviewStats) -> tuple[list[Any], list[Any], list[str]]:
    """The fields of `Due`."""
    return (
        [None if due_us == NEVER_US else due_us for due_us in stats["due_us"].tolist()],
        [None if isnan(recall) else recall for recall in stats["expected_recall"].tolist()],
        list(map(REASONS.__getitem__, stats["reason"].tolist())),
    )


def dues_of(stats: ReviewStats) -> list[Due]:
    return list(map(Due, *due_columns(stats)))


class DueTimes(NamedTuple):
    due_us: NDArray[np.int64]
    reason: Reasons
    policy: NDArray[np.intp]  # which of the rules' policies set it


def due_times(model: Model, rules: Rules, curves: Floats, stats: ReviewStats) -> DueTimes:
    """Each memory's next review. Among several policies the earliest wins."""
    dues, is_open = _set_by_events(stats, rules.covers.argmax(axis=0))
    for position, (policy, cover) in enumerate(zip(*rules, strict=True)):
        if len(rows := (cover & is_open).nonzero()[0]):
            memories = PolicyCurves(model, policy, curves.take(rows, axis=0), stats.take(rows))
            _keep_earlier(dues, rows, *_set_by_policy(memories), position)
    return dues


def set_due_times(model: Model, rules: Rules, states: Floats, stats: ReviewStats) -> None:
    """Write due times into `stats`, each with its reason and the recall expected then."""
    curves = scheduled_curves(states)
    dues = due_times(model, rules, curves, stats)
    stats["due_us"], stats["reason"], stats["expected_recall"] = dues.due_us, dues.reason, np.nan
    read_us = np.maximum(dues.due_us, stats["last_event_us"])
    is_due = (dues.due_us != NEVER_US) & stats["seen"]
    for position, policy in enumerate(rules.policies):
        rows = ((dues.policy == position) & is_due).nonzero()[0]
        expected = recall_at(model, curves.take(rows, axis=0), read_us[rows], policy.quiz_type)
        stats["expected_recall"][rows] = expected


@kernel
def _set_by_events(all_stats: ReviewStats, policy: Rows) -> tuple[DueTimes, Mask]:
    """The due times on which no policy bears, and which memories are left to one."""
    count = len(all_stats)
    dues = DueTimes(np.full(count, NEVER_US), np.zeros(count, np.int8), policy)
    is_open = np.zeros(count, np.bool_)
    for row, stats in enumerate(all_stats):
        if stats.suspended or stats.is_question:
            dues.reason[row] = Reason.SUSPENDED.value if stats.suspended else Reason.SKILL.value
        elif stats.pinned:
            dues.due_us[row], dues.reason[row] = stats.pinned_us, Reason.RESCHEDULED.value
        elif not stats.seen:
            dues.reason[row] = Reason.NEW.value
        elif stats.is_skill and stats.missed and stats.leech_score < LEECH_SCORE:
            # Another question on a skill is not a repeat, so it need not wait.
            dues.due_us[row], dues.reason[row] = stats.last_event_us, Reason.RETRY.value
        else:
            is_open[row] = True
    return dues, is_open


@kernel
def _keep_earlier(
    dues: DueTimes, rows: Rows, due_us: NDArray[np.int64], reasons: Reasons, policy: int
) -> None:
    for n, row in enumerate(rows):
        if due_us[n] < dues.due_us[row]:
            dues.due_us[row], dues.reason[row], dues.policy[row] = due_us[n], reasons[n], policy


def _set_by_policy(memories: PolicyCurves) -> tuple[NDArray[np.int64], Reasons]:
    (model, policy, curves, stats), limits = memories, Limits.of(memories.policy)
    if policy.mode == "efficient":
        days = efficient_days(memories)
    else:
        days = days_until(model, curves, policy.target_recall, policy.quiz_type)
    reasons = limit_growth(days, stats, as_records(curves, CURVE), limits)
    if policy.deadline is not None:
        usual_days, days = days, deadline_days(memories, policy.deadline, days)
        reasons[days != usual_days] = Reason.DEADLINE
    due_us = limit_times(days, reasons, stats, limits)
    if policy.off:
        _keep_days_off(policy, policy.off, stats, due_us, reasons)
    return due_us, reasons


def _keep_days_off(
    policy: Policy,
    off: DaysOff,
    stats: ReviewStats,
    due_us: NDArray[np.int64],
    reason: Reasons,
) -> None:
    """What comes back within the sitting stays, since the learner has chosen to study."""
    last_us, rooms = stats["last_event_us"].tolist(), policy.spread * np.abs(stats["fuzz"])
    limits_us = [
        round(days * MICROSECONDS_PER_DAY)
        for days in (policy.min_interval_days, policy.max_interval_days)
    ]
    for row in np.flatnonzero(due_us - last_us > SITTING_US).tolist():
        last, due = last_us[row], int(due_us[row])
        latest_us = min(last + limits_us[1], policy.deadline_after(due) or NEVER_US)
        if (moved_us := off.moved_us(last, due, last + limits_us[0], latest_us, rooms[row])) != due:
            due_us[row], reason[row] = moved_us, Reason.DAYS_OFF
