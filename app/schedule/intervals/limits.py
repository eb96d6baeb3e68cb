"""From the interval that a policy aims at to the one that is given, with the reason."""

from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from app.model.kernels.compiled import Floats, Record, Records, inner, kernel
from app.model.log import EASY, HARD, MICROSECONDS_PER_DAY
from app.schedule.memories.review_stats import (
    LEECH_SCORE,
    OVERNIGHT_US,
    RETRY_AFTER_US,
    Reason,
    ReviewStats,
)
from app.schedule.policies.policy import Policy

Reasons = NDArray[np.int8]

_UNSPREAD_DAYS, _LONGEST_SPREAD_DAYS = 1.5, 1e6  # the second keeps "never" a number
_USUAL_GROWTH_LIMIT = 5.0
_TRUSTED_GROWTH = 1.0  # full trust doubles it; more would reach gaps that nothing has tested
# So that a better grade gives more at a limit too, and where the model cannot tell grades apart.
_HARD_LIMIT, _EASY_LIMIT, _GRADE_AIM = 0.7, 1.25, 0.02


class Limits(NamedTuple):
    """A policy as kernels read it."""

    is_efficient: bool
    minute_price_days: float
    spread: float
    growth_limit: float  # 0 for the usual one
    max_rest_days: float
    min_interval_days: float
    max_interval_days: float
    deadline_us: float  # infinite if there is none

    @classmethod
    def of(cls, policy: Policy) -> Self:
        return cls(
            policy.mode == "efficient",
            float(policy.minute_price_days),
            float(policy.spread),
            float(policy.growth_limit or 0),
            float(policy.max_rest_days),
            float(policy.min_interval_days),
            float(policy.max_interval_days),
            np.inf if policy.deadline is None else float(policy.deadline),
        )


@kernel
def limit_growth(
    intervals: Floats, all_stats: ReviewStats, curves: Records, limits: Limits
) -> Reasons:
    """In place: at least what passes have earned, spread out, and within the growth limit."""
    reasons = np.empty(len(intervals), np.int8)
    for row, stats in enumerate(all_stats):
        grade, least_days = stats.grade, stats.earned_us / MICROSECONDS_PER_DAY
        by_grade = _HARD_LIMIT if grade == HARD else _EASY_LIMIT if grade == EASY else 1.0
        if limits.is_efficient:
            days, reason = intervals[row] * by_grade, Reason.EFFICIENT
        else:
            aim = 1 + _GRADE_AIM * (int(grade == EASY) - int(grade == HARD))
            days, reason = intervals[row] * aim, Reason.TARGET
            least_days = max(least_days, _earned_days(stats))
        if days < least_days * by_grade:
            days, reason = least_days * by_grade, Reason.OUT_OF_REACH

        share = limits.spread * np.float64(stats.fuzz)
        spread = days + share * min(max(days - _UNSPREAD_DAYS, 0.0), _LONGEST_SPREAD_DAYS)
        if spread != days and reason != Reason.OUT_OF_REACH:
            reason = Reason.SPREAD
        # Items at the limit part too, on its near side.
        longest = _longest_days(stats, curves[row].trust, limits) * by_grade * (1 - abs(share))
        intervals[row] = min(spread, longest)
        reasons[row] = Reason.GROWTH_LIMIT.value if longest < spread else reason.value
    return reasons


@kernel
def limit_times(
    intervals: Floats, reasons: Reasons, all_stats: ReviewStats, limits: Limits
) -> NDArray[np.int64]:
    """Due times, after retries, rests and the policy's bounds. `reasons` is changed in place."""
    due_us = np.empty(len(intervals), np.int64)
    for row, stats in enumerate(all_stats):
        days, rest_days = intervals[row], _rest_days(stats, limits)
        if stats.missed:
            days, reasons[row] = RETRY_AFTER_US / MICROSECONDS_PER_DAY, Reason.RETRY.value
        if days < rest_days:
            days, reasons[row] = rest_days, Reason.RESTING.value
        if days < limits.min_interval_days:
            days, reasons[row] = limits.min_interval_days, Reason.MIN_INTERVAL.value
        if days > limits.max_interval_days:
            days, reasons[row] = limits.max_interval_days, Reason.MAX_INTERVAL.value
        due_us[row] = stats.last_event_us + round(days * MICROSECONDS_PER_DAY)
    return due_us


@inner
def _rest_days(stats: Record, limits: Limits) -> float:
    """A day, doubling with each further miss, and at most half of the time to a deadline.

    A leech that is back gets its retry, and once put right its usual review, or it must fail.
    """
    if stats.leech_score < LEECH_SCORE or stats.streak or stats.rested:
        return 0.0
    days = min(2.0 ** (stats.leech_score - LEECH_SCORE), limits.max_rest_days)
    left_days = (limits.deadline_us - stats.last_event_us) / MICROSECONDS_PER_DAY
    return float(min(days, left_days / 2) if left_days > 0 else days)


@inner
def _earned_days(stats: Record) -> float:
    """What passes earn even if the model never expects the target to be met.

    A run earns a square and a long gap a root, so the model's own intervals soon leave them behind.
    """
    gap_days = stats.longest_passed_gap_us / MICROSECONDS_PER_DAY
    by_run = min((stats.streak / 2) ** 2, max(2 * gap_days, 1.0))
    return float(max(by_run, min(gap_days**0.5, gap_days / 4)))


@inner
def _longest_days(stats: Record, trust: float, limits: Limits) -> float:
    """The growth limit. One that a policy sets is never passed; the usual one can give way.

    It does so for a learner whose long leaps have gone as expected, and, to save study time, for
    short gaps at a high price. Not after cramming, which flatters a curve and proves nothing.
    """
    gap_days = max(stats.longest_passed_gap_us / MICROSECONDS_PER_DAY, 1.0)
    if limits.growth_limit:  # with room for Easy to be longest
        return float(limits.growth_limit * gap_days / (_EASY_LIMIT if stats.grade else 1.0))
    if stats.streak > 1 and stats.longest_passed_gap_us < OVERNIGHT_US:
        return float(_USUAL_GROWTH_LIMIT * gap_days)
    by_price = limits.is_efficient * limits.minute_price_days / 4 * gap_days**0.5
    return float(max(_USUAL_GROWTH_LIMIT * gap_days * (1 + _TRUSTED_GROWTH * trust), by_price))
