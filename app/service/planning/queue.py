"""What to study now."""

from dataclasses import dataclass, replace
from typing import Annotated

import numpy as np
from pydantic import Field

from app.events.event import STUDY
from app.events.fields import Name
from app.schedule.memories.memory_table import MemoryTable
from app.schedule.memories.review_stats import NEVER_US, is_leech
from app.schedule.queue.backlog import backlog_days
from app.schedule.queue.budgets import Limited
from app.schedule.queue.queue import EmptyReason, allocate_days
from app.schedule.queue.quiz_types import suggested_quiz_types
from app.service.experiments.probes import probes_to_queue
from app.service.schemas import (
    Minutes,
    PlanningQuery,
    TimeOut,
    about,
)
from app.service.state.context import QUICK_PAGE, Context

_KINDS = ["retry", "review", "new", "ahead", "probe"]


class QueueQuery(PlanningQuery):
    limit: int = Field(20, ge=1, le=10_000)
    minutes: Minutes | None = Field(None, description="Only as many as should fit in this time.")
    ahead: bool = Field(False, description="When nothing is due, offer the most useful items.")
    quiz_type: list[Name] = Field([], max_length=20, description="The types to suggest among.")


@dataclass
class QueuedItem:
    item: str
    label: str | None
    recall: float
    due_at: TimeOut | None
    kind: Annotated[str, Field(json_schema_extra={"enum": _KINDS})]
    quiz_type: Annotated[str, about("The hardest that is likely to be passed; `study` if new.")]
    seconds: Annotated[float, about("Expected, a retry included.")]
    leech: Annotated[bool, about("It keeps being missed, so another kind of help may do more.")]


@dataclass
class Queue:
    at: TimeOut
    items: Annotated[list[QueuedItem], about("Best first.")]
    due_count: Annotated[int, about("All that are due, listed or not.")]
    backlog_days: Annotated[int, about("The days of study that those should take this user.")]
    minutes_left_today: Annotated[float | None, about("Of the policy's `daily_minutes`.")]
    empty_reason: Annotated[EmptyReason | None, about("Why there are no items, if so.")]
    next_at: Annotated[TimeOut | None, about("If there are none, when the next one comes.")]
    model_version: int


def queue(context: Context, query: QueueQuery) -> Queue:
    context.require_time(query.limit > QUICK_PAGE)
    table, selection = context.to_study(query.tag, days=1)
    budgets = context.budgets(table, days=1)
    seconds = {
        limit.tag: limit.left_today for limit in budgets.limits if limit.kind == Limited.SECONDS
    }
    left = [seconds.get(tag, seconds.get(None, np.inf)) for tag in [*query.tag] or (None,)]
    minutes_left = None if max(left) == np.inf else max(left) / 60
    if query.minutes is not None:
        budgets = budgets.within(60 * query.minutes, len(table))

    allocation = allocate_days(
        table, selection, budgets, query.ahead, {*query.quiz_type} != {STUDY}
    )
    chosen = allocation.now()[: query.limit]
    why, next_us = (None, None) if len(chosen) else allocation.why_empty()
    due = allocation.due_count, backlog_days(allocation.candidates, budgets)
    items = _entries(context, table.take(chosen["row"]), chosen["seconds"].tolist(), query)
    if context.learner.arms and (items := _with_probes_first(context, items, query)):
        why = next_us = None
    version = context.learner.configuration.version
    return Queue(context.at_us, items, *due, minutes_left, why, next_us, version)


def _with_probes_first(
    context: Context, items: list[QueuedItem], query: QueueQuery
) -> list[QueuedItem]:
    """No budget holds them back and no policy picks how they are asked, so all arms fare alike."""
    table = context.learner.table.take(probes_to_queue(context, query.tag))
    usual = table.policies.service
    quiz_type = min(query.quiz_type or [usual.quiz_type], key=lambda n: (n != usual.quiz_type, n))
    seconds = [context.learner.pace.costs(usual.costs).pass_seconds] * len(table)
    probes = {
        entry.item: replace(entry, kind="probe", quiz_type=quiz_type)
        for entry in _entries(context, table, seconds, query)
    }
    return [*probes.values(), *(item for item in items if item.item not in probes)][: query.limit]


def _entries(
    context: Context, table: MemoryTable, seconds: list[float], query: QueueQuery
) -> list[QueuedItem]:
    if not len(table):
        return []
    at_us, stats, curves = context.at_us, table.stats, table.present_curves()
    names = table.items.name.tolist(), context.labels(table.items).tolist()
    flags = (stats[name].tolist() for name in ("seen", "reviews", "missed", "due_us"))
    rows = zip(*names, *flags, seconds, is_leech(stats).tolist(), strict=True)
    chances = table.recall(curves, at_us).tolist()
    suggested = suggested_quiz_types(table, curves, at_us, query.quiz_type, context.learner.pace)
    return [
        QueuedItem(
            name,
            label,
            chances[row],
            None if due_us == NEVER_US else due_us,
            "new"
            if not seen
            else "ahead"
            if due_us > at_us and tested
            else "retry"
            if missed
            else "review",
            suggested[row],
            seconds,
            leech,
        )
        for row, (name, label, seen, tested, missed, due_us, seconds, leech) in enumerate(rows)
    ]
