"""The parts of an xAPI 1.0.3 statement. Unused properties are let through."""

from datetime import timedelta
from fractions import Fraction
from typing import Annotated, Any, Self

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    StrictBool,
    model_validator,
)
from pydantic.alias_generators import to_camel

from app.events.fields import Name
from app.model.log import PASS_MARK


def _no_nul(text: str) -> str:
    if "\0" in text:
        raise ValueError("must not contain a NUL character")
    return text


def _iso_duration(text: object) -> object:
    if not (isinstance(text, str) and text.startswith("P")):
        raise ValueError("must be an ISO 8601 duration, such as PT4.5S")
    return text


_Text = Annotated[str, Field(min_length=1, max_length=4096), AfterValidator(_no_nul)]
_Number = Annotated[float, Field(allow_inf_nan=False, strict=True)]
_Duration = Annotated[timedelta, BeforeValidator(_iso_duration)]


class Part(BaseModel):
    model_config = ConfigDict(alias_generator=to_camel)


class Account(Part):
    home_page: _Text
    name: _Text


class Actor(Part):
    object_type: str = "Agent"
    mbox: Annotated[_Text, Field(pattern="^mailto:")] | None = None
    mbox_sha1sum: _Text | None = Field(None, alias="mbox_sha1sum")
    openid: _Text | None = None
    account: Account | None = None

    @property
    def identifiers(self) -> list[str]:
        # An account's name is unique only on its home page, in which a '|' cannot stand.
        account = self.account and f"{self.account.home_page}|{self.account.name}"
        return [name for name in (self.mbox, self.mbox_sha1sum, self.openid, account) if name]

    @model_validator(mode="after")
    def _is_one_person(self) -> Self:
        if self.object_type != "Group" and len(self.identifiers) != 1:
            raise ValueError("needs exactly one of mbox, mbox_sha1sum, openid and account")
        return self


class Verb(Part):
    id: _Text


class Definition(Part):
    interaction_type: Name | None = None
    choices: list[Any] = []


class Target(Part):
    object_type: str = "Activity"
    id: _Text | None = None
    definition: Definition = Definition()


class Score(Part):
    scaled: Annotated[_Number, Field(ge=-1, le=1)] | None = None
    raw: _Number | None = None
    min: _Number | None = None
    max: _Number | None = None

    @property
    def share(self) -> float | None:
        if self.scaled is not None:
            return self.scaled
        lowest = self.min or 0
        if self.raw is None or self.max is None or self.max <= lowest:
            return None
        raw, least, most = map(Fraction, (self.raw, lowest, self.max))  # floats could overflow
        return 0.0 if raw < least else float((raw - least) / (most - least))

    @model_validator(mode="after")
    def _raw_is_in_range(self) -> Self:
        given = [value for value in (self.min, self.raw, self.max) if value is not None]
        if given != sorted(given):
            raise ValueError("raw must lie between min and max")
        return self


class Result(Part):
    score: Score = Score()
    success: StrictBool | None = None
    duration: _Duration | None = None

    @property
    def share(self) -> float | None:
        """The score, unless the sender's verdict is on the other side of our pass mark."""
        share = self.score.share
        if share is None or self.success not in (None, share >= PASS_MARK):
            return None if self.success is None else float(self.success)
        return max(share, 0.0)  # negative marking goes down to -1


class ContextActivities(Part):
    parent: Annotated[
        list[Target], BeforeValidator(lambda given: [given] if isinstance(given, dict) else given)
    ] = []


class Context(Part):
    context_activities: ContextActivities = ContextActivities()
