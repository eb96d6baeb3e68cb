"""A user's days, which begin at their rollover hour in their time zone."""

from collections.abc import Mapping
from datetime import date, datetime, time, timedelta
from functools import lru_cache
from typing import Any, NamedTuple, Self
from zoneinfo import ZoneInfo

import numpy as np
from numpy.typing import NDArray

from app.events.times import MICROSECONDS_PER_SECOND

_DAY_0 = date(1970, 1, 1)


class DayBoundary(NamedTuple):
    timezone: str = "UTC"
    rollover_hour: int = 4

    @classmethod
    def of(cls, profile: Mapping[str, Any]) -> Self:
        return cls(**{name: profile[name] for name in cls._fields if name in profile})

    def start_us(self, day: date) -> int:
        """An hour that the clocks skip begins when they jump; one they repeat, the first time."""
        start = datetime.combine(day, time(self.rollover_hour), ZoneInfo(self.timezone))
        return round(start.timestamp()) * MICROSECONDS_PER_SECOND

    def date_at(self, time_us: int) -> date:
        seconds = time_us // MICROSECONDS_PER_SECOND
        day = datetime.fromtimestamp(seconds, ZoneInfo(self.timezone)).date()
        return day if self.start_us(day) <= time_us else day - timedelta(days=1)

    def day_at(self, time_us: int) -> int:
        return (self.date_at(time_us) - _DAY_0).days

    def day_start_us(self, day: int) -> int:
        return self.start_us(_DAY_0 + timedelta(days=day))

    def dates(self, from_us: int, count: int) -> list[date]:
        first = self.date_at(from_us)
        return [first + timedelta(days=day) for day in range(count)]

    def bounds_us(self, from_us: int, count: int) -> NDArray[np.int64]:
        """The start of each of `count` days, and the end of the last."""
        return _bounds_us(self, self.date_at(from_us), count)


@lru_cache(maxsize=4096)
def _bounds_us(clock: DayBoundary, first: date, count: int) -> NDArray[np.int64]:
    return np.array([clock.start_us(first + timedelta(days=day)) for day in range(count + 1)])
