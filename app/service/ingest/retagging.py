"""Changing items' tags without leaving any stored due time at odds with the event log."""

from collections.abc import Mapping

from sqlalchemy import Connection

from app.store import models, tags
from app.store.items import Item, ItemSettings


def follow_retagging(
    connection: Connection, before: Mapping[str, Item], changes: Mapping[str, ItemSettings]
) -> None:
    """A tag with a policy, put on or taken off, rolls out in a new edition as the policy did.

    The caller holds the shared lock.
    """
    current = models.current_edition(connection)
    earlier = {
        item.id: item.tags
        for name, item in before.items()
        if "tags" in changes[name]
        and ({*item.tags} ^ {*(changes[name]["tags"] or ())}) & current.tag_policies.keys()
    }
    if earlier:
        tags.keep_earlier_tags(connection, earlier, current.number)
        models.add_next_edition(connection, current)
