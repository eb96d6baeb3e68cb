"""Recording xAPI statements, whose ids are global and which anyone may void."""

from collections.abc import Sequence
from contextlib import suppress

from app.errors import ConflictError
from app.events.event import Event
from app.events.xapi import Statement
from app.service.core import Service
from app.service.ingest.dedupe import EventConflictError, OnConflict
from app.service.ingest.record import write_events
from app.store.statements import Known, find_statements, lock_statements, save_statements


class _OwnerArrivedError(Exception):
    """A statement to be voided came in meanwhile, so another user has to be locked."""


def record_statements(service: Service, statements: Sequence[Statement]) -> None:
    """All or nothing. Statements that tell nothing about memory are passed over."""
    events = [event for statement in statements if (event := statement.to_event())]
    voided = {target for statement in statements if (target := statement.voided_id())}
    while events or voided:
        with suppress(_OwnerArrivedError):
            return _record(service, events, voided)
    return None


def _record(service: Service, events: Sequence[Event], voided: set[str]) -> None:
    with service.database.read() as connection:
        owners = {
            known.user for known in find_statements(connection, voided).values() if known.user
        }
    names = owners | {event.user for event in events}
    with service.writing_to(names) as (connection, users):
        known = lock_statements(connection, voided | {event.id for event in events})
        for event in events:
            if known[event.id].user not in (None, event.user):
                raise ConflictError(f"statement {event.id} already belongs to another actor")
            known[event.id] = known[event.id]._replace(user=event.user)
        known |= {target: Known(known[target].user, voided=True) for target in voided}
        undos = [
            Event(user, each, undone=True) for each, (user, gone) in known.items() if user and gone
        ]
        if any(undo.user not in names for undo in undos):
            raise _OwnerArrivedError
        try:
            write_events(service, connection, users, [*events, *undos], OnConflict.REFUSE_ALL)
        except EventConflictError as error:
            raise ConflictError(f"statement {events[error.position].id} {error}") from None
        save_statements(connection, known)
