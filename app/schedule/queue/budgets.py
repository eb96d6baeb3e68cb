"""The room in a learner's coming days: minutes and new items, less what today has used."""

from collections.abc import Callable, Sequence
from enum import IntEnum
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from app.model.kernels.compiled import Floats
from app.schedule.memories.memory_table import MemoryTable
from app.schedule.policies.policy import Policy
from app.schedule.policies.rules import Mask
from app.schedule.queue.pace import Pace

RANKING_US = 60_000_000
"""Work is weighed at the start of the minute, so a queue holds until then or until more is due."""


class Limited(IntEnum):
    SECONDS = 0
    NEW_ITEMS = 1
    USUAL_NEW = 2  # the cap that nobody has set, which gives way to a deadline


class DailyLimit(NamedTuple):
    """On the rows that it covers."""

    kind: Limited
    cover: Mask
    daily: float
    left_today: float
    tag: str | None = None  # whose own it is


class DailyBudgets(NamedTuple):
    """The first day is partly over."""

    now_us: int
    bounds_us: NDArray[np.int64]  # each day's start, then the last one's end
    pace: Pace
    limits: Sequence[DailyLimit]
    policy: Policy  # the learner's, where no tag has its own
    asked_day_us: int  # the start of the first day, which `later` keeps

    @classmethod
    def of(
        cls, table: MemoryTable, pace: Pace, now_us: int, bounds_us: NDArray[np.int64]
    ) -> "DailyBudgets":
        """For a table of one learner's memories, which holds all that they have studied today."""
        start_us, met = bounds_us[0], met_since(table, bounds_us[0])

        def cap(policy: Policy, cover: Mask) -> tuple[float, float]:
            used = np.count_nonzero(cover & met)
            return policy.new_per_day, max(policy.new_per_day - int(used), 0)

        def budget(policy: Policy, cover: Mask) -> tuple[float, float] | None:
            """A day holds at least the longest answer, and is spent once it no longer does."""
            if policy.daily_minutes is None:
                return None
            item_ids, seconds = pace.seconds_since(start_us, policy.costs)
            used = (
                float(seconds[np.isin(item_ids, table.items.id[cover])].sum())
                if len(seconds)
                else 0
            )
            longest = sum(pace.costs(policy.costs))
            daily = max(60 * policy.daily_minutes, longest)
            return daily, daily - used if daily - used >= longest else 0

        limits = _limits(table, "daily_minutes", budget) + _limits(table, "new_per_day", cap)
        policy = table.policies.policy(table.learners[0])
        return cls(now_us, bounds_us, pace, limits, policy, start_us)

    @property
    def days(self) -> int:
        return len(self.bounds_us) - 1

    def day_of(self, time_us: NDArray[np.int64]) -> NDArray[np.intp]:
        """0 for any earlier time, and the day after the last for any later one."""
        return self.bounds_us[1:].searchsorted(time_us, side="right")

    def room(self) -> Floats:
        """By day, then by limit."""
        room = np.empty((self.days, len(self.limits)))
        room[:] = [limit.daily for limit in self.limits]
        room[0] = [limit.left_today for limit in self.limits]
        return room

    def usual_seconds(self) -> float:
        """The time that a day of study has: the learner's budget, or what they lately gave."""
        if self.policy.daily_minutes is not None:
            return max(60 * self.policy.daily_minutes, sum(self.pace.costs(self.policy.costs)))
        return self.pace.daily_seconds(self.asked_day_us, self.policy.costs)

    def later(self, day: int, now_us: int) -> "DailyBudgets":
        """That day alone."""
        fresh = [limit._replace(left_today=limit.daily) for limit in self.limits]
        bounds_us = self.bounds_us[day : day + 2]
        return self._replace(
            now_us=now_us, bounds_us=bounds_us, limits=fresh if day else self.limits
        )

    def within(self, seconds: float, row_count: int) -> "DailyBudgets":
        """With no more than this time left today."""
        limit = DailyLimit(Limited.SECONDS, np.ones(row_count, bool), np.inf, seconds)
        return self._replace(limits=[*self.limits, limit])


def met_since(table: MemoryTable, start_us: int) -> Mask:
    met: Mask = table.stats["seen"] & (table.stats["first_event_us"] >= start_us)
    return met


def _limits(
    table: MemoryTable, setting: str, room: Callable[[Policy, Mask], tuple[float, float] | None]
) -> list[DailyLimit]:
    """A tag that sets a limit has it for its items alone. The general one is for the rest."""
    learner, rest, limits = table.learners[0], np.ones(len(table), bool), []
    for tag in [*table.items.tags_in_use(table.policies.tags_setting(setting, learner)), None]:
        cover = rest if tag is None else table.items.having([tag])
        if amounts := room(table.policies.policy(learner, tag), cover):
            kind = Limited.SECONDS if setting == "daily_minutes" else Limited.NEW_ITEMS
            if setting == "new_per_day" and tag is None and table.policies.has_usual_cap(learner):
                kind = Limited.USUAL_NEW
            limits.append(DailyLimit(kind, cover, *amounts, tag))
        rest = rest if tag is None else rest & ~cover
    return limits
