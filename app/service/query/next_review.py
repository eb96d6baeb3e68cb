"""When to review one item."""

from dataclasses import dataclass
from typing import Annotated

import numpy as np

from app.events.fields import Name
from app.schedule.intervals.due import REASONS, dues_of, set_due_times
from app.schedule.policies.policy import merged
from app.service.schemas import (
    PolicySettings,
    TimeOut,
    about,
)
from app.service.state.requests import Asked, memories_named


class NextReviewQuery(PolicySettings):
    user: Name
    item: Name


@dataclass
class NextReview:
    due_at: Annotated[TimeOut | None, about("Null if the item is new or suspended.")]
    expected_recall: float | None
    reason: Annotated[str, about(f"The last rule that moved it: {', '.join(REASONS)}.")]
    quiz_type: str
    model_version: int


def next_reviews(asked: Asked[NextReviewQuery]) -> list[NextReview]:
    """Under the user's policy, unless a question has settings of its own."""
    table = memories_named([(context, [query.item]) for context, query in asked])
    dues, aims = dues_of(table.stats), table.quiz_types()
    for row, (_, query) in enumerate(asked):
        if what_if := merged({}, query.given()):
            one = table.take(np.array([row]))
            policies = [policy.overridden(what_if) for policy in one.rules.policies]
            one.known_rules = one.rules._replace(policies=policies)
            set_due_times(one.model, one.rules, one.states, one.stats)
            [dues[row]], [aims[row]] = dues_of(one.stats), one.quiz_types()
    version = asked[0][0].learner.configuration.version
    return [NextReview(*due, aim, version) for due, aim in zip(dues, aims, strict=True)]
