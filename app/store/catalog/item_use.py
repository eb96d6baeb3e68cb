"""Queries on who has met an item, and removing those that nobody has."""

from collections import defaultdict
from collections.abc import Collection, Iterable

from sqlalchemy import Connection, delete, distinct, exists, func, select

from app.store.catalog.aliases import with_earlier_ids
from app.store.engine.database import on_citus
from app.store.engine.sql import Keyed, Matching
from app.store.revisions import next_catalog_revision
from app.store.tables import BY_ITEM, ITEM_ID, events, items

e = events.c
_first_of_each = Keyed(
    lambda keys: select(keys).where(exists().where(e.item_id == keys.c.id, BY_ITEM)), id=e.item_id
)
# Citus cannot ask every shard about each key in turn, and so reads all of an item's rows.
_all_of_each = Matching(select(e.item_id).distinct().where(BY_ITEM), e.item_id)
_UNLISTED = select(items.c.id).where(~items.c.listed).order_by(items.c.id)
_lock_unlisted = Matching(_UNLISTED.with_for_update(of=items), items.c.id)
_delete = Matching(delete(items), items.c.id)


def used_items(connection: Connection, ids: Iterable[int]) -> set[int]:
    """Those that anyone has an event on, even an undone one."""
    item_of = with_earlier_ids(connection, ids)
    if on_citus(connection):
        return {item_of[n] for [n] in _all_of_each(connection, item_of)}
    return {item_of[n] for [n] in _first_of_each(connection, [(n,) for n in item_of])}


def items_met_by(connection: Connection, user: str) -> set[int]:
    own = e.user_name == user, e.item_id.is_not(None)
    return set(connection.scalars(select(ITEM_ID).select_from(events).distinct().where(*own)))


def count_events(connection: Connection, item_id: int) -> int:
    on_item = e.item_id.in_(with_earlier_ids(connection, [item_id])), BY_ITEM
    return connection.execute(select(func.count()).select_from(events).where(*on_item)).scalar_one()


def users_with_ties(connection: Connection, ids: Collection[int]) -> set[str]:
    """Those who have events of one time under more than one of these ids."""
    query = select(e.user_name).where(e.item_id.in_(ids), BY_ITEM).group_by(e.user_name, e.time_us)
    return set(connection.scalars(query.having(func.min(e.item_id) < func.max(e.item_id))))


def learner_counts(connection: Connection, ids: Iterable[int]) -> dict[int, int]:
    own_ids = defaultdict(list)
    for earlier_id, item_id in with_earlier_ids(connection, ids).items():
        own_ids[item_id].append(earlier_id)
    counted = select(func.count(distinct(e.user_name))).where(~e.undone, BY_ITEM)
    return {
        item_id: connection.execute(counted.where(e.item_id.in_(own))).scalar_one()
        for item_id, own in own_ids.items()
    }


def remove_unused_items(connection: Connection, ids: Collection[int]) -> None:
    """Unless they are listed. The caller's transaction is `erasing`, and holds the shared lock."""
    next_catalog_revision(connection, removal=True)  # first, as for every change to items
    locked = {row[0] for row in _lock_unlisted(connection, ids)}
    # The locks waited for anyone who had just met one.
    _delete(connection, locked - used_items(connection, locked))
