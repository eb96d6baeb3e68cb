"""Pieces that several routes' requests and answers share."""

from typing import Annotated, Any, Self

from pydantic import (
    AfterValidator,
    BaseModel,
    ConfigDict,
    Field,
    PlainSerializer,
    WithJsonSchema,
    model_validator,
)

from app.events.fields import FieldError, Name, Time
from app.events.times import format_time, parse_time
from app.model import summaries
from app.schedule.policy import Mode

MAX_BATCH = 10_000

# Handlers give microseconds, and clients get RFC 3339.
TimeOut = Annotated[
    int, PlainSerializer(format_time), WithJsonSchema({"type": "string", "format": "date-time"})
]
_Days = Annotated[float, Field(ge=1 / 86_400, le=36_500, allow_inf_nan=False)]
_Seconds = Annotated[float, Field(ge=0.1, le=3600, allow_inf_nan=False)]
Minutes = Annotated[float, Field(gt=0, le=1440, allow_inf_nan=False)]
_END_OF_PLANS_US = parse_time("3000-01-01T00:00:00Z")


def _leaves_room_to_plan(time_us: int) -> int:
    if time_us >= _END_OF_PLANS_US:
        raise ValueError("must be before the year 3000")
    return time_us


PlanTime = Annotated[Time, AfterValidator(_leaves_room_to_plan)]


class Strict(BaseModel):
    """A misspelt field is refused, since ignoring it would lose what the client meant."""

    model_config = ConfigDict(extra="forbid")


class Page(Strict):
    user: Name
    cursor: int = Field(0, ge=0, lt=2**31, description="The last page's `next_cursor`.")
    limit: int = Field(1000, ge=1, le=MAX_BATCH)


class PolicySettings(Strict):
    """Settings that are left out stay as they are; null goes back to the default."""

    mode: Mode | None = Field(None, description="Setting one mode's dial alone selects it too.")
    target_recall: float | None = Field(None, gt=0, lt=1, allow_inf_nan=False)
    minute_price_days: float | None = Field(
        None,
        ge=0.01,
        le=10_000,
        allow_inf_nan=False,
        description="The efficient mode's dial: the days of recall that a minute of study must buy."
        " Higher means less study.",
    )
    deadline: PlanTime | None = Field(None, description="Until then, aim at recall on that date.")
    min_interval_days: _Days | None = None
    max_interval_days: _Days | None = None
    growth_limit: float | None = Field(
        None,
        ge=1,
        le=1e6,
        allow_inf_nan=False,
        description="An interval is at most this many times the longest gap passed since the"
        " last miss, or this many days if that is more. Default: 5, or a quarter of the efficient"
        " mode's price if that is more.",
    )
    spread: float | None = Field(
        None,
        ge=0,
        le=0.5,
        allow_inf_nan=False,
        description="The most that an interval moves, as a share, to part items studied together.",
    )
    pass_seconds: _Seconds | None = None
    miss_seconds: _Seconds | None = None
    daily_minutes: Minutes | None = Field(None, description="The queue's budget for a day.")
    new_per_day: int | None = Field(None, ge=0, le=1000)
    quiz_type: Name | None = Field(None, description="What due times and strength aim at.")

    @model_validator(mode="after")
    def _limits_agree(self) -> Self:
        shortest, longest = self.min_interval_days, self.max_interval_days
        if shortest and longest and shortest > longest:
            raise FieldError("min_interval_days", "must not be above max_interval_days")
        return self

    def given(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in self.model_fields_set & _POLICY_FIELDS}


_POLICY_FIELDS = frozenset(PolicySettings.model_fields)


class PolicyView(BaseModel):
    """Every setting, as it applies."""

    model_config = ConfigDict(from_attributes=True)

    quiz_type: str
    mode: Mode
    target_recall: float
    minute_price_days: float
    deadline: TimeOut | None
    min_interval_days: float
    max_interval_days: float
    growth_limit: float | None
    spread: float
    pass_seconds: float
    miss_seconds: float
    daily_minutes: float | None
    new_per_day: int


class Estimate(BaseModel):
    """A value with its 90% interval."""

    value: float
    low: float
    high: float

    @classmethod
    def of(cls, estimate: summaries.Estimate) -> Self:
        return cls(**estimate._asdict())
