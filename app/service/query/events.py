"""A user's events, as they are stored."""

from app.service.core import Service
from app.service.tokens import tokens_in_use, visible_tags
from app.store.catalog.aliases import with_earlier_ids
from app.store.catalog.items import find_items
from app.store.log.events import Logged, user_events
from app.store.users.accounts import find_users
from app.store.users.aliases import canonical_user


def history(service: Service, name: str, item: str | None, after: int, limit: int) -> list[Logged]:
    """A page, by arrival."""
    with service.database.snapshot(by_index=True) as connection:
        if not (users := find_users(connection, [canonical_user(connection, name)])):
            return []
        found = [each.id for each in find_items(connection, [item]).values()] if item else None
        ids = None if found is None else with_earlier_ids(connection, found)
        page = user_events(connection, users[0].name, ids, after, limit)
    profile = service.learners.one(name).profile if tokens_in_use.get() else {}
    return [
        row._replace(event=row.event._replace(tags=visible_tags(profile, row.event.tags or ())))
        for row in page
    ]
