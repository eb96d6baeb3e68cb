"""Days on which nothing is to fall due. A day is a number, counted from 1 January 1970."""

from collections.abc import Hashable
from functools import lru_cache
from itertools import count
from typing import NamedTuple, Protocol

import numpy as np
from numpy.typing import ArrayLike

from app.model.kernels.compiled import Floats
from app.model.log import MICROSECONDS_PER_DAY

WEEKDAYS = ("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday")
_WEEKDAY_OF_DAY_0 = 3
_MOST_DAYS_COUNTED = 1000
_LAST_CHANCE_US = MICROSECONDS_PER_DAY // 2  # a learner may not come in the last hours of a limit


class Days(Hashable, Protocol):
    """A learner's own, in their time zone."""

    def day_at(self, time_us: int) -> int: ...

    def day_start_us(self, day: int) -> int: ...


class DaysOff(NamedTuple):
    entries: tuple[str, ...]  # weekdays, dates, and ranges such as 2030-12-24/2031-01-01
    days: Days

    def has(self, time_us: int) -> bool:
        day = self.days.day_at(time_us)
        return _study_day(self.entries, day, 1) != day

    def next_study_us(self, time_us: int) -> int:
        day = _study_day(self.entries, self.days.day_at(time_us), 1)
        return max(time_us, self.days.day_start_us(day))

    def moved_us(
        self, last_us: int, due_us: int, earliest_us: int, latest_us: int, room: float
    ) -> int:
        """To the study day before or after, whichever changes the interval by the smaller factor.

        A long break would pile its reviews on two days, so they go up to `room` of the interval
        further, by at most half of the break.
        """
        day = self.days.day_at(due_us)
        before, after = (_study_day(self.entries, day, step) for step in (-1, 1))
        if before == day:
            return due_us
        further = int(
            room * min((due_us - last_us) / MICROSECONDS_PER_DAY, 5 * (after - before - 2))
        )
        early_us, late_us = (
            self.days.day_start_us(_study_day(self.entries, start + step * further, step))
            for start, step in ((before, -1), (after, 1))
        )
        is_nearer = (early_us - last_us) * (late_us - last_us) >= (due_us - last_us) ** 2
        if early_us < earliest_us or not (is_nearer or late_us > latest_us - _LAST_CHANCE_US):
            return late_us if late_us <= latest_us else due_us
        return early_us


def study_days(off: DaysOff | None, now_us: int, times_us: ArrayLike) -> Floats:
    """The days from now to each time that are not off. They are negative for earlier times."""
    days: Floats = (np.asarray(times_us) - now_us) / MICROSECONDS_PER_DAY
    if off is None:
        return days
    today = off.days.day_at(now_us)
    now = today + (now_us - off.days.day_start_us(today)) / MICROSECONDS_PER_DAY
    ends = np.clip(
        [days.min(initial=0), days.max(initial=0)], -_MOST_DAYS_COUNTED, _MOST_DAYS_COUNTED
    )
    starts = range(int(now + ends[0]) - 1, int(now + ends[1]) + 2)
    totals = np.cumsum([0, *(_study_day(off.entries, day, 1) == day for day in starts[:-1])])
    return np.asarray(np.interp(now + days, starts, totals) - np.interp(now, starts, totals))


@lru_cache(maxsize=1 << 16)
def _study_day(entries: tuple[str, ...], day: int, step: int) -> int:
    """That day, or the nearest in one direction."""
    dates = dates_in(entries)
    days = (n for n in count(day, step) if n not in dates)
    return next(n for n in days if WEEKDAYS[(n + _WEEKDAY_OF_DAY_0) % 7] not in entries)


@lru_cache(maxsize=256)
def dates_in(entries: tuple[str, ...]) -> set[int]:
    ranges = [np.array(e.split("/"), "datetime64[D]") for e in entries if e not in WEEKDAYS]
    return {day for ends in ranges for day in range(ends[0].astype(int), ends[-1].astype(int) + 1)}
