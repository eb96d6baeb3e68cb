"""A user's events, as they are stored."""

from app.service.core import Service
from app.service.tokens import own_tags, tokens_in_use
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
    if not tokens_in_use.get():
        return page
    visible = own_tags(service.learners.one(name).profile)
    for n, row in enumerate(page):
        tags = tuple(tag for tag in row.event.tags or () if tag in visible)
        page[n] = row._replace(event=row.event._replace(tags=tags))
    return page
