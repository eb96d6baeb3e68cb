"""Joining every user's history of one item to that of another. Nobody's writes wait for it."""

from collections import defaultdict

from app.errors import ConflictError, NotFoundError
from app.events.event import Event
from app.service.core import Service
from app.service.ingest.dedupe import OnConflict
from app.service.ingest.record import write_events
from app.service.merges.copies import copies
from app.store.catalog import aliases, item_use
from app.store.catalog.items import find_items
from app.store.log.events import Logged, user_events


def merge_items(service: Service, name: str, into: str) -> tuple[str, int | None]:
    """Returns the name now, and how many events moved: None if there was no such item."""
    with service.writing_shared() as connection:
        found = find_items(connection, [name, into])
        source, target, moved = found.get(name), found.get(into), 0
        if source is None:
            if target is None:
                raise NotFoundError("item: there is no such item")
            aliases.add_item_alias(connection, name, target.id)
            return target.name, None
        if source.name == name:
            moved = item_use.count_events(connection, source.id)
            if target is None or target.id == source.id:
                aliases.rename_item(connection, source.id, name, into)
                return into, moved
            aliases.merge_item(connection, source.id, target.id)
        elif target is None or target.id != source.id:
            raise ConflictError(f"item: was already merged into '{source.name}'")
    _undo_copies(service, target.id)  # on a repeat too, since the first call may have been cut off
    return target.name, moved


def _undo_copies(service: Service, item_id: int) -> None:
    """A log with no ids may have been sent under both names."""
    with service.database.snapshot() as connection:
        ids = list(aliases.with_earlier_ids(connection, [item_id]))
        names = item_use.users_with_ties(connection, ids)
    for name in names:
        with service.writing_to({name}, create=False) as (connection, users):
            by_item, kept, undos = defaultdict(list), list[Logged](), list[Event]()
            for row in (row for user in users for row in user_events(connection, user.name, ids)):
                by_item[row.item_id].append(row)
            for own in (by_item[each] for each in ids):
                undos += [
                    Event(r.event.user, r.event.id, undone=True) for r, _ in copies(kept, own)
                ]
                kept += own
            write_events(connection, users, undos, OnConflict.REFUSE_ALL)
