"""Recording xAPI statements, whose ids are global and which anyone may void."""

from collections.abc import Collection, Sequence
from contextlib import suppress

from sqlalchemy import Connection

from app.errors import ConflictError
from app.events.event import STUDY, Event
from app.events.xapi import Statement, in_usual_case
from app.service.core import Service
from app.service.ingest.dedupe import EventConflictError, OnConflict, Outcome
from app.service.ingest.record import write_events
from app.store.log.events import find_events
from app.store.log.xapi_statements import Known, find_statements, lock_statements, save_statements
from app.store.users.accounts import find_users
from app.store.users.aliases import canonical_users

# A record store may drop any finer precision (xAPI 1.0.3, Data 4.5 and 4.6).
_SAME_TIME_US, _SAME_DURATION_MS = 1000, 10


class _OwnerArrivedError(Exception):
    """A statement came in or was erased meanwhile, so other users have to be locked."""


def record_statements(service: Service, statements: Sequence[Statement]) -> None:
    """All or nothing. Statements that tell nothing about memory are passed over."""
    events = [event for statement in statements if (event := statement.to_event())]
    voided = {target for statement in statements if (target := statement.voided_id())}
    # `stored` is each record store's own, so it is no part of the statement.
    untimed = {str(statement.id) for statement in statements if statement.timestamp is None}
    try:
        write_statements(service, events, voided, OnConflict.REFUSE_ALL, untimed)
    except EventConflictError as error:
        raise ConflictError(f"statement {events[error.position].id} {error}") from None


def write_statements(
    service: Service,
    events: Sequence[Event],
    voided: set[str],
    on_conflict: OnConflict,
    untimed: Collection[str] = (),
) -> list[Outcome]:
    while events or voided:
        with suppress(_OwnerArrivedError):
            return _write(service, events, voided, on_conflict, untimed)
    return []


def as_first_sent(
    connection: Connection, events: Sequence[Event], untimed: Collection[str] = ()
) -> list[Event]:
    """Without the differences from stored events that xAPI says do not count (Data 2.3.1)."""
    spellings = {name for event in events for name in (event.user, in_usual_case(event.user))}
    if present := canonical_users(connection, spellings):
        events = [
            e._replace(user=present.get(e.user) or present.get(in_usual_case(e.user), e.user))
            for e in events
        ]
    known = find_statements(connection, {event.id for event in events})
    owners = {each: user for each, (user, _) in known.items() if user}
    stored = find_events(connection, [(user, each) for each, user in owners.items()])
    firsts = {each: row.event for (_, each), row in stored.items()}
    # Someone who is stored under an unusual case stays so, to keep their history whole.
    unusual = {event.user for event in events if event.user != in_usual_case(event.user)}
    kept = {user.name for user in find_users(connection, unusual)} if unusual else set()
    same = []
    for event in events:
        usual = in_usual_case(event.user)
        user = owners.setdefault(event.id, event.user if event.user in kept else usual)
        if in_usual_case(user) != usual:
            raise ConflictError(f"statement {event.id} already belongs to another actor")
        event = event._replace(user=user)
        first = firsts.setdefault(event.id, event)
        same.append(event if first is event else _like(first, event, event.id in untimed))
    return same


def _like(first: Event, event: Event, is_untimed: bool) -> Event:
    def is_near(ours: int | None, theirs: int | None, within: int) -> bool:
        return ours is not None and theirs is not None and abs(ours - theirs) < within

    if STUDY not in (first.quiz_type, event.quiz_type):  # these are from the activity's definition
        event = event._replace(quiz_type=first.quiz_type, choices=first.choices)
    if is_untimed or is_near(first.time_us, event.time_us, _SAME_TIME_US):
        event = event._replace(time_us=first.time_us)
    if is_near(first.duration_ms, event.duration_ms, _SAME_DURATION_MS):
        event = event._replace(duration_ms=first.duration_ms)
    return event


def _write(
    service: Service,
    sent: Sequence[Event],
    voided: set[str],
    on_conflict: OnConflict,
    untimed: Collection[str],
) -> list[Outcome]:
    with service.database.read() as connection:
        names = {known.user for known in find_statements(connection, voided).values() if known.user}
        names |= {event.user for event in as_first_sent(connection, sent, untimed)}
    with service.writing_to(names) as (connection, users):
        known = lock_statements(connection, voided | {event.id for event in sent})
        events = as_first_sent(connection, sent, untimed)  # again, now that nothing can change
        known |= {e.id: Known(e.user, known[e.id].voided or e.undone) for e in events}
        known |= {target: Known(known[target].user, voided=True) for target in voided}
        undos = [
            Event(user, each, undone=True) for each, (user, gone) in known.items() if user and gone
        ]
        if {event.user for event in (*events, *undos)} != names:
            raise _OwnerArrivedError
        outcomes, _ = write_events(connection, users, [*events, *undos], on_conflict)
        save_statements(connection, known)
    return outcomes[: len(events)]
