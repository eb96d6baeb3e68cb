"""The rule for each field, written once for request bodies, query strings and files."""

import math
from functools import cache, lru_cache
from hashlib import blake2b
from typing import Annotated, Literal
from zoneinfo import available_timezones

from pydantic import AfterValidator, BeforeValidator, Field, PlainValidator, WithJsonSchema
from pydantic_core import ErrorDetails

from app.events.times import MICROSECONDS_PER_SECOND, now_us, parse_time

MAX_NAME_LENGTH = 255
MAX_TAGS = 32
MAX_HOURS_AHEAD = 24
TOO_FAR_AHEAD = f"is over {MAX_HOURS_AHEAD} hours ahead of the server's clock"
TAG_SEPARATOR = "|"
GRADES = ("again", "hard", "good", "easy")

_GRADE_NUMBERS = {
    spelling: number
    for number, name in enumerate(GRADES, start=1)
    for spelling in (name, str(number), f"{number}.0")
}


class FieldError(ValueError):
    """Raised by a rule that joins several fields, to name the one at fault."""

    def __init__(self, field: str, cause: str) -> None:
        super().__init__(cause)
        self.field = field


def _name(value: object) -> str:
    text = str(value) if type(value) is int else value
    if not isinstance(text, str):
        raise ValueError("must be text or an integer")
    if not 1 <= len(text) <= MAX_NAME_LENGTH:
        raise ValueError(f"must have 1 to {MAX_NAME_LENGTH} characters")
    if "\0" in text:
        raise ValueError("must not contain a NUL character")
    if not text.isascii():
        text.encode()  # JSON can spell half a surrogate pair, which no database stores.
    return text


def _tag(name: str) -> str:
    if TAG_SEPARATOR in name:
        raise ValueError(f"must not contain '{TAG_SEPARATOR}', which separates tags in files")
    return name.strip() or name


def _grade(value: object) -> int:
    if number := _GRADE_NUMBERS.get(str(value).lower()):
        return number
    raise ValueError(f"must be {', '.join(GRADES)} or 1 to 4")


def _whole_number(value: object) -> object:
    """Rounded, since browsers time answers in fractions of a millisecond."""
    return round(value) if isinstance(value, float) and math.isfinite(value) else value


def latest_event_us() -> int:
    return now_us() + MAX_HOURS_AHEAD * 3600 * MICROSECONDS_PER_SECOND


def _not_far_ahead(time_us: int) -> int:
    if time_us > latest_event_us():
        raise ValueError(TOO_FAR_AHEAD)
    return time_us


_zones = cache(available_timezones)


def _time_zone(name: str) -> str:
    if name not in _zones():
        raise ValueError("must be an IANA time zone, such as Europe/Paris")
    return name


def _distinct(names: list[str]) -> list[str]:
    return list(dict.fromkeys(names))


Name = Annotated[
    str,
    PlainValidator(_name),
    WithJsonSchema({"type": ["string", "integer"], "minLength": 1, "maxLength": MAX_NAME_LENGTH}),
]
Tag = Annotated[Name, AfterValidator(_tag)]
Tags = Annotated[list[Tag], Field(max_length=MAX_TAGS), AfterValidator(_distinct)]
Time = Annotated[
    int, PlainValidator(parse_time), WithJsonSchema({"type": "string", "format": "date-time"})
]
EventTime = Annotated[Time, AfterValidator(_not_far_ahead)]
TimeZone = Annotated[str, AfterValidator(_time_zone)]
Result = Annotated[float, Field(ge=0, le=1, allow_inf_nan=False)]
Grade = Annotated[int, PlainValidator(_grade), WithJsonSchema({"enum": [*GRADES, 1, 2, 3, 4]})]
Duration = Annotated[
    int,
    Field(ge=0, lt=2**31),
    BeforeValidator(_whole_number),
    WithJsonSchema({"type": "number", "minimum": 0, "exclusiveMaximum": 2**31}),
]
Choices = Annotated[int, Field(ge=2, le=1000)]
Action = Literal["suspend", "resume", "reset", "reschedule"]


def shortened(name: str, limit: int = MAX_NAME_LENGTH) -> str:
    """Within the limit for names, and still distinct."""
    if len(name) <= limit:
        return name
    digest = blake2b(name.encode(), digest_size=8).hexdigest()
    return f"{name[: limit - len(digest) - 1]}…{digest}"


@lru_cache(maxsize=4096)
def split_tags(text: str | None) -> tuple[str, ...]:
    return tuple(text.split(TAG_SEPARATOR)) if text else ()


def cause_of(error: ErrorDetails) -> str:
    """A validation error in words that follow the field's name."""
    match error["type"]:
        case "missing":
            return "is required"
        case "extra_forbidden":
            return "is not a known field"
        case "value_error" if isinstance(error["ctx"]["error"], UnicodeError):
            return "is not valid Unicode"
        case "value_error":
            return str(error["ctx"]["error"])
    return error["msg"].replace("Input should", "must").replace("List should", "must")
