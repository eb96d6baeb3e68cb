"""The usual write, as one statement: a known user's new event, on an item that will stay."""

from collections.abc import Sequence
from typing import Any

from sqlalchemy import (
    Boolean,
    Column,
    Connection,
    FromClause,
    Select,
    bindparam,
    exists,
    false,
    func,
    insert,
    or_,
    select,
    true,
    update,
)

from app.events.event import LONG_ID, Event
from app.store.engine.database import DUPLICATE_KEY, on_citus, on_sqlite
from app.store.engine.sql import Among, Keyed
from app.store.log.events import OWN_COLUMNS, own_values
from app.store.revisions import REVISIONS
from app.store.tables import BY_ITEM, events, items, users
from app.store.users.accounts import COLD, Head, heads_in

e, u = events.c, users.c
_OWN = {column.name: column for column in OWN_COLUMNS}


def _appending(keys: FromClause) -> Select[*tuple[Any, ...]]:
    # An erasure may remove an item, unless it is listed or someone else has an event on it.
    has_met = exists().where(
        e.item_id == items.c.id, e.undone == false(), e.user_name == keys.c.user, BY_ITEM
    )
    item_id = select(items.c.id).where(
        items.c.name == keys.c.item,
        or_(items.c.listed, has_met.correlate_except(events)),
        ~(keys.c.has_tags & items.c.made_by_token & (items.c.tags == "")),
    )
    taken = select(e.arrival).where(e.user_name == keys.c.user, e.id == keys.c.id).limit(1)
    sent = select(
        keys, item_id.scalar_subquery().label("item_id"), taken.scalar_subquery().label("taken")
    )
    found = sent.cte("sent").prefix_with("MATERIALIZED")
    free = select(u.name).where(Among(u.name, found.c.user))
    locked = free.with_for_update(key_share=True, skip_locked=True).cte("free")

    received_us = bindparam("received_us", 0, e.received_us.type)
    last_us = func.greatest(u.last_event_us, func.least(found.c.time_us, received_us))
    numbered = (
        update(users)
        .where(u.name == found.c.user, Among(u.name, locked.c.name))
        .where(found.c.item_id.is_not(None), found.c.taken.is_(None))
        # After a merge, a short id has to be sought under the earlier names too.
        .where(or_(u.merged_us.is_(None), func.length(found.c.id) >= LONG_ID))
        .values(event_count=u.event_count + 1, last_event_us=last_us, warmed=COLD)
        .returning(u.name, u.generation, u.event_count, found.c.item_id, *found.c[*_OWN])
        .cte("numbered")
    )
    n, shared = numbered.c, REVISIONS.subquery()
    rows = select(n.name, n.event_count, received_us, n.item_id, *n[*_OWN])
    added = insert(events).from_select(e.keys(), rows).cte("added")
    told = select(n.item_id, n.name, n.generation, n.event_count, shared)
    return told.select_from(numbered.outerjoin(shared, true())).add_cte(added)


_append = Keyed(_appending, True, user=u.name, item=items.c.name, has_tags=Column(Boolean), **_OWN)


def append_at_once(
    connection: Connection, new: Sequence[Event], received_us: int
) -> dict[str, tuple[Head, int]]:
    """Completed events, each of another user. It waits for nobody, and needs no transaction.

    Returns the users whose event it took, with their head after it and the id of its item.
    """
    if on_sqlite(connection) or on_citus(connection):
        return {}
    keys = [(event.user, event.item, bool(event.tags), *own_values(event)) for event in new]
    try:
        rows = _append(connection, keys, received_us=received_us)
    except DUPLICATE_KEY:  # another process took the same event at the same moment
        return {}
    heads = heads_in(row[1:] for row in rows)
    return {row[1]: (heads[row[1]], row[0]) for row in rows}
