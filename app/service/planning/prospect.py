"""One learner's prospect in a test, with and without more study."""

from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np

from app.errors import FieldRefusedError
from app.model.kernels.compiled import Floats
from app.model.log import MICROSECONDS_PER_DAY
from app.schedule.course.syllabus import Syllabus
from app.schedule.memories.memory_table import ItemColumns, MemoryTable
from app.schedule.memories.skill_stats import SKILL_STATS
from app.schedule.plans.exam_score import ExamScore, expected_score, learner_doubt
from app.schedule.plans.forecast import Workload
from app.schedule.plans.plan import Exam, Plan
from app.schedule.policies.rules import Mask
from app.service.planning.exam import ReadinessQuery
from app.service.state.context import Context

# A day of one learner's plan is one unit of work, and one more for this many items.
_ITEMS_PER_UNIT = 2000
MOST_PLAN_WORK = 5000
# Luck evens out over many items. With few, the plan is played several times.
_ITEMS_TO_EVEN_OUT, _WORK_ON_REPEATS, _MOST_REPEATS = 200, 120, 4


class Prospect(NamedTuple):
    user: str
    recall: Floats
    seen: Mask
    without_study: ExamScore
    with_plan: ExamScore | None = None
    plan_minutes: float = 0.0


def prospect_of(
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

    learner, table = context.learner, context.learner.table
    asked = table.of_items(items)
    seen = asked.stats["seen"]
    if table.policies.skills:
        begun = np.frombuffer(table.learners[0].skill_stats, SKILL_STATS)
        seen = seen | np.isin(items.id, begun["id"][begun["answers"] > 0])
    recall = recall_of(asked)
    doubt, on_skills = learner_doubt(asked, recall, at_us), items.having(table.policies.skills)
    score_of = partial(expected_score, log_odds=doubt, is_skill=on_skills & (items.id < 0))
    prospect = Prospect(learner.user.name, recall, seen, score_of(recall))
    if not is_planned or not days:
        return prospect._replace(with_plan=prospect.without_study if is_planned else None)

    syllabus, bounds_us = _for_exam(context, items), context.clock.bounds_us(context.at_us, days)
    repeats = min(_ITEMS_TO_EVEN_OUT // len(recall), _WORK_ON_REPEATS // days, _MOST_REPEATS)
    repeats = repeats if user_count * days * repeats <= MOST_PLAN_WORK else 1
    planned, seconds = [], []
    for seed in range(max(repeats, 1)):
        plan = Plan(table, syllabus, learner.pace, Exam(at_us, recall_of), seed)
        seconds.append(Workload.planned(plan.follow(context.at_us, bounds_us).days).seconds.sum())
        after = np.array([plan.recall.get(item_id, 0) for item_id in items.id.tolist()], float)
        if on_skills.any():
            after[on_skills] = recall_of(replace(asked, learners=plan.table.learners))[on_skills]
        planned.append(np.maximum(after, recall))  # a miss only shows what was already forgotten
    score = score_of(np.mean(planned, axis=0))
    return prospect._replace(with_plan=score, plan_minutes=float(np.mean(seconds)) / 60)


def _for_exam(context: Context, exam: ItemColumns) -> Syllabus:
    """A plan is for the exam's items and their skills, and for what those require."""
    syllabus, policies = context.syllabus(), context.learner.table.policies
    tags = set[str]().union(*set(exam.tags))
    required = policies.with_required(
        other for tag in tags for other in policies.requires.get(tag, ())
    )
    also = required | (tags & policies.skills)

    def wants(items: ItemColumns) -> Mask:
        is_asked = np.isin(items.id, exam.id)
        return syllabus.wants(items) & (is_asked | items.having(also) if also else is_asked)

    return syllabus.narrowed(wants)
