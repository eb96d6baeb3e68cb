"""When to review one item."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Annotated

import numpy as np

from app.events.fields import Name
from app.schedule.intervals.due import REASONS, dues_of, set_due_times
from app.schedule.policies.policy import merged
from app.service.core import Service
from app.service.schemas import (
    PolicySettings,
    TimeOut,
    about,
)
from app.service.snapshot import read_snapshots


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


def next_reviews(
    service: Service, asked: Sequence[NextReviewQuery], quick: bool = False
) -> list[NextReview]:
    """The stored due time, unless a question has policy settings of its own."""
    with service.database.read() as connection:
        snapshots = read_snapshots(service, connection, [(q.user, [q.item]) for q in asked])
    found = {}
    for (edition, _, table), positions in snapshots:
        dues, aims = dues_of(table.stats), table.quiz_types()
        for row, position in enumerate(positions):
            if what_if := merged({}, asked[position].given()):
                one = table.take(np.array([row]))
                policies = [policy.overridden(what_if) for policy in one.rules.policies]
                one.known_rules = one.rules._replace(policies=policies)
                set_due_times(one.model, one.rules, one.states, one.stats)
                [dues[row]], [aims[row]] = dues_of(one.stats), one.quiz_types()
            found[position] = NextReview(*dues[row], aims[row], edition.version)
    return [found[position] for position in range(len(asked))]
