"""xAPI 1.0.3 statements, and the events that they stand for. Unused properties are let through."""

from datetime import timedelta
from fractions import Fraction
from typing import Annotated, Any, Self
from uuid import UUID, uuid4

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

from app.events.event import STUDY, Event
from app.events.fields import MAX_TAGS, TAG_SEPARATOR, EventTime, FieldError, Name, shortened

_VERBS = "adlnet.gov/expapi/verbs/"
_MILLISECOND = timedelta(milliseconds=1)
_LONGEST = (2**31 - 1) * _MILLISECOND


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


class _Part(BaseModel):
    model_config = ConfigDict(alias_generator=to_camel)


class Account(_Part):
    home_page: _Text
    name: _Text


class Actor(_Part):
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


class Verb(_Part):
    id: _Text


class Definition(_Part):
    interaction_type: Name | None = None
    choices: list[Any] = []


class Target(_Part):
    object_type: str = "Activity"
    id: _Text | None = None
    definition: Definition = Definition()


class Score(_Part):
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


class Result(_Part):
    score: Score = Score()
    success: StrictBool | None = None
    duration: _Duration | None = None


class ContextActivities(_Part):
    parent: Annotated[
        list[Target], BeforeValidator(lambda given: [given] if isinstance(given, dict) else given)
    ] = []


class Context(_Part):
    context_activities: ContextActivities = ContextActivities()


class Statement(_Part):
    id: UUID = Field(default_factory=uuid4)
    actor: Actor
    verb: Verb
    object: Target
    result: Result = Result()
    context: Context = Context()
    timestamp: EventTime | None = None
    stored: EventTime | None = None

    @property
    def verb_name(self) -> str | None:
        """For ADL's own verbs only: another vocabulary may mean something else by the word."""
        address = self.verb.id.partition("://")[2]
        return address.removeprefix(_VERBS) if address.startswith(_VERBS) else None

    @model_validator(mode="after")
    def _has_its_object(self) -> Self:
        if self.verb_name == "voided" and self.object.object_type != "StatementRef":
            raise FieldError("object.objectType", "must be StatementRef to void a statement")
        if self.object.object_type in ("Activity", "StatementRef") and not self.object.id:
            raise FieldError("object.id", "is required")
        try:
            self.voided_id()
        except ValueError:
            raise FieldError("object.id", "must be a statement's UUID") from None
        return self

    def voided_id(self) -> str | None:
        return str(UUID(self.object.id)) if self.verb_name == "voided" else None

    def to_event(self) -> Event | None:
        """None unless one person answered or experienced an activity."""
        verb, activity = self.verb_name, self.object
        of_a_learner = self.actor.object_type != "Group" and activity.object_type == "Activity"
        if verb not in ("answered", "experienced") or not of_a_learner or not activity.id:
            return None
        parents = (parent.id for parent in self.context.context_activities.parent if parent.id)
        tags = dict.fromkeys(shortened(tag.replace(TAG_SEPARATOR, "%7C")) for tag in parents)
        duration = self.result.duration
        event = Event(
            user=shortened(self.actor.identifiers[0]),
            id=str(self.id),
            item=shortened(activity.id),
            time_us=self.stored if self.timestamp is None else self.timestamp,
            quiz_type=STUDY,
            duration_ms=None if duration is None else min(duration, _LONGEST) // _MILLISECOND,
            tags=list(tags)[:MAX_TAGS],
        )
        share = self.result.success if self.result.score.share is None else self.result.score.share
        if verb == "experienced" or share is None:  # an unmarked answer tested nothing
            return event
        kind, options = activity.definition.interaction_type, len(activity.definition.choices)
        choices = {"true-false": 2, "choice": options if 2 <= options <= 1000 else None}
        return event._replace(
            quiz_type=None if kind == STUDY else kind,
            result=max(float(share), 0.0),  # negative marking goes down to -1
            choices=choices.get(kind or ""),
        )
