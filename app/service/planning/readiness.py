"""The score that a user or a cohort can expect on a date, with and without more study."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Annotated, NamedTuple, Self

import numpy as np
from pydantic import Field, model_validator

from app.errors import FieldRefusedError, NotFoundError
from app.events.fields import Choices, FieldError, Name, Tag
from app.model.kernels.compiled import Floats
from app.model.log import MICROSECONDS_PER_DAY
from app.model.summaries import ability
from app.schedule.exam_score import ExamScore, expected_score, mean_of
from app.schedule.memory_table import ItemColumns, MemoryTable
from app.schedule.plan import Exam, follow_plan
from app.schedule.queue import Selection
from app.schedule.rules import Mask, Rows
from app.service.core import Service
from app.service.ingest.upgrade import rebuilding_stale
from app.service.planning.context import MOST_COURSE_ITEMS, Context
from app.service.planning.courses import still_studied
from app.service.planning.load import QUICK_ROWS, Loader, read_learner
from app.service.schemas import (
    Estimate,
    PlanTime,
    Strict,
    TimeOut,
    about,
)
from app.service.snapshot import present_us
from app.store import cohorts, planning
from app.store.items import Item, find_items

MOST_ITEMS = 50_000
MOST_USERS = 1000
MOST_PREDICTIONS = 2_000_000
# A day of one learner's plan is one unit of work, and one more for this many items.
_ITEMS_PER_UNIT = 2000
MOST_PLAN_WORK = 5000
# Luck evens out over many items. With few, the plan is played several times.
_ITEMS_TO_EVEN_OUT, _WORK_ON_REPEATS, _MOST_REPEATS = 200, 120, 4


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
        if (self.tag and self.item) or (self.cohort and not self.tag and not self.item):
            raise FieldError("tag", "give either this or `item`")
        return self


@dataclass
class WeakItem:
    item: str
    label: str | None
    recall: float
    seen: Annotated[bool, about("In a cohort, by anyone.")]


@dataclass
class UserScore:
    user: str
    without_study: Estimate
    with_plan: Estimate | None
    seen_count: Annotated[int, about("With none, the score is only what is assumed of anyone.")]


@dataclass
class Readiness:
    """A score is the share of right answers. A cohort's figures are means over its users."""

    at: TimeOut
    item_count: int
    unseen_count: float
    without_study: Estimate
    with_plan: Annotated[Estimate | None, about("If the queue is cleared once a day until then.")]
    plan_minutes: float | None
    weakest: Annotated[list[WeakItem], about("With no more study.")]
    users: list[UserScore]


class Prospect(NamedTuple):
    """One learner's."""

    user: str
    recall: Floats
    seen: Mask
    without_study: ExamScore
    with_plan: ExamScore | None = None
    plan_minutes: float = 0.0


def readiness(context: Context, query: ReadinessQuery) -> Readiness:
    items, at_us = _items(context, query), _date(context, query)
    return _summary(items, at_us, [_prospect(context, items, at_us, query, 1)], query.weakest)


@rebuilding_stale
def cohort_readiness(service: Service, loader: Loader, query: ReadinessQuery) -> Readiness:
    """A cohort sits together, on its first member's date."""
    with service.database.read() as connection:
        names = cohorts.users_of(connection, query.cohort or "", MOST_USERS + 1)
        revisions = planning.revisions(connection, names)
    if not names:
        raise NotFoundError("cohort: no user is in it")
    if len(names) > MOST_USERS:
        raise FieldRefusedError("cohort", f"must not have over {MOST_USERS:,} users")

    def member(name: str, item_ids: list[int]) -> Context:
        with service.database.snapshot(by_index=True) as connection:
            learner = read_learner(service, connection, name, revisions[name], only=item_ids)
        return Context(loader, learner, revisions[name], present_us(learner.user))

    first = member(names[0], [])
    items, at_us = _items(first, query), _date(first, query)
    if len(names) * len(items.id) > MOST_PREDICTIONS:
        cause = f"its users times the items must not be over {MOST_PREDICTIONS:,}"
        raise FieldRefusedError("cohort", cause)
    members = (member(name, items.id.tolist()) for name in names)
    prospects = [_prospect(each, items, at_us, query, len(names)) for each in members]
    return _summary(items, at_us, prospects, query.weakest)


def _items(context: Context, query: ReadinessQuery) -> ItemColumns:
    """By id, with names that no item has first."""
    if query.tag:
        items = context.course([query.tag], MOST_ITEMS + 1)
        if not len(items.id):
            raise NotFoundError("tag: no item has it")
        if len(items.id) > MOST_ITEMS:
            raise FieldRefusedError("tag", f"must not have over {MOST_ITEMS:,} items")
        context.require_time(len(items.id) > QUICK_ROWS)
        return items
    if not query.item:
        return _own_items(context)
    with context.loader.service.database.read() as connection:
        known = find_items(connection, set(query.item))
    unknown = sorted({*query.item} - {*known})
    found = [Item(n - len(unknown), name, (), ()) for n, name in enumerate(unknown)]
    found += sorted({item for item in known.values() if not item.retired})
    if not found:
        raise NotFoundError("item: all of them are retired")
    return ItemColumns.of(found)


def _own_items(context: Context) -> ItemColumns:
    """All that their queue could offer: what they have begun, and the rest of their courses."""
    table, enrolled = context.learner.table, context.enrolled_tags
    is_begun = table.stats["seen"] | table.stats["pinned"]
    items = table.items.take(np.flatnonzero(is_begun))
    if enrolled:
        course = context.course([enrolled], MOST_COURSE_ITEMS)
        items = ItemColumns._make(map(np.concatenate, zip(items, course, strict=True)))
        items = items.take(np.unique(items.id, return_index=True)[1])
    is_suspended = np.isin(items.id, table.items.id[table.stats["suspended"]])
    rows = np.flatnonzero(still_studied(items, context.learner.profile) & ~is_suspended)
    if not len(rows):
        raise NotFoundError("user: has no items; name some with `tag` or `item`")
    context.require_time(len(rows) > QUICK_ROWS)
    return items.take(rows)


def _date(context: Context, query: ReadinessQuery) -> int:
    """By default the nearest deadline to come, or now."""
    table, now_us = context.learner.table, context.at_us
    policies = (table.policies.policy(table.learners[0], tag) for tag in [*query.tag] or (None,))
    deadlines = filter(None, (policy.deadline_after(now_us) for policy in policies))
    return min(deadlines, default=now_us) if query.at is None else query.at


def _prospect(
    context: Context, items: ItemColumns, at_us: int, query: ReadinessQuery, user_count: int
) -> Prospect:
    context = context.at(at_us) if at_us < context.at_us else context
    days = -((context.at_us - at_us) // MICROSECONDS_PER_DAY)
    work = user_count * days * (1 + len(items.id) / _ITEMS_PER_UNIT)
    if query.plan and work > MOST_PLAN_WORK:
        raise FieldRefusedError(
            "plan", "is too long to play out; ask for fewer days, users or items"
        )
    is_planned = query.plan is not False and work <= MOST_PLAN_WORK
    context.require_time(is_planned and days > 0)

    def recall_of(table: MemoryTable) -> Floats:
        return table.recall(table.present_curves(), at_us, query.quiz_type, query.choices or 0)

    table, rows, asked = context.view(
        "exam", (items.id.tobytes(), *query.item), lambda: _with_exam_items(context, items)
    )
    user = context.learner.user
    recall, skill = recall_of(asked), ability(table.model, user.learner)
    prospect = Prospect(user.name, recall, asked.stats["seen"], expected_score(recall, skill))
    if not is_planned or not days:
        return prospect._replace(with_plan=prospect.without_study if is_planned else None)

    wanted = np.zeros(len(table), bool)
    wanted[rows] = still_studied(asked.items, context.learner.profile)
    selection = Selection(wanted, table.items.having(context.enrolled_tags))
    calendar, exam = context.calendar(table, days), Exam(at_us, recall_of)
    repeats = min(_ITEMS_TO_EVEN_OUT // len(rows), _WORK_ON_REPEATS // days, _MOST_REPEATS)
    repeats = repeats if user_count * days * repeats <= MOST_PLAN_WORK else 1
    plans = [follow_plan(table, selection, calendar, exam, n) for n in range(max(repeats, 1))]
    # A miss only shows what was already forgotten, so no review counts as a loss.
    planned = np.mean([np.maximum(plan.recall[rows], recall) for plan in plans], axis=0)
    minutes = float(np.mean([plan.workload.seconds.sum() for plan in plans])) / 60
    return prospect._replace(with_plan=expected_score(planned, skill), plan_minutes=minutes)


def _with_exam_items(context: Context, items: ItemColumns) -> tuple[MemoryTable, Rows, MemoryTable]:
    """The learner's table with a row for each of these items, those rows, and them alone."""
    held = context.learner.table.items.id
    rows = held.searchsorted(items.id)
    is_new = np.append(held, 0)[rows] != items.id
    rows[is_new] = len(held) + np.arange(np.count_nonzero(is_new))
    table = context.with_items(items.take(np.flatnonzero(is_new)))
    return table, rows, table.take(rows)


def _summary(items: ItemColumns, at_us: int, users: list[Prospect], weakest: int) -> Readiness:
    recall = np.sum([each.recall for each in users], axis=0) / len(users)
    seen = np.sum([each.seen for each in users], axis=0) / len(users)
    rows = recall.argsort(kind="stable")[:weakest]
    columns = items.name[rows], items.label[rows], recall[rows], seen[rows] > 0
    planned = [each.with_plan for each in users if each.with_plan]
    is_planned = len(planned) == len(users)
    return Readiness(
        at_us,
        len(recall),
        float((1 - seen).sum()),
        _estimate([each.without_study for each in users]),
        _estimate(planned) if is_planned else None,
        sum(each.plan_minutes for each in users) / len(users) if is_planned else None,
        list(map(WeakItem, *(column.tolist() for column in columns))),
        [
            UserScore(name, _estimate([idle]), _estimate([plan]) if plan else None, int(met.sum()))
            for name, _, met, idle, plan, _ in users
        ],
    )


def _estimate(scores: Sequence[ExamScore]) -> Estimate:
    return Estimate(*mean_of(scores).estimate())
