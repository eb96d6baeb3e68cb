"""Pieces that several routes' requests and answers share."""

from typing import Annotated, Any, Self

from pydantic import BaseModel, ConfigDict, Field, PlainSerializer, WithJsonSchema, model_validator

from app.events.fields import FieldError, Name
from app.events.times import format_time

MAX_BATCH = 10_000

# Handlers give microseconds, and clients get RFC 3339.
TimeOut = Annotated[
    int, PlainSerializer(format_time), WithJsonSchema({"type": "string", "format": "date-time"})
]
_Days = Annotated[float, Field(ge=1 / 86_400, le=36_500, allow_inf_nan=False)]


class Strict(BaseModel):
    """A misspelt field is refused, since ignoring it would lose what the client meant."""

    model_config = ConfigDict(extra="forbid")


class Page(Strict):
    user: Name
    cursor: int = Field(0, ge=0, lt=2**31, description="The last page's `next_cursor`.")
    limit: int = Field(1000, ge=1, le=MAX_BATCH)


class PolicySettings(Strict):
    """Settings that are left out stay as they are; null goes back to the default."""

    target_recall: float | None = Field(None, gt=0, lt=1, allow_inf_nan=False)
    min_interval_days: _Days | None = None
    max_interval_days: _Days | None = None
    growth_limit: float | None = Field(
        None,
        ge=1,
        le=1e6,
        allow_inf_nan=False,
        description="An interval is at most this many times the longest gap passed since the"
        " last miss, or this many days if that is more.",
    )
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


class Estimate(BaseModel):
    """A value with its 90% interval."""

    value: float
    low: float
    high: float
