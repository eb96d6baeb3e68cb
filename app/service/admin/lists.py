"""Users, items, tags and cohorts, a page at a time."""

from dataclasses import dataclass
from typing import Annotated

import numpy as np
from pydantic import Field

from app.events.fields import Name, Tag
from app.model.log import Catalog
from app.model.summaries import ability, difficulty, retention
from app.service.admin.item_ranking import ranked_ids
from app.service.core import Service
from app.service.query.items import Suspicion, suspicions
from app.service.schemas import Estimate, Strict, TimeOut, about
from app.service.user_groups import each_learner
from app.store import lists
from app.store.catalog.item_use import learner_counts
from app.store.catalog.items import items_by_id
from app.store.users.keys import Teacher

Total = Annotated[int, about("On all pages.")]


class ListQuery(Strict):
    search: Name | None = Field(None, description="Part of a name, whatever its case and accents.")
    offset: int = Field(0, ge=0, lt=2**31)
    limit: int = Field(50, ge=1, le=1000)

    @property
    def window(self) -> lists.Window:
        return lists.Window(self.search, self.offset, self.limit)


class UserListQuery(ListQuery):
    cohort: Name | None = None


class ItemListQuery(ListQuery):
    search: Name | None = Field(None, description="Part of a name, label or tag.")
    tag: list[Tag] = Field([], max_length=100, description="Only items that have one of them.")
    retired: bool | None = None
    suspect: bool | None = Field(None, description="Whether it looked broken at the latest fit.")


@dataclass
class ListedUser:
    user: str
    ability: Annotated[Estimate, about("With no events, it is what is assumed of anyone new.")]
    retention: Estimate
    events: int
    last_event_at: TimeOut | None


@dataclass
class UserList:
    users: list[ListedUser]
    total: Total


@dataclass
class ListedItem:
    item: str
    label: str | None
    retired: bool
    tags: list[str]
    difficulty: Estimate
    learners: int
    suspect: Suspicion | None


@dataclass
class ItemList:
    items: list[ListedItem]
    total: Total


@dataclass
class ListedTag:
    tag: str
    items: int


@dataclass
class TagList:
    tags: list[ListedTag]
    total: Total


@dataclass
class ListedCohort:
    cohort: str
    users: int


@dataclass
class CohortList:
    cohorts: list[ListedCohort]
    total: Total


def users_by_name(service: Service, query: UserListQuery) -> UserList:
    with service.database.snapshot() as connection:
        page, total = lists.users_page(connection, query.window, query.cohort)
    found = [
        ListedUser(
            each.user.name,
            Estimate(*ability(each.table.model, each.state)),
            Estimate(*retention(each.table.model, each.state)),
            each.event_count,
            each.last_event_us,
        )
        for each in each_learner(service, ((user.name, user.event_count) for user in page))
    ]
    return UserList(found, total)


def hardest_items(service: Service, query: ItemListQuery) -> ItemList:
    wanted = lists.ItemFilter(query.search, query.tag, query.retired, query.suspect)
    configuration = service.configuration()
    with service.database.snapshot() as connection:
        ranked = ranked_ids(service, connection, configuration, wanted)
        ids = ranked[query.offset : query.offset + query.limit].tolist()
        found = list(filter(None, map(items_by_id(connection, ids).get, ids)))
        catalog = Catalog(np.array([item.id for item in found], np.int64), [i.tags for i in found])
        page = zip(found, difficulty(configuration.model, catalog), strict=True)
        learners, suspects = learner_counts(connection, ids), suspicions(connection, ids)
    listed = []
    for item, estimate in page:
        figures = Estimate(*estimate), learners.get(item.id, 0), suspects.get(item.id)
        listed.append(ListedItem(item.name, item.label, item.retired, list(item.tags), *figures))
    return ItemList(listed, len(ranked))


def tags_by_name(service: Service, query: ListQuery, teacher: Teacher | None) -> TagList:
    with service.database.snapshot() as connection:
        among = (teacher.tags or lists.tags_of(connection, teacher.cohorts)) if teacher else None
        page, total = lists.tags_page(connection, query.window, among)
    return TagList([ListedTag(*row) for row in page], total)


def cohorts_by_name(service: Service, query: ListQuery, teacher: Teacher | None) -> CohortList:
    with service.database.snapshot() as connection:
        page, total = lists.cohorts_page(connection, query.window, teacher and teacher.cohorts)
    return CohortList([ListedCohort(*row) for row in page], total)
