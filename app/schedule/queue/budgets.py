"""The room in a learner's coming days: minutes and new items, less what today has used."""

from collections.abc import Iterator, Sequence
from enum import IntEnum
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from app.model.kernels.compiled import Floats
from app.schedule.memories.memory_table import ItemColumns, MemoryTable
from app.schedule.policies.days_off import DaysOff
from app.schedule.policies.policy import Policy
from app.schedule.policies.rules import Mask
from app.schedule.queue.pace import Pace

RANKING_US = 60_000_000
"""Work is weighed at the start of the minute, so that a queue keeps its order."""


class Limited(IntEnum):
    SECONDS = 0
    NEW_ITEMS = 1
    USUAL_NEW = 2  # the cap that nobody has set, which gives way to a deadline
    DAYS_OFF = 3


class DailyLimit(NamedTuple):
    """On the rows that it covers."""

    kind: Limited
    cover: Mask
    daily: float
    left_today: float
    tag: str | None = None  # whose own it is
    days_off: DaysOff | None = None


class DailyBudgets(NamedTuple):
    """The first day is partly over."""

    now_us: int
    bounds_us: NDArray[np.int64]  # each day's start, then the last one's end
    pace: Pace
    limits: Sequence[DailyLimit]
    usual_seconds: float  # in a day of study: the learner's budget, or what they lately gave

    @classmethod
    def of(
        cls, table: MemoryTable, pace: Pace, now_us: int, bounds_us: NDArray[np.int64]
    ) -> "DailyBudgets":
        """For a table of one learner's memories, which holds all that they have studied today."""
        start_us, learner, limits = bounds_us[0], table.learners[0], []
        for tag, policy, cover in _covers(table, "daily_minutes"):
            if policy.daily_minutes is not None:
                daily, left = _seconds(table, cover, policy, pace, start_us)
                limits.append(DailyLimit(Limited.SECONDS, cover, daily, left, tag))
        usual = [limit.daily for limit in limits if limit.tag is None]
        met = met_since(table, start_us)
        for tag, policy, cover in _covers(table, "new_per_day"):
            is_usual = table.policies.has_usual_cap(learner, tag)
            kind, cap = Limited.USUAL_NEW if is_usual else Limited.NEW_ITEMS, policy.new_per_day
            left = max(cap - int(np.count_nonzero(cover & met)), 0)
            limits.append(DailyLimit(kind, cover, cap, left, tag))
        for tag, policy, cover in _covers(table, "days_off"):
            if off := policy.off:
                limits.append(DailyLimit(Limited.DAYS_OFF, cover, np.inf, np.inf, tag, off))
        seconds_a_day = usual[0] if usual else pace.daily_seconds(start_us, policy.costs)
        return cls(now_us, bounds_us, pace, limits, seconds_a_day)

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
        for n, limit in enumerate(self.limits):
            if limit.days_off:
                room[[*map(limit.days_off.has, self.bounds_us[:-1].tolist())], n] = 0
        return room

    def next_study_us(self, time_us: int, rows: NDArray[np.intp]) -> int:
        """From then on, the first moment that is no day off for one of these rows."""
        offs = [
            (e.days_off, e.cover[rows]) for e in self.limits if e.days_off and e.cover[rows].any()
        ]
        if not offs or not np.any([cover for _, cover in offs], axis=0).all():
            return time_us
        return min(off.next_study_us(time_us) for off, _ in offs)

    def within(self, seconds: float, row_count: int) -> "DailyBudgets":
        """With no more than this time left today."""
        limit = DailyLimit(Limited.SECONDS, np.ones(row_count, bool), np.inf, seconds, "")
        return self._replace(limits=[*self.limits, limit])

    def less(self, items: ItemColumns, seconds: Floats) -> "DailyBudgets":
        """After these items have taken so long today."""
        own = [limit.tag for limit in self.limits if limit.kind == Limited.SECONDS and limit.tag]

        def spent(tag: str | None) -> float:
            has_it = items.having([tag]) if tag else ~items.having(own if tag is None else ())
            return float(seconds @ has_it)

        limits = [
            e._replace(left_today=e.left_today - spent(e.tag)) if e.kind == Limited.SECONDS else e
            for e in self.limits
        ]
        return self._replace(limits=limits)

    def without_days_off(self) -> "DailyBudgets":
        return self._replace(limits=[limit for limit in self.limits if not limit.days_off])


def met_since(table: MemoryTable, start_us: int) -> Mask:
    """A new skill counts, and its questions do not."""
    stats = table.stats
    met: Mask = stats["seen"] & (stats["first_event_us"] >= start_us) & ~stats["is_question"]
    return met


def _seconds(
    table: MemoryTable, cover: Mask, policy: Policy, pace: Pace, start_us: int
) -> tuple[float, float]:
    """In a day, which holds at least the longest answer; and left today, if any answer fits."""
    item_ids, seconds = pace.seconds_since(start_us, policy.costs)
    used = float(seconds[np.isin(item_ids, table.items.id[cover])].sum()) if len(seconds) else 0
    is_skill = table.stats["is_skill"][cover & ~table.stats["is_question"]]
    kinds = {is_skill.any(), is_skill.any() and is_skill.all()}
    answers = [sum(pace.costs(policy.costs, of_skills)) for of_skills in kinds]
    daily = max(60 * (policy.daily_minutes or 0), *answers)
    return daily, daily - used if daily - used >= min(answers) else 0


def _covers(table: MemoryTable, setting: str) -> Iterator[tuple[str | None, Policy, Mask]]:
    """A tag that has this setting has it for its items alone. The general one is for the rest."""
    learner, rest = table.learners[0], np.ones(len(table), bool)
    for tag in table.items.tags_in_use(table.policies.tags_setting(setting, learner)):
        # An assignment's cap holds for its prerequisites too, or the learner's own could block it.
        is_assigned = setting == "new_per_day" and tag in learner.assigned
        cover = table.items.having(table.policies.with_required([tag]) if is_assigned else [tag])
        rest &= ~cover
        yield tag, table.policies.policy(learner, tag), cover
    yield None, table.policies.policy(learner), rest
