"""xAPI 1.0.3 statements, and the events that they stand for."""

import re
from datetime import timedelta
from typing import Annotated, Self
from uuid import UUID, uuid4

from pydantic import Field, TypeAdapter, ValidationError, ValidationInfo, model_validator

from app.events.event import STUDY, Event
from app.events.fields import MAX_TAGS, TAG_SEPARATOR, EventTime, FieldError, cause_of, shortened
from app.events.xapi_parts import Actor, Context, Part, Result, Target, Verb

VERSIONS = ("1.0.3", "1.0.2", "1.0.1", "1.0.0")
TIMES_ARE_READ_LATER = {"times": "later"}
"""The validation context for a file, whose times may be given a zone."""

_VERBS = "adlnet.gov/expapi/verbs/"
_MILLISECOND = timedelta(milliseconds=1)
_LONGEST = (2**31 - 1) * _MILLISECOND
_TimeText = Annotated[str, Field(json_schema_extra={"format": "date-time"})]
_event_time: TypeAdapter[int] = TypeAdapter(EventTime)


def in_usual_case(user: str) -> str:
    """The case of a mail domain or of a checksum does not tell people apart."""
    if user.startswith("mailto:"):
        name, at, domain = user.rpartition("@")
        return name + at + domain.lower() if at else user
    return user.lower() if re.fullmatch(r"[0-9A-Fa-f]{40}", user) else user


class Statement(Part):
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
