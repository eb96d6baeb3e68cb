"""The test that readiness is asked about: its items and its date."""

from typing import Self

import numpy as np
from pydantic import Field, model_validator

from app.errors import FieldRefusedError, NotFoundError
from app.events.fields import Choices, FieldError, Name, Tag
from app.schedule.memories.memory_table import ItemColumns
from app.service.schemas import PlanTime, Strict
from app.service.state.context import Context
from app.service.state.courses import still_studied
from app.service.state.loader import QUICK_SIZE

MOST_ITEMS = 50_000


class ReadinessQuery(Strict):
    """Give `user` or `cohort`, and `tag` or `item`. A user alone means all of their items."""

    user: Name | None = None
    cohort: Name | None = None
    tag: list[Tag] = Field([], max_length=100, description="Items that have one of them.")
    item: list[Name] = Field([], max_length=1000, description="Repeat it for each item.")
    at: PlanTime | None = Field(None, description="Default: the policy's deadline, or now.")
    quiz_type: Name | None = Field(None, description="Default: the policy's.")
    choices: Choices | None = None
    weakest: int = Field(10, ge=0, le=1000, description="How many items to list.")
    plan: bool | None = Field(None, description="Play it out. Default: if it is short enough.")

    @model_validator(mode="after")
    def _names_who_and_what(self) -> Self:
        if bool(self.user) == bool(self.cohort):
            raise FieldError("user", "give either this or `cohort`")
        if self.tag and self.item:
            raise FieldError("tag", "give either this or `item`")
        if self.cohort and not self.tag and not self.item:
            raise FieldError("tag", "a cohort needs this or `item`, to say what the test is on")
        return self


def exam_of(context: Context, query: ReadinessQuery) -> tuple[ItemColumns, int]:
    items = _items(context, query)
    return items, _date(context, query, items) if query.at is None else query.at


def _items(context: Context, query: ReadinessQuery) -> ItemColumns:
    """By id, with names that no item has first."""
    if query.tag:
        items = _with_tags(context, query.tag)
        if not len(items.id):
            raise NotFoundError("tag: no item has it")
        if len(items.id) > MOST_ITEMS:
            raise FieldRefusedError("tag", f"must not have over {MOST_ITEMS:,} items")
        context.require_time(len(items.id) > QUICK_SIZE)
        return items
    return named_items(context, query.item) if query.item else _own_items(context)


def named_items(context: Context, names: list[str]) -> ItemColumns:
    """Those that are not retired, by id."""
    named = {*context.service.shared.catalog.named(names).values()}
    found = sorted(item for item in named if not item.retired)
    if not found:
        raise NotFoundError("item: all of them are retired")
    # Names that no item has are told apart by their ids.
    return ItemColumns.of(
        [i._replace(id=n - len(found)) if i.id < 0 else i for n, i in enumerate(found)]
    )


def _with_tags(context: Context, tags: list[str]) -> ItemColumns:
    """A test on skills asks fresh questions, so each stands for all of its own."""
    if not context.learner.table.policies.skills:
        return context.course(tags)
    units = context.units(tags)
    return units.take(units.id.argsort())


def _own_items(context: Context) -> ItemColumns:
    """All that their queue could offer: what they have begun, and the rest of their courses."""
    table, enrolled = context.with_skills(), context.learner.profile.get("enrolled_tags")
    is_begun = table.stats["seen"] | table.stats["pinned"]
    items = table.items.take(np.flatnonzero(is_begun))
    if enrolled:
        items = ItemColumns.joined([items, _with_tags(context, enrolled)])
    items = items.take(np.unique(items.id, return_index=True)[1])
    is_suspended = np.isin(items.id, table.items.id[table.stats["suspended"]])
    rows = np.flatnonzero(still_studied(items, context.learner.profile) & ~is_suspended)
    if not len(rows):
        raise NotFoundError("user: has no items; name some with `tag` or `item`")
    context.require_time(len(rows) > QUICK_SIZE)
    return items.take(rows)


def _date(context: Context, query: ReadinessQuery, items: ItemColumns) -> int:
    """The nearest deadline to come, of the tags asked about or else of the items', or now."""
    now_us = context.at_us
    of_items = None, *items.tags_in_use(list(filter(None, context.deadlines_ahead())))
    for tags in (query.tag, of_items):
        policies = map(context.learner.policy, tags)
        if deadlines := list(filter(None, (each.deadline_after(now_us) for each in policies))):
            return min(deadlines)
    return now_us
