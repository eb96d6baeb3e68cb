"""xAPI 1.0.3 statements, and the events that they stand for. Unused properties are let through."""

import re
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
    TypeAdapter,
    ValidationError,
    ValidationInfo,
    model_validator,
)
from pydantic.alias_generators import to_camel

from app.events.event import STUDY, Event
from app.events.fields import (
    MAX_TAGS,
    TAG_SEPARATOR,
    EventTime,
    FieldError,
    Name,
    cause_of,
    shortened,
)
from app.model.log import PASS_MARK

VERSIONS = ("1.0.3", "1.0.2", "1.0.1", "1.0.0")
TIMES_ARE_READ_LATER = {"times": "later"}
"""The validation context for a file, whose times may be given a zone."""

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
_TimeText = Annotated[str, Field(json_schema_extra={"format": "date-time"})]
_event_time: TypeAdapter[int] = TypeAdapter(EventTime)


def in_usual_case(user: str) -> str:
    """The case of a mail domain or of a checksum does not tell people apart."""
    if user.startswith("mailto:"):
        name, at, domain = user.rpartition("@")
        return name + at + domain.lower() if at else user
    return user.lower() if re.fullmatch(r"[0-9A-Fa-f]{40}", user) else user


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

    @property
    def share(self) -> float | None:
        """The score, unless the sender's verdict is on the other side of our pass mark."""
        share = self.score.share
        if share is None or self.success not in (None, share >= PASS_MARK):
            return None if self.success is None else float(self.success)
        return max(share, 0.0)  # negative marking goes down to -1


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
    timestamp: _TimeText | None = None
    stored: _TimeText | None = None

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

    @model_validator(mode="after")
    def _has_a_usable_time(self, info: ValidationInfo) -> Self:
        """Only if it is to be stored: xAPI allows a time with no zone, though we cannot use one."""
        if self._is_an_event and info.context != TIMES_ARE_READ_LATER:
            try:
                self._time_us()
            except ValidationError as error:
                field = "stored" if self.timestamp is None else "timestamp"
                raise FieldError(field, cause_of(error.errors()[0])) from None
        return self

    def _time_us(self) -> int | None:
        text = self.stored if self.timestamp is None else self.timestamp
        return None if text is None else _event_time.validate_python(text)

    @property
    def _is_an_event(self) -> bool:
        of_a_learner = self.actor.object_type != "Group" and self.object.object_type == "Activity"
        return of_a_learner and self.verb_name in ("answered", "experienced")

    def voided_id(self) -> str | None:
        return str(UUID(self.object.id)) if self.verb_name == "voided" else None

    def to_event(self) -> Event | None:
        """None unless one person answered or experienced an activity."""
        event = self.to_untimed_event()
        return event and event._replace(time_us=self._time_us())

    def to_untimed_event(self) -> Event | None:
        activity = self.object
        if not (self._is_an_event and activity.id):
            return None
        parents = (parent.id for parent in self.context.context_activities.parent if parent.id)
        tags = dict.fromkeys(shortened(tag.replace(TAG_SEPARATOR, "%7C")) for tag in parents)
        duration = self.result.duration
        event = Event(
            user=shortened(self.actor.identifiers[0]),
            id=str(self.id),
            item=shortened(activity.id),
            quiz_type=STUDY,
            duration_ms=None if duration is None else min(duration, _LONGEST) // _MILLISECOND,
            tags=list(tags)[:MAX_TAGS],
        )
        if self.verb_name == "experienced" or self.result.share is None:  # nothing was tested
            return event
        kind, options = activity.definition.interaction_type, len(activity.definition.choices)
        choices = {"true-false": 2, "choice": options if 2 <= options <= 1000 else None}
        return event._replace(
            quiz_type=None if kind == STUDY else kind,
            result=self.result.share,
            choices=choices.get(kind or ""),
        )
