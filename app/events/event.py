"""An event, the rules that join its fields, and how it gets an id."""

import random
from collections import Counter
from collections.abc import Iterable, Sequence
from functools import cache, lru_cache
from hashlib import blake2b
from operator import attrgetter
from typing import Any, NamedTuple

from app.model.log import AGAIN, Kind

DEFAULT_QUIZ_TYPE = "recall"
LONG_ID = 20  # characters, as in a UUID: two apps or devices do not make the same one by chance
STUDY = "study"


class RandomId(str):
    """An id that was just made up, so there is no need to look for it among stored events."""

    __slots__ = ()


class Event(NamedTuple):
    """What a client sent, with None for what it left out.

    An undo is an event too: a user and an id, with `undone` set.
    """

    user: str
    id: str
    item: str | None = None
    time_us: int | None = None
    quiz_type: str | None = None
    result: float | None = None
    grade: int | None = None
    duration_ms: int | None = None
    choices: int | None = None
    feedback: bool | None = None
    action: str | None = None
    due_us: int | None = None
    probe: bool | None = None
    placement: bool | None = None
    undone: bool = False
    tags: Sequence[str] | None = None

    def completed(self, now_us: int) -> "Event":
        """With the defaults filled in, as it is stored."""
        if self.item is None:
            return self
        return Event(
            self.user,
            self.id,
            self.item,
            now_us if self.time_us is None else self.time_us,
            self.quiz_type or DEFAULT_QUIZ_TYPE,
            result_of(self.result, self.grade),
            self.grade,
            self.duration_ms,
            self.choices,
            self.feedback is not False,
            self.action,
            self.due_us,
            bool(self.probe),
            bool(self.placement),
            self.undone,
            self.tags,
        )

    def correcting(self, stored: "Event") -> "Event":
        """The stored event with the fields sent here in place of its own."""
        sent = {field: value for field in CONTENT if (value := getattr(self, field)) is not None}
        # These only make sense together, so none may be left over from the stored event.
        outcome: dict[str, Any] = {
            "result": result_of(self.result, self.grade),
            "grade": self.grade,
            "action": self.action,
            "due_us": self.due_us,
        }
        if outcome["result"] is None:
            outcome["probe"] = outcome["placement"] = False
        if stored.quiz_type == STUDY:
            outcome["quiz_type"] = self.quiz_type or DEFAULT_QUIZ_TYPE
        return stored._replace(**sent | outcome)

    def differences(self, stored: "Event") -> list[str]:
        """The fields sent here that hold something else in the stored event with this id."""
        if stored.item is None:
            return []
        return [
            PUBLIC_NAMES.get(field, field)
            for field in CONTENT
            if getattr(self, field) not in (None, getattr(stored, field))
        ]


_after_id = attrgetter(*Event._fields[Event._fields.index("id") + 1 :])
# Tags are the item's, not the event's, so a retry with other tags is the same event.
CONTENT = tuple(field for field in Event._fields if field not in {"user", "id", "undone", "tags"})
PUBLIC_NAMES = {"time_us": "timestamp", "due_us": "due_at"}


def result_of(result: float | None, grade: int | None) -> float | None:
    return float(grade != AGAIN) if result is None and grade else result


@lru_cache(maxsize=1024)
def kind_of(quiz_type: str | None, action: str | None, placement: bool | None = False) -> Kind:
    if action:
        return Kind[action.upper()]
    return Kind.STUDY if quiz_type == STUDY else Kind.PLACEMENT if placement else Kind.REVIEW


@cache
def mismatch(
    kind: Kind,
    *,
    has_result: bool,
    has_grade: bool,
    has_due_at: bool,
    is_probe: bool,
    is_placement: bool,
) -> tuple[str, str] | None:
    """The field and cause, if these fields do not belong together in one event."""
    if kind is Kind.REVIEW and not (has_result or has_grade):
        return "result", "a review needs a result or a grade; use quiz_type 'study' for no test"
    if kind is not Kind.REVIEW and (has_result or has_grade):
        return "result" if has_result else "grade", f"a {kind.name.lower()} event has none"
    if kind is not Kind.REVIEW and (is_probe or is_placement):
        field = "probe" if is_probe else "placement"
        return field, f"must be an answer with a result, not a {kind.name.lower()} event"
    if is_probe and is_placement:
        return "placement", "cannot be a probe too"
    if kind is Kind.RESCHEDULE and not has_due_at:
        return "due_at", "is required to reschedule"
    if kind is not Kind.RESCHEDULE and has_due_at:
        return "due_at", "goes only with the action 'reschedule'"
    return None


def derived_id(
    user: str, item: str | None, time_us: int, quiz_type: str | None, action: str | None, nth: int
) -> str:
    """The id of the nth event (from 0) in one file or request that has these fields.

    Stored events rely on this never changing: it is how a file sent again is recognised.
    """
    text = f"{user}\0{item}\0{time_us}\0{quiz_type or DEFAULT_QUIZ_TYPE}\0{action or ''}\0{nth}"
    return blake2b(text.encode(), digest_size=12).hexdigest()


def with_ids(events: Iterable[Event]) -> list[Event]:
    """Give an id to each event of one request whose id is empty."""
    seen: Counter[tuple[object, ...]] = Counter()

    def new_id(event: Event) -> str:
        if event.time_us is None:
            return RandomId(f"{random.getrandbits(96):024x}")
        quiz_type = event.quiz_type or DEFAULT_QUIZ_TYPE
        key = (event.user, event.item, event.time_us, quiz_type, event.action)
        seen[key] += 1
        return derived_id(*key, seen[key] - 1)

    return [e if e.id else Event(e.user, new_id(e), *_after_id(e)) for e in events]
