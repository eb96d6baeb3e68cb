"""Telling new events from repeats and conflicts."""

from collections.abc import Sequence
from enum import Enum, StrEnum, auto
from typing import NamedTuple

from sqlalchemy import Connection

from app.errors import ConflictError
from app.events.event import Event, RandomId
from app.store.events import EventKey, find_events
from app.store.users import User


class OnConflict(Enum):
    """What to do with an event whose id is stored with other content."""

    REFUSE_ALL = auto()
    SKIP = auto()
    REPLACE = auto()


class Status(StrEnum):
    CREATED = "created"
    DUPLICATE = "duplicate"
    CONFLICT = "conflict"


class Outcome(NamedTuple):
    status: Status
    undone: bool
    differences: Sequence[str] = ()

    @property
    def cause(self) -> str:
        return f"already belongs to an event with another {' and '.join(self.differences)}"


class EventConflictError(ConflictError):
    def __init__(self, position: int, outcome: Outcome) -> None:
        super().__init__(outcome.cause)
        self.position = position


class Deduped(NamedTuple):
    """What a batch would do to the log."""

    outcomes: list[Outcome]
    new: list[Event]
    rewritten: list[Event]  # stored events, as they are once undone or corrected


_CREATED = {undone: Outcome(Status.CREATED, undone) for undone in (False, True)}


def dedupe(
    connection: Connection,
    users: Sequence[User],
    events: Sequence[Event],
    received_us: int,
    on_conflict: OnConflict,
) -> Deduped:
    """As if the events came one by one."""
    with_history = {user.name for user in users if user.event_count}
    maybe_stored = [
        (e.user, e.id) for e in events if e.user in with_history and type(e.id) is not RandomId
    ]
    stored = find_events(connection, maybe_stored)
    new: dict[EventKey, Event] = {}
    rewritten: dict[EventKey, Event] = {}
    outcomes: list[Outcome] = []
    for event in events:
        key = event.user, event.id
        if key not in new and key not in stored:
            new[key] = event.completed(received_us)
            outcomes.append(_CREATED[event.undone])
            continue
        earlier = later = new.get(key) or rewritten.get(key) or stored[key]
        differences = event.differences(earlier)
        if differences and on_conflict is OnConflict.REPLACE:
            later = event.correcting(earlier)
        if event.undone and (not differences or on_conflict is OnConflict.REPLACE):
            later = later._replace(undone=True)
        if later != earlier:
            (new if key in new else rewritten)[key] = later
        outcome = Outcome(
            Status.CONFLICT if differences else Status.DUPLICATE, later.undone, differences
        )
        if differences and on_conflict is OnConflict.REFUSE_ALL:
            raise EventConflictError(len(outcomes), outcome)
        outcomes.append(outcome)
    return Deduped(outcomes, list(new.values()), list(rewritten.values()))
