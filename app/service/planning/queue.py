"""What to study now."""

from dataclasses import dataclass, replace
from typing import Annotated

import numpy as np
from pydantic import Field

from app.events.event import STUDY
from app.events.fields import Name
from app.model.predict import recall_at
from app.schedule.backlog import backlog_days
from app.schedule.calendar import Limited
from app.schedule.memory_table import MemoryTable
from app.schedule.queue import EmptyReason, allocate_days, fitting_quiz
from app.schedule.review_stats import NEVER_US, is_leech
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


def queue(context: Context, query: QueueQuery) -> Queue:
    table, selection = context.to_study(query.tag, days=1)
    calendar = context.calendar(table, days=1)
    budgets = {
        limit.tag: limit.left_today for limit in calendar.limits if limit.kind == Limited.SECONDS
    }
    left = [budgets.get(tag, budgets.get(None, np.inf)) for tag in [*query.tag] or (None,)]
    minutes_left = None if max(left) == np.inf else max(left) / 60
    if query.minutes is not None:
        calendar = calendar.within(60 * query.minutes, len(table))

    allocation = allocate_days(table, selection, calendar, query.ahead)
    work, version = allocation.now()[: query.limit], context.learner.edition.version
    items = _entries(context, table.take(work["row"]), work["seconds"].tolist(), query)
    if context.learner.user.arms:
        items = _with_probes_first(context, items, query)
    why, next_us = (None, None) if items else allocation.why_empty()
    due = allocation.due_count, backlog_days(allocation.candidates, calendar)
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
    at_us, stats, aims = context.at_us, table.stats, table.quiz_types()
    curves, times_us = table.present_curves(), np.full(len(table), at_us)
    offered = sorted(query.quiz_type or context.learner.pace.quiz_types.union(aims))
    recall = {name: recall_at(table.model, curves, times_us, name) for name in {*aims, *offered}}
    suggested = fitting_quiz(np.array([recall[name] for name in offered])).tolist()
    chances = {name: recall[name].tolist() for name in set(aims)}

    entries, names, labels = [], table.items.name.tolist(), table.items.label.tolist()
    flags = zip(
        *(stats[name].tolist() for name in ("seen", "missed", "due_us")),
        is_leech(stats).tolist(),
        strict=True,
    )
    for row, (seen, missed, due_us, leech) in enumerate(flags):
        kind = "new" if not seen else "ahead" if due_us > at_us else "retry" if missed else "review"
        entries.append(
            QueuedItem(
                names[row],
                labels[row],
                chances[aims[row]][row],
                None if due_us == NEVER_US else due_us,
                kind,
                offered[suggested[row]] if seen else STUDY,
                seconds[row],
                leech,
            )
        )
    return entries
