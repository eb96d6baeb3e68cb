"""Joining every user's history of one item to that of another. Nobody's writes wait for it."""

from collections import defaultdict

from sqlalchemy import Connection

from app.errors import ConflictError, NotFoundError
from app.events.times import now_us
from app.service.core import Service
from app.service.ingest.record import undo
from app.service.merges.copies import copies
from app.store.catalog import aliases, item_use
from app.store.catalog.items import Item, change_items, find_items, gaps_filled, is_bare
from app.store.log.events import Logged, user_events
from app.store.revisions import next_catalog_revision


def merge_items(service: Service, name: str, into: str) -> tuple[str, int | None]:
    """Returns the name now, and how many events moved: None if there was no such item."""
    with service.writing_shared() as connection:
        next_catalog_revision(connection)  # so that neither name is made meanwhile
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
                aliases.rename_item(connection, source.id, name, into, now_us())
                return into, moved
            target = _join(connection, source, target)
        elif target is None or target.id != source.id:
            raise ConflictError(f"item: was already merged into '{source.name}'")
    _undo_copies(service, target.id)  # on a repeat too, since the first call may have been cut off
    return target.name, moved


def _join(connection: Connection, source: Item, target: Item) -> Item:
    """Returns the item that stays."""
    if is_bare(connection, target.id) and not (source.retired or is_bare(connection, source.id)):
        # An answer that came early must not cost a renamed item its place or its difficulty.
        aliases.merge_item(connection, target.id, source.id, now_us())
        aliases.rename_item(connection, source.id, source.name, target.name, now_us())
        return source._replace(name=target.name)
    change_items(connection, {target.name: gaps_filled(target, source._asdict())}, listed=False)
    aliases.merge_item(connection, source.id, target.id, now_us())
    return target


def free_item_name(service: Service, name: str) -> None:
    with service.writing_shared() as connection:
        if any(item.name == name for item in find_items(connection, [name]).values()):
            raise ConflictError("item: is a present name, not an earlier one")
        aliases.free_item_name(connection, name)


def _undo_copies(service: Service, item_id: int) -> None:
    """A log with no ids may have been sent under both names."""
    with service.database.snapshot() as connection:
        ids = list(aliases.with_earlier_ids(connection, [item_id]))
        found = []
        for name in item_use.users_with_ties(connection, ids):
            by_item, kept = defaultdict(list), list[Logged]()
            for row in user_events(connection, name, ids):
                by_item[row.item_id].append(row)
            for own in (by_item[each] for each in ids):
                pairs = ((row.event, twin.event) for row, twin in copies(kept, own))
                found += [event for event, twin in pairs if not (event.undone or twin.undone)]
                kept += own
    for event in found:
        undo(service, event.user, event.id)
