"""Items come into being when an event or a file first names them."""

from collections.abc import Mapping, Sequence
from operator import attrgetter

from sqlalchemy import Connection

from app.events.event import Event
from app.service.tokens import tokens_in_use
from app.store.catalog import items
from app.store.catalog.items import Item, ItemSettings
from app.store.engine.database import lock_shared_state


def items_of(connection: Connection, events: Sequence[Event]) -> dict[str, Item]:
    """The first event that a key sent on an item gives its tags. A token has no say in them."""
    holders = {token.user for token in tokens_in_use.get()}
    by_keys = [e for e in events if e.user not in holders or e.tags] if holders else events
    first_tags = dict(map(attrgetter("item", "tags"), reversed(by_keys)))
    wanted = {
        item: {"tags": first_tags[item]} if item in first_tags else {"made_by_token": True}
        for item in dict.fromkeys(map(attrgetter("item"), events))
        if item is not None
    }
    return ensure_items(connection, wanted) if wanted else {}


def ensure_items(connection: Connection, wanted: Mapping[str, ItemSettings]) -> dict[str, Item]:
    """New items get these settings, and so do those that only tokens have had a say in."""
    found = items.find_items(connection, wanted)
    bare = {item.id: n for n, item in found.items() if not item.tags and wanted[n].get("tags")}
    if bare and items.awaiting_tags(connection, bare):
        lock_shared_state(connection)
        claimed = {bare[n] for n in items.awaiting_tags(connection, bare)}
        changes = {n: own for n, own in wanted.items() if n in claimed or n not in found}
        items.change_items(connection, changes, listed=False)
        found = items.find_items(connection, wanted)
    return items.find_or_create(connection, wanted, found)
