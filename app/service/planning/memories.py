"""A list of a learner's memories."""

from dataclasses import dataclass
from itertools import repeat
from typing import Annotated, Any, Literal, cast

import numpy as np
from pydantic import Field

from app.events.fields import Tag
from app.schedule.intervals.due import due_columns
from app.schedule.memories.memory_table import HALF, STRENGTH_RECALL, MemoryTable
from app.schedule.memories.review_stats import is_leech
from app.schedule.policies.rules import Mask, Rows
from app.service.schemas import Page, PlanTime, TimeOut, about
from app.service.state.context import QUICK_PAGE, Context
from app.service.state.courses import still_studied


class MemoriesQuery(Page):
    tag: list[Tag] = Field([], max_length=100, description="Only items that have one of them.")
    sort: Literal["weakest", "strongest"] | None = Field(
        None, description="By recall. Default: the oldest items first."
    )
    at: PlanTime | None = Field(None, description="Default: now.")


@dataclass
class Memory:
    item: str
    label: str | None
    retired: bool
    in_study: Annotated[bool, about("Seen, and neither retired nor in a course that was left.")]
    recall: Annotated[float, about("Now, or at `at`.")]
    due_at: TimeOut | None
    expected_recall: Annotated[float | None, about("At `due_at`.")]
    reason: str
    strength_days: float
    half_life_days: float
    last_event_at: TimeOut | None
    reviews: int
    misses: int
    leech: Annotated[bool, about("It keeps being missed, so another kind of help may do more.")]
    model_version: int


@dataclass
class Memories:
    memories: list[Memory]
    next_cursor: str | None
    total: Annotated[int, about("On all pages.")]


def list_memories(context: Context, query: MemoriesQuery) -> Memories:
    table = context.learner.table
    context.require_time(min(len(table), query.limit) > QUICK_PAGE)
    rows = np.flatnonzero(table.items.having(query.tag)) if query.tag else np.arange(len(table))
    if query.sort:  # the cursor is then a place in the order
        page = _by_recall(context, rows, query)[query.cursor :][: query.limit]
        cursor = query.cursor + len(page)
    else:
        page = rows[table.items.id[rows] > query.cursor][: query.limit]
        cursor = int(table.items.id[page].max(initial=0))
    memories = _described(context, table.take(page))
    return Memories(memories, str(cursor) if len(page) == query.limit else None, len(rows))


def _by_recall(context: Context, rows: Rows, query: MemoriesQuery) -> Rows:
    """Those that are unseen, retired or left behind come last: nobody is working on them."""
    table = context.learner.table.take(rows)
    recall = table.recall(table.present_curves(), context.at_us)
    is_studied = _in_study(context, table)
    return rows[np.lexsort((recall if query.sort == "weakest" else -recall, ~is_studied))]


def _in_study(context: Context, table: MemoryTable) -> Mask:
    return np.asarray(table.stats["seen"] & still_studied(table.items, context.learner.profile))


def _described(context: Context, table: MemoryTable) -> list[Memory]:
    curves, items, stats = table.present_curves(), table.items, table.stats
    recall = table.recall(curves, context.at_us)
    first = items.name, context.labels(items), items.retired, _in_study(context, table), recall
    days = table.days_until(curves, STRENGTH_RECALL), table.days_until(curves, HALF)
    last_us = np.where(stats["seen"], stats["last_event_us"].astype(object), cast(Any, None))
    rest = *days, last_us, stats["reviews"], stats["misses"], is_leech(stats)
    columns = [c.tolist() for c in first] + [*due_columns(stats)] + [c.tolist() for c in rest]
    return list(map(Memory, *columns, repeat(context.learner.configuration.version)))
