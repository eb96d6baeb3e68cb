"""What to study now."""

from dataclasses import dataclass, replace
from typing import Annotated, NamedTuple

import numpy as np
from pydantic import Field

from app.events.event import STUDY
from app.events.fields import Name
from app.model.kernels.compiled import Floats
from app.schedule.memories.memory_table import MemoryTable
from app.schedule.memories.review_stats import NEVER_US, is_leech
from app.schedule.queue.backlog import backlog_days
from app.schedule.queue.budgets import RANKING_US, Limited
from app.schedule.queue.queue import EmptyReason, allocate_days
from app.schedule.queue.quiz_types import suggested_quiz_types
from app.service.experiments.probes import probes_to_queue
from app.service.planning.context import Context
from app.service.schemas import (
    Minutes,
    PlanningQuery,
    TimeOut,
    about,
)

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


class _Work(NamedTuple):
    """Rows to list, with all that does not change from one moment to the next."""

    table: MemoryTable
    curves: Floats
    rows: list[tuple[str, str | None, bool, int, bool, int, float, bool]]

    @classmethod
    def of(cls, context: Context, table: MemoryTable, seconds: list[float]) -> "_Work":
        names = table.items.name.tolist(), context.labels(table.items).tolist()
        stats = table.stats
        flags = (stats[name].tolist() for name in ("seen", "reviews", "missed", "due_us"))
        rows = list(zip(*names, *flags, seconds, is_leech(stats).tolist(), strict=True))
        return cls(table, table.drawn_curves(), rows)


class _Day(NamedTuple):
    """The fields of `Queue` that follow its items."""

    due_count: int
    backlog_days: int
    minutes_left_today: float | None
    empty_reason: EmptyReason | None
    next_at: int | None


def queue(context: Context, query: QueueQuery) -> Queue:
    at_us, due_us = context.at_us, context.learner.table.stats["due_us"]
    # Before a deadline, an offer can begin at any moment.
    moment = (
        at_us
        if context.deadlines_ahead()
        else (at_us // RANKING_US, np.count_nonzero(due_us <= at_us))
    )
    asked = query.limit, query.minutes, query.ahead, tuple(query.tag), tuple(query.quiz_type)
    key = moment, context.by_token, asked
    work, day = context.view("queue", key, lambda: _ranked(context, query))
    items = _entries(context, work, query)
    if context.learner.user.arms and (items := _with_probes_first(context, items, query)):
        day = day._replace(empty_reason=None, next_at=None)
    return Queue(at_us, items, *day, context.learner.edition.version)


def _ranked(context: Context, query: QueueQuery) -> tuple[_Work, _Day]:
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
    work = _Work.of(context, table.take(chosen["row"]), chosen["seconds"].tolist())
    return work, _Day(*due, minutes_left, why, next_us)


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
        for entry in _entries(context, _Work.of(context, table, seconds), query)
    }
    return [*probes.values(), *(item for item in items if item.item not in probes)][: query.limit]


def _entries(context: Context, work: _Work, query: QueueQuery) -> list[QueuedItem]:
    if not work.rows:
        return []
    at_us, table = context.at_us, work.table
    curves = table.with_live_effects(work.curves)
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
        for row, (name, label, seen, tested, missed, due_us, seconds, leech) in enumerate(work.rows)
    ]
