"""Joining every user's history of one item to that of another."""

from itertools import groupby
from operator import attrgetter

from sqlalchemy import Connection

from app.errors import ConflictError, NotFoundError
from app.service.core import Service
from app.service.ingest.merged_ids import MergedIds
from app.store import merges
from app.store.database import lock_shared_state
from app.store.items import Item, find_items

_USERS_AT_ONCE = 500


def merge_items(service: Service, name: str, into: str) -> tuple[str, int | None]:
    """Returns the name now, and how many events moved: None if there was no such item."""
    # Alone, or someone could be giving their first answer to the item as it goes.
    with service.database.write(alone=True) as connection:
        lock_shared_state(connection)
        found = find_items(connection, [name, into])
        source, target = found.get(name), found.get(into)
        if source is None:
            if target is None:
                raise NotFoundError("item: there is no such item")
            merges.add_item_alias(connection, name, target.id)
            return target.name, None
        if source.name != name:
            if source != target:
                raise ConflictError(f"item: was already merged into '{source.name}'")
            return source.name, 0
        if target is None or target == source:
            target = source._replace(name=into)
        users, moved = merges.users_of_item(connection, source.id), 0
        for start in range(0, len(users), _USERS_AT_ONCE):
            moved += _move(connection, users[start : start + _USERS_AT_ONCE], source, target)
        merges.give_up_item(connection, source, target)
    return target.name, moved


def _move(connection: Connection, users: list[str], source: Item, target: Item) -> int:
    rows = merges.events_on_items(connection, users, source.id, target.id)
    before, added, copies = merges.other_ids(connection, users), {}, []
    for user, own in groupby(rows, attrgetter("user_name")):
        ids = MergedIds(list(own), before[user])
        moved = [row for row in ids.rows.values() if row.item_id == source.id]
        copies += [(user, row.id) for row in ids.derive_again(moved, item=target.name)]
        added[user] = dict(ids.aliases.items() - before[user].items())
    merges.save_other_ids(connection, added)
    merges.undo_events(connection, copies)
    merges.move_to_item(connection, users, source.id, target.id)
    return sum(row.item_id == source.id for row in rows)
