"""One learner's prospect in a test, with and without more study."""

from typing import NamedTuple

import numpy as np

from app.errors import FieldRefusedError
from app.model.kernels.compiled import Floats
from app.model.log import MICROSECONDS_PER_DAY
from app.schedule.memories.memory_table import ItemColumns, MemoryTable
from app.schedule.plans.exam_score import ExamScore, expected_score, learner_doubt
from app.schedule.plans.plan import Exam, follow_plan
from app.schedule.policies.rules import Mask, Rows
from app.schedule.queue.queue import Selection
from app.service.planning.courses import still_studied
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

    table, rows = _with_exam_items(context, items)
    asked, learner = table.take(rows), context.learner
    recall = recall_of(asked)
    doubt = learner_doubt(asked, recall, at_us)
    prospect = Prospect(
        learner.user.name, recall, asked.stats["seen"], expected_score(recall, doubt)
    )
    if not is_planned or not days:
        return prospect._replace(with_plan=prospect.without_study if is_planned else None)

    wanted = np.zeros(len(table), bool)
    wanted[rows] = still_studied(asked.items, context.learner.profile)
    selection = Selection(wanted, table.items.having(context.enrolled_tags))
    budgets, exam = context.budgets(table, days), Exam(at_us, recall_of)
    repeats = min(_ITEMS_TO_EVEN_OUT // len(rows), _WORK_ON_REPEATS // days, _MOST_REPEATS)
    repeats = repeats if user_count * days * repeats <= MOST_PLAN_WORK else 1
    plans = [follow_plan(table, selection, budgets, exam, n) for n in range(max(repeats, 1))]
    # A miss only shows what was already forgotten, so no review counts as a loss.
    planned = np.mean([np.maximum(plan.recall[rows], recall) for plan in plans], axis=0)
    minutes = float(np.mean([plan.workload.seconds.sum() for plan in plans])) / 60
    return prospect._replace(with_plan=expected_score(planned, doubt), plan_minutes=minutes)


def _with_exam_items(context: Context, items: ItemColumns) -> tuple[MemoryTable, Rows]:
    """The learner's table with a row for each of these items, and those rows."""
    held = context.learner.table.items.id
    rows = held.searchsorted(items.id)
    is_new = np.append(held, 0)[rows] != items.id
    rows[is_new] = len(held) + np.arange(np.count_nonzero(is_new))
    table = context.with_items(items.take(np.flatnonzero(is_new)))
    return table, rows
