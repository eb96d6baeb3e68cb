"""What the service's questions and answers share. Each shape stands once, beside its logic.

A question is a pydantic model, which checks it. An answer is a dataclass, which is quick to build.
The API reads both for its documentation.
"""

from dataclasses import dataclass, fields
from datetime import date
from typing import TYPE_CHECKING, Annotated, Any, Self, get_type_hints

from pydantic import (
    AfterValidator,
    BaseModel,
    ConfigDict,
    Field,
    PlainSerializer,
    WithJsonSchema,
    create_model,
    model_validator,
)

from app.events.fields import FieldError, Name, Tag, Time
from app.events.times import format_time, parse_time
from app.schedule.policies.days_off import WEEKDAYS, dates_in
from app.schedule.policies.policy import Policy

MAX_BATCH = 10_000

# Answers hold microseconds, and clients get RFC 3339.
TimeOut = Annotated[
    int, PlainSerializer(format_time), WithJsonSchema({"type": "string", "format": "date-time"})
]
Minutes = Annotated[float, Field(gt=0, le=1440, allow_inf_nan=False)]
_LONGEST_BREAK_DAYS, _MOST_DATES_OFF, _LAST_YEAR = 366, 1000, 3000
_END_OF_PLANS_US = parse_time("3000-01-01T00:00:00Z")


def _leaves_room_to_plan(time_us: int) -> int:
    if time_us >= _END_OF_PLANS_US:
        raise ValueError("must be before the year 3000")
    return time_us


PlanTime = Annotated[Time, AfterValidator(_leaves_room_to_plan)]


class Strict(BaseModel):
    """A misspelt field is refused, since ignoring it would lose what the client meant."""

    model_config = ConfigDict(extra="forbid", allow_inf_nan=False)


class Page(Strict):
    user: Name
    cursor: int = Field(0, ge=0, lt=2**31, description="The last page's `next_cursor`.")
    limit: int = Field(1000, ge=1, le=MAX_BATCH)


def _day_off(entry: str) -> str:
    if named := [day for day in WEEKDAYS if entry.lower() in (day, day[:3])]:
        return named[0]
    try:
        start, _, end = entry.partition("/")
        first, last = date.fromisoformat(start), date.fromisoformat(end or start)
    except ValueError:
        raise ValueError(
            "must be a weekday, a date, or a range such as 2030-12-24/2031-01-01"
        ) from None
    if not 0 <= (last - first).days < _LONGEST_BREAK_DAYS or last.year >= _LAST_YEAR:
        raise ValueError(
            f"must run forward for at most {_LONGEST_BREAK_DAYS} days, before the year {_LAST_YEAR}"
        )
    return "/".join(dict.fromkeys(map(str, (first, last))))


def _leave_days_to_study(entries: list[str]) -> list[str]:
    if {*entries} >= {*WEEKDAYS}:
        raise ValueError("must leave a day of the week to study on")
    if len(dates_in(tuple(entries))) > _MOST_DATES_OFF:
        raise ValueError(f"must not have over {_MOST_DATES_OFF:,} dates")
    return entries


DaysOff = Annotated[
    list[Annotated[str, AfterValidator(_day_off)]],
    Field(max_length=100),
    AfterValidator(_leave_days_to_study),
]


def _policy_fields(*, as_changes: bool) -> dict[str, Any]:
    types = get_type_hints(Policy) | {"deadline": TimeOut | None, "days_off": list[str]}
    settings = [field for field in fields(Policy) if field.name != "days"]
    if not as_changes:
        return {field.name: types[field.name] for field in settings}
    types |= {"deadline": PlanTime, "quiz_type": Name, "days_off": DaysOff}
    return {f.name: (types[f.name] | None, Field(None, **f.metadata)) for f in settings}


if TYPE_CHECKING:
    _PolicyChanges = Strict
    PolicyView = BaseModel
else:
    _PolicyChanges = create_model("Changes", __base__=Strict, **_policy_fields(as_changes=True))
    PolicyView = create_model(
        "PolicyView",
        __doc__="Every setting, as it applies.",
        __config__=ConfigDict(from_attributes=True),
        **_policy_fields(as_changes=False),
    )


class PolicySettings(_PolicyChanges):
    """Settings that are left out stay as they are; null goes back to the default."""

    @model_validator(mode="after")
    def _limits_agree(self) -> Self:
        shortest, longest = map(self.__dict__.get, ("min_interval_days", "max_interval_days"))
        if shortest and longest and shortest > longest:
            raise FieldError("min_interval_days", "must not be above max_interval_days")
        return self

    def given(self) -> dict[str, Any]:
        names = self.model_fields_set & _PolicyChanges.model_fields.keys()
        return {name: getattr(self, name) for name in names}


class ItemOrTag(Strict):
    user: Name
    item: Name | None = Field(None, description="Give either this or `tag`.")
    tag: Tag | None = Field(None, description="A question drawn from it; on a skill, a fresh one.")

    @model_validator(mode="after")
    def _names_one(self) -> Self:
        if (self.item is None) == (self.tag is None):
            raise FieldError(
                "item", "cannot go with `tag`" if self.tag else "is required, or `tag`"
            )
        return self


class PlanningQuery(Strict):
    user: Name
    at: PlanTime | None = Field(None, description="Default: now.")
    tag: list[Tag] = Field([], max_length=100, description="Only items that have one of them.")


def about(description: str) -> Any:
    return Field(description=description)


@dataclass
class Estimate:
    """A value with its 90% interval."""

    value: float
    low: float
    high: float
