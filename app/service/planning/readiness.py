"""The score that a user or a cohort can expect on a date, with and without more study."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Annotated, Any, cast

import numpy as np

from app.errors import FieldRefusedError
from app.schedule.memories.memory_table import ItemColumns
from app.schedule.plans.exam_score import ExamScore, mean_of
from app.service.core import Service
from app.service.planning.exam import ReadinessQuery, exam_of
from app.service.planning.members import members_of
from app.service.planning.prospect import Prospect, prospect_of
from app.service.schemas import Estimate, TimeOut, about
from app.service.state.context import Context
from app.service.user_groups import each_learner

MOST_USERS = 1000
MOST_PREDICTIONS = 2_000_000


@dataclass
class WeakItem:
    item: Annotated[str | None, about("Null for a skill, which stands for a fresh question.")]
    skill: str | None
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


def readiness(context: Context, query: ReadinessQuery) -> Readiness:
    items, at_us = exam_of(context, query)
    prospects = [prospect_of(context, items, at_us, query, 1)]
    found = _summary(context, items, at_us, prospects, query.weakest)
    if context.by_token and query.tag:  # which may be on other users' private items
        found.weakest = [weak for weak in found.weakest if weak.seen]
    return found


def cohort_readiness(service: Service, query: ReadinessQuery) -> Readiness:
    """A cohort sits together, on its first member's date."""
    names = members_of(service, query.cohort or "", MOST_USERS)
    first = Context.now(service, service.learners.one(names[0][0]))
    items, at_us = exam_of(first, query)
    if len(names) * len(items.id) > MOST_PREDICTIONS:
        cause = f"its users times the items must not be over {MOST_PREDICTIONS:,}"
        raise FieldRefusedError("cohort", cause)
    members = (Context.now(service, learner) for learner in each_learner(service, names))
    prospects = [prospect_of(each, items, at_us, query, len(names)) for each in members]
    return _summary(first, items, at_us, prospects, query.weakest)


def _summary(
    context: Context, items: ItemColumns, at_us: int, users: list[Prospect], weakest: int
) -> Readiness:
    recall = np.sum([each.recall for each in users], axis=0) / len(users)
    seen = np.sum([each.seen for each in users], axis=0) / len(users)
    rows = recall.argsort(kind="stable")[:weakest]
    weak = items.take(rows)
    is_skill = (weak.id < 0) & weak.having(context.learner.table.policies.skills)
    names = np.where([~is_skill, is_skill], weak.name, cast(Any, None))
    columns = *names, context.labels(weak), recall[rows], seen[rows] > 0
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
