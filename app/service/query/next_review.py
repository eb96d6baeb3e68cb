"""When to review one item."""

from dataclasses import dataclass
from typing import Annotated

import numpy as np
from pydantic import Field

from app.schedule.intervals.due import REASONS, Due, dues_of, set_due_times
from app.schedule.memories.memory_table import MemoryTable
from app.schedule.policies.policy import Overrides, merged
from app.service.query.tag_recall import tag_memories
from app.service.schemas import DaysOff, ItemOrTag, PolicySettings, TimeOut, about
from app.service.state.context import Context
from app.service.state.requests import Asked, memories_named


class NextReviewQuery(PolicySettings, ItemOrTag):
    """For a tag that is no skill, the answer is for the first of its items to fall due."""

    days_off: DaysOff = Field([], description="Repeat it for each weekday, date or range.")


@dataclass
class NextReview:
    due_at: Annotated[
        TimeOut | None, about("Null if it is new, suspended or a question on a skill.")
    ]
    expected_recall: float | None
    reason: Annotated[str, about(f"The last rule that moved it: {', '.join(REASONS)}.")]
    quiz_type: str
    model_version: int


def next_reviews(asked: Asked[NextReviewQuery]) -> list[NextReview]:
    """Under the user's policy, unless a question has settings of its own."""
    table = memories_named([(context, [query.item or ""]) for context, query in asked])
    dues, aims = dues_of(table.stats), table.quiz_types()
    for row, (_, query) in enumerate(asked):
        if what_if := merged({}, query.given()):
            one = _under(table.take(np.array([row])), what_if)
            [dues[row]], [aims[row]] = dues_of(one.stats), one.quiz_types()
    version = asked[0][0].learner.configuration.version
    return [NextReview(*due, aim, version) for due, aim in zip(dues, aims, strict=True)]


def next_tag_review(context: Context, query: NextReviewQuery) -> NextReview:
    table = _under(tag_memories(context, query.tag or ""), merged({}, query.given()))
    first = table.take(table.stats["due_us"].argsort()[:1])
    [due] = dues_of(first.stats) or [Due(None, None, "new")]
    [aim] = first.quiz_types() or [context.learner.policy(query.tag).quiz_type]
    return NextReview(*due, aim, context.learner.configuration.version)


def _under(table: MemoryTable, what_if: Overrides) -> MemoryTable:
    """It changes the table."""
    if what_if:
        what_if = {**what_if, "days": table.learners[table.owner[0] if len(table) else 0].days}
        policies = [policy.overridden(what_if) for policy in table.rules.policies]
        table.known_rules = table.rules._replace(policies=policies)
        set_due_times(table.model, table.rules, table.states, table.stats)
    return table
