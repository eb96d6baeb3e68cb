"""Telling new events from repeats and conflicts."""

from collections.abc import Mapping, Sequence
from enum import Enum, StrEnum, auto
from typing import NamedTuple

from sqlalchemy import Connection

from app.errors import ConflictError
from app.events.event import Event, RandomId
from app.service.ingest.earlier_names import differences_of, may_reclaim_id, under_present_users
from app.store.aliases import present_users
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
    reclaimed: list[EventKey]  # this and the next are for `settle_ids`
    senders: Mapping[EventKey, str]


_CREATED = {undone: Outcome(Status.CREATED, undone) for undone in (False, True)}


def dedupe(
    connection: Connection,
    users: Sequence[User],
    events: Sequence[Event],
    received_us: int,
    on_conflict: OnConflict,
) -> Deduped:
    """As if the events came one by one."""
    corrects, senders = on_conflict is OnConflict.REPLACE, dict[EventKey, str]()
    if present := present_users(connection, {e.user for e in events} - {u.name for u in users}):
        events, senders = under_present_users(connection, events, present, corrects)
    with_history = {*present.values()} | {user.name for user in users if user.event_count}
    maybe_stored = [
        (e.user, e.id) for e in events if e.user in with_history and type(e.id) is not RandomId
    ]
    stored = find_events(connection, maybe_stored)
    new: dict[EventKey, Event] = {}
    rewritten: dict[EventKey, Event] = {}
    outcomes: list[Outcome] = []
    reclaimed: list[EventKey] = []
    for event in events:
        key = event.user, event.id
        if key not in new and key not in stored:
            new[key] = event.completed(received_us)
            outcomes.append(_CREATED[event.undone])
            continue
        earlier = later = new.get(key) or rewritten.get(key) or stored[key]
        differences = differences_of(connection, event, earlier)
        is_clash = differences and not corrects and key not in new
        if is_clash and may_reclaim_id(connection, event, earlier, differences):
            new[key] = event.completed(received_us)
            reclaimed.append(key)
            outcomes.append(_CREATED[event.undone])
            continue
        if differences and corrects:
            later = event.correcting(earlier)
        if event.undone and (not differences or corrects):
            later = later._replace(undone=True)
        if later != earlier:
            (new if key in new else rewritten)[key] = later
        outcome = Outcome(
            Status.CONFLICT if differences else Status.DUPLICATE, later.undone, differences
        )
        if differences and on_conflict is OnConflict.REFUSE_ALL:
            raise EventConflictError(len(outcomes), outcome)
        outcomes.append(outcome)
    return Deduped(outcomes, list(new.values()), list(rewritten.values()), reclaimed, senders)
