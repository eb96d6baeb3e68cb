"""Times are whole microseconds since 1970 inside, and RFC 3339 text outside."""

import re
import time
from datetime import UTC, datetime, timedelta
from functools import lru_cache

MICROSECONDS_PER_SECOND = 1_000_000

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_MICROSECOND = timedelta(microseconds=1)
EARLIEST_US = (datetime(1900, 1, 1, tzinfo=UTC) - _EPOCH) // _MICROSECOND
LATEST_US = (datetime.max.replace(tzinfo=UTC) - _EPOCH) // _MICROSECOND
_TIME = re.compile(
    r"\d{4}-\d\d-\d\d[Tt ]\d\d:\d\d(?::\d\d(?:\.\d+)?)?"
    r"(?:(?P<offset>[Zz]|[+-]\d\d(?::?[0-5]\d)?)|(?P<lost_plus> \d\d:?\d\d))?",
    re.ASCII,
)


def now_us() -> int:
    return time.time_ns() // 1000


def parse_time(text: object) -> int:
    match = _TIME.fullmatch(text) if isinstance(text, str) else None
    if match is None:
        raise ValueError("must be an RFC 3339 time, such as 2026-03-01T09:30:00Z")
    if match["lost_plus"]:
        raise ValueError("has a space where the offset's '+' should be; in a URL, write it as %2B")
    if not match["offset"]:
        raise ValueError("has no UTC offset; end it with Z or an offset such as +01:00")
    time_us = (datetime.fromisoformat(match[0].upper()) - _EPOCH) // _MICROSECOND
    if not EARLIEST_US <= time_us <= LATEST_US:
        raise ValueError("must lie in the years 1900 to 9999")
    return time_us


def format_time(time_us: int) -> str:
    minute, microseconds = divmod(time_us, 60 * MICROSECONDS_PER_SECOND)
    day, minute = divmod(minute, 1440)
    digits = str(100_000_000 + microseconds)  # which pads them
    return f"{_date_text(day)}T{_CLOCK_TEXTS[minute]}:{digits[1:3]}.{digits[3:]}Z"


_CLOCK_TEXTS = [f"{hour:02}:{minute:02}" for hour in range(24) for minute in range(60)]


@lru_cache(maxsize=4096)
def _date_text(day: int) -> str:
    return (_EPOCH + timedelta(day)).date().isoformat()
