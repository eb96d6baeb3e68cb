"""A list of a learner's memories."""

from dataclasses import dataclass
from itertools import repeat
from typing import Any, cast

import numpy as np

from app.schedule.due import dues_of
from app.schedule.memory_table import HALF, STRENGTH_RECALL
from app.service.planning.context import Context
from app.service.schemas import (
    Page,
    TimeOut,
)


@dataclass
class Memory:
    item: str
    label: str | None
    due_at: TimeOut | None
    expected_recall: float | None
    reason: str
    strength_days: float
    half_life_days: float
    last_event_at: TimeOut | None
    reviews: int
    misses: int
    model_version: int


@dataclass
class Memories:
    memories: list[Memory]
    next_cursor: str | None


def list_memories(context: Context, page: Page) -> Memories:
    """By item id."""
    table, version = context.learner.table, context.learner.edition.version
    start = int(table.items.id.searchsorted(page.cursor, side="right"))
    table = table.take(np.arange(start, min(start + page.limit, len(table))))
    curves, stats = table.present_curves(), table.stats
    names = table.items.name.tolist(), table.items.label.tolist()
    days = table.days_until(curves, STRENGTH_RECALL), table.days_until(curves, HALF)
    last_us = np.where(stats["seen"], stats["last_event_us"].astype(object), cast(Any, None))
    rest = (column.tolist() for column in (*days, last_us, stats["reviews"], stats["misses"]))
    dues = zip(*dues_of(stats), strict=True)
    memories = list(map(Memory, *names, *dues, *rest, repeat(version)))
    return Memories(memories, str(table.items.id[-1]) if len(table) == page.limit else None)
