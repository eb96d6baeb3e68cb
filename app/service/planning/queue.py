"""What to study now."""

from dataclasses import dataclass, replace
from typing import Annotated

import numpy as np
from pydantic import Field

from app.events.event import STUDY
from app.events.fields import Name
from app.schedule.course.asking import item_and_skill
from app.schedule.course.study import Study
from app.schedule.intervals.due import due_columns
from app.schedule.memories.review_stats import is_leech
from app.schedule.policies.rules import Rows
from app.schedule.queue.backlog import backlog_days
from app.schedule.queue.budgets import Limited
from app.schedule.queue.queue import EmptyReason, allocate_days
from app.schedule.queue.quiz_types import suggested_quiz_types
from app.service.experiments.probes import probes_to_queue
from app.service.schemas import Minutes, PlanningQuery, TimeOut, about
from app.service.state.context import QUICK_PAGE, Context

_KINDS = ["retry", "review", "new", "ahead", "probe"]
_FLAGS = ("seen", "reviews", "due_us", "missed", "streak")
_MOST_BLOCKS = 100


class QueueQuery(PlanningQuery):
    limit: int = Field(20, ge=1, le=10_000)
    minutes: Minutes | None = Field(None, description="Only as many as should fit in this time.")
    ahead: bool = Field(False, description="When nothing is due, offer the most useful items.")
    quiz_type: list[Name] = Field([], max_length=20, description="The types to suggest among.")


@dataclass
class QueuedItem:
    item: Annotated[str | None, about("Null only for a skill that has no questions.")]
    label: str | None
    skill: Annotated[str | None, about("If the item is a question, the skill that it is for.")]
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
    blocked_by: Annotated[list[str], about("Tags to master before a course can go on.")]
    model_version: int


def queue(context: Context, query: QueueQuery) -> Queue:
    context.require_time(query.limit > QUICK_PAGE)
    study = context.to_study(query.tag)
    budgets = context.budgets(study.table, days=1)
    seconds = {
        limit.tag: limit.left_today for limit in budgets.limits if limit.kind == Limited.SECONDS
    }
    left = [seconds.get(tag, seconds.get(None, np.inf)) for tag in [*query.tag] or (None,)]
    minutes_left = None if max(left) == np.inf else max(left) / 60
    if query.minutes is not None:
        budgets = budgets.within(60 * query.minutes, len(study.table))

    allocation = allocate_days(study, budgets, query.ahead, {*query.quiz_type} != {STUDY})
    chosen = allocation.now()[: query.limit]
    why, next_us = (None, None) if len(chosen) else allocation.why_empty()
    due = allocation.due_count, backlog_days(allocation.candidates, budgets)
    items = _entries(context, study, chosen["row"], chosen["seconds"].tolist(), query)
    if context.learner.arms and (items := _with_probes_first(context, study, items, query)):
        why = next_us = None
    version = context.learner.configuration.version
    blocks = context.syllabus(query.tag).names(study.locks.in_the_way) if study.is_locked else []
    blocked_by = blocks[:_MOST_BLOCKS]
    return Queue(context.at_us, items, *due, minutes_left, why, next_us, blocked_by, version)


def _with_probes_first(
    context: Context, study: Study, items: list[QueuedItem], query: QueueQuery
) -> list[QueuedItem]:
    """No budget holds them back and no policy picks how they are asked, so all arms fare alike."""
    rows, usual = probes_to_queue(context, study), study.table.policies.service
    quiz_type = min(query.quiz_type or [usual.quiz_type], key=lambda n: (n != usual.quiz_type, n))
    seconds = [context.learner.pace.costs(usual.costs).pass_seconds] * len(rows)
    probes = [
        replace(entry, kind="probe", quiz_type=quiz_type)
        for entry in _entries(context, study, rows, seconds, query, at_random=True)
    ]
    taken = {(entry.skill, entry.skill or entry.item) for entry in probes}
    others = [entry for entry in items if (entry.skill, entry.skill or entry.item) not in taken]
    return (probes + others)[: query.limit]


def _entries(
    context: Context,
    study: Study,
    rows: Rows,
    seconds: list[float],
    query: QueueQuery,
    at_random: bool = False,
) -> list[QueuedItem]:
    if not len(rows):
        return []
    at_us, table = context.at_us, study.table.take(rows)
    stats, asked = table.stats, table
    if stats["is_skill"].any():
        questions = context.asking(query.tag, at_random).items(study, rows, at_us)
        asked = context.learner.table.of_items(questions)
    taught = ~(stats["seen"] | stats["is_skill"])
    if len(study.checks):
        taught &= ~np.isin(rows, study.checks)
    curves, (names, skills) = asked.present_curves(), item_and_skill(table.items, asked.items)
    labels, recall = context.labels(asked.items).tolist(), asked.recall(curves, at_us).tolist()
    flags = zip(*(stats[name].tolist() for name in _FLAGS), strict=True)
    kinds, due_us = [_kind(at_us, *own) for own in flags], due_columns(stats)[0]
    pace, leeches = context.learner.pace, is_leech(stats).tolist()
    types = suggested_quiz_types(asked, curves, at_us, query.quiz_type, pace, taught)
    columns = names, labels, skills, recall, due_us, kinds, types, seconds, leeches
    return list(map(QueuedItem, *columns))


def _kind(at_us: int, seen: bool, reviews: int, due_us: int, missed: bool, streak: int) -> str:
    """A first test counts as a review, though it may be offered before it is due."""
    if not seen:
        return "new"
    return "ahead" if due_us > at_us and reviews else "retry" if missed and not streak else "review"
