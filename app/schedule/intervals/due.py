"""Due times: what the policy wants for each memory, within its limits, and the reason."""

from math import isnan
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from app.model.kernels.compiled import Floats
from app.model.log import EASY, MICROSECONDS_PER_DAY
from app.model.model import Model
from app.model.predict import days_until, recall_at, scheduled_curves
from app.model.records import CURVE
from app.model.replay import as_records
from app.schedule.intervals.deadline import deadline_days
from app.schedule.intervals.efficient import efficient_days
from app.schedule.intervals.policy_curves import PolicyCurves
from app.schedule.memories.review_stats import (
    LEECH_SCORE,
    NEVER_US,
    OVERNIGHT_US,
    RETRY_AFTER_US,
    SITTING_US,
    Reason,
    ReviewStats,
    is_leech,
)
from app.schedule.policies.days_off import DaysOff
from app.schedule.policies.policy import Policy
from app.schedule.policies.rules import Rules

RETRY_DAYS = RETRY_AFTER_US / MICROSECONDS_PER_DAY
REASONS = [reason.name.lower() for reason in Reason]
_UNSPREAD_DAYS, _LONGEST_SPREAD_DAYS = 1.5, 1e6  # the second keeps "never" a number
_USUAL_GROWTH_LIMIT = 5.0
_TRUSTED_GROWTH = 1.0  # full trust doubles it; more would reach gaps that nothing has tested
# By grade: none, Again, Hard, Good and Easy. So a better one gives more at a limit too, and
# where the model cannot tell them apart.
_LIMITS_BY_GRADE, _AIM_BY_GRADE = np.array([[1, 1, 0.7, 1, 1.25], [1, 1, 0.98, 1, 1.02]])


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
    reason: NDArray[np.int8]
    policy: NDArray[np.intp]  # which of the rules' policies set it


def due_times(model: Model, rules: Rules, states: Floats, stats: ReviewStats) -> DueTimes:
    """Each memory's next review. Among several policies the earliest wins."""
    count, curves = len(stats), scheduled_curves(states)
    dues = DueTimes(np.full(count, NEVER_US), np.empty(count, np.int8), np.zeros(count, np.intp))
    for position, (policy, cover) in enumerate(zip(*rules, strict=True)):
        if not len(rows := np.flatnonzero(cover & ~stats["is_question"])):
            continue
        memories = PolicyCurves(model, policy, curves[rows], stats.take(rows))
        days, reason = _intervals(memories)
        due_us = memories.stats["last_event_us"] + np.int64(np.rint(days * MICROSECONDS_PER_DAY))
        if policy.off:
            _keep_days_off(policy, policy.off, memories.stats, due_us, reason)
        wins = due_us < dues.due_us[rows]
        won = rows[wins]
        dues.due_us[won], dues.reason[won] = due_us[wins], reason[wins]
        dues.policy[won] = position

    for overruled, time_us, why in (
        # Another question on a skill is not a repeat, so it need not wait.
        (
            stats["is_skill"] & stats["missed"] & ~is_leech(stats),
            stats["last_event_us"],
            Reason.RETRY,
        ),
        (~stats["seen"], NEVER_US, Reason.NEW),
        (stats["pinned"], stats["pinned_us"], Reason.RESCHEDULED),
        (stats["is_question"], NEVER_US, Reason.SKILL),
        (stats["suspended"], NEVER_US, Reason.SUSPENDED),
    ):
        np.copyto(dues.due_us, time_us, where=overruled)
        dues.reason[overruled] = why
    return dues


def set_due_times(model: Model, rules: Rules, states: Floats, stats: ReviewStats) -> None:
    """Write due times into `stats`, each with its reason and the recall expected then."""
    dues, curves = due_times(model, rules, states, stats), scheduled_curves(states)
    stats["due_us"], stats["reason"], stats["expected_recall"] = dues.due_us, dues.reason, np.nan
    read_us = np.maximum(dues.due_us, stats["last_event_us"])
    is_due = (dues.due_us != NEVER_US) & stats["seen"]
    for position, policy in enumerate(rules.policies):
        rows = np.flatnonzero((dues.policy == position) & is_due)
        expected = recall_at(model, curves[rows], read_us[rows], policy.quiz_type)
        stats["expected_recall"][rows] = expected


def _intervals(memories: PolicyCurves) -> tuple[Floats, NDArray[np.int8]]:
    policy, stats = memories.policy, memories.stats
    passed_gap_days = stats["longest_passed_gap_us"] / MICROSECONDS_PER_DAY
    reasons = np.full(len(stats), Reason[policy.mode.upper()], np.int8)

    def move(to: Floats, reason: Reason) -> None:
        reasons[to != days] = reason
        days[:] = to

    grade = stats["grade"]
    if policy.mode == "efficient":
        days = efficient_days(memories) * _LIMITS_BY_GRADE[grade]
    else:
        days = days_until(memories.model, memories.curves, policy.target_recall, policy.quiz_type)
        days *= _AIM_BY_GRADE[grade]
        least_days = _earned_days(stats, passed_gap_days) * _LIMITS_BY_GRADE[grade]
        move(np.maximum(days, least_days), Reason.OUT_OF_REACH)
    earned_days = stats["earned_us"] / MICROSECONDS_PER_DAY  # by a skill
    move(np.maximum(days, earned_days), Reason.OUT_OF_REACH)
    share, at_aim = policy.spread * stats["fuzz"], reasons != Reason.OUT_OF_REACH
    spread = days + share * np.clip(days - _UNSPREAD_DAYS, 0, _LONGEST_SPREAD_DAYS)
    reasons[at_aim & (spread != days)], days[:] = Reason.SPREAD, spread
    # Items at the limit part too, on its near side.
    longest_days = _longest_days(memories, passed_gap_days) * (1 - np.abs(share))
    move(np.minimum(days, longest_days), Reason.GROWTH_LIMIT)
    if policy.deadline is not None:
        move(deadline_days(memories, policy.deadline, days), Reason.DEADLINE)
    days[stats["missed"]], reasons[stats["missed"]] = RETRY_DAYS, Reason.RETRY
    # A leech that is back gets its retry, and once put right its usual review, or it must fail.
    if (rests := is_leech(stats) & (stats["streak"] == 0) & ~stats["rested"]).any():
        move(np.maximum(days, rests * _rest_days(memories)), Reason.RESTING)
    move(np.maximum(days, policy.min_interval_days), Reason.MIN_INTERVAL)
    move(np.minimum(days, policy.max_interval_days), Reason.MAX_INTERVAL)
    return days, reasons


def _keep_days_off(
    policy: Policy,
    off: DaysOff,
    stats: ReviewStats,
    due_us: NDArray[np.int64],
    reason: NDArray[np.int8],
) -> None:
    """What comes back within the sitting stays, since the learner has chosen to study."""
    last_us, rooms = stats["last_event_us"].tolist(), policy.spread * np.abs(stats["fuzz"])
    limits_us = [
        round(days * MICROSECONDS_PER_DAY)
        for days in (policy.min_interval_days, policy.max_interval_days)
    ]
    for row in np.flatnonzero(stats["seen"] & (due_us - last_us > SITTING_US)).tolist():
        last, due = last_us[row], int(due_us[row])
        latest_us = min(last + limits_us[1], policy.deadline_after(due) or NEVER_US)
        if (moved_us := off.moved_us(last, due, last + limits_us[0], latest_us, rooms[row])) != due:
            due_us[row], reason[row] = moved_us, Reason.DAYS_OFF


def _rest_days(memories: PolicyCurves) -> Floats:
    """A day, doubling with each further miss, and at most half of the time to a deadline."""
    policy = memories.policy
    days: Floats = np.minimum(
        2.0 ** (memories.stats["leech_score"] - LEECH_SCORE), policy.max_rest_days
    )
    if policy.deadline is None:
        return days
    left_days = memories.days_to(policy.deadline)
    return np.where(left_days > 0, np.minimum(days, left_days / 2), days)


def _earned_days(stats: ReviewStats, passed_gap_days: Floats) -> Floats:
    """What passes earn even if the model never expects the target to be met.

    A run earns a square and a long gap a root, so the model's own intervals soon leave them behind.
    """
    by_run = np.minimum((stats["streak"] / 2) ** 2, np.maximum(2 * passed_gap_days, 1))
    earned: Floats = np.maximum(by_run, np.minimum(np.sqrt(passed_gap_days), passed_gap_days / 4))
    return earned


def _longest_days(memories: PolicyCurves, passed_gap_days: Floats) -> Floats:
    """The growth limit. One that a policy sets is never passed; the usual one can give way.

    It does so for a learner whose long leaps have gone as expected, and, to save study time, for
    short gaps at a high price. Not after cramming, which flatters a curve and proves nothing.
    """
    policy, stats, gap_days = memories.policy, memories.stats, np.maximum(passed_gap_days, 1)
    by_grade: Floats = _LIMITS_BY_GRADE[stats["grade"]]
    if policy.growth_limit is not None:
        room = np.where(stats["grade"] > 0, _LIMITS_BY_GRADE[EASY], 1.0)  # for Easy to be longest
        return policy.growth_limit * gap_days * by_grade / room
    longest = _USUAL_GROWTH_LIMIT * gap_days
    loosened = longest * (1 + _TRUSTED_GROWTH * as_records(memories.curves, CURVE)["trust"])
    if policy.mode == "efficient":
        loosened = np.maximum(loosened, policy.minute_price_days / 4 * np.sqrt(gap_days))
    crammed = (stats["streak"] > 1) & (passed_gap_days < OVERNIGHT_US / MICROSECONDS_PER_DAY)
    return np.where(crammed, longest, loosened) * by_grade
