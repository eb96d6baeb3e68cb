"""Users and items, a page at a time."""

from dataclasses import dataclass

import numpy as np
from pydantic import Field

from app.events.fields import Name
from app.model.log import Catalog
from app.model.summaries import ability, difficulty
from app.service.core import Service
from app.service.ingest.upgrade import rebuilding_stale
from app.service.schemas import (
    Estimate,
    Strict,
    TimeOut,
)
from app.service.snapshot import require_current
from app.store import activity, items


class ListQuery(Strict):
    search: Name | None = Field(None, description="Part of a name, or of an item's tag.")
    offset: int = Field(0, ge=0, lt=2**31)
    limit: int = Field(50, ge=1, le=1000)


@dataclass
class ListedUser:
    user: str
    ability: Estimate
    events: int
    last_event_at: TimeOut | None


@dataclass
class UserList:
    users: list[ListedUser]


@dataclass
class ListedItem:
    item: str
    difficulty: Estimate
    tags: list[str]
    learners: int


@dataclass
class ItemList:
    items: list[ListedItem]


@rebuilding_stale
def users_by_name(service: Service, query: ListQuery) -> UserList:
    with service.database.read() as connection:
        page = activity.users_page(connection, query.search or "", query.offset, query.limit)
        require_current(page)
        found = []
        for user in page:
            skill = Estimate(
                *ability(service.edition(connection, user.edition).model, user.learner)
            )
            found.append(ListedUser(user.name, skill, user.event_count, user.last_event_us))
    return UserList(found)


def hardest_items(service: Service, query: ListQuery) -> ItemList:
    with service.database.snapshot() as connection:
        found = items.search_items(connection, query.search or "")
        catalog = Catalog(
            np.array([item.id for item in found], np.int64), [i.first_tags for i in found]
        )
        estimates = difficulty(service.current_edition(connection).model, catalog)
        ranked = sorted(zip(found, estimates, strict=True), key=lambda e: (-e[1].value, e[0].name))
        page = ranked[query.offset : query.offset + query.limit]
        learners = activity.learner_counts(connection, [item.id for item, _ in page])
    return ItemList(
        [ListedItem(i.name, Estimate(*e), [*i.tags], learners.get(i.id, 0)) for i, e in page]
    )
