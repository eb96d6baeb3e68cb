"""One learner and some of their memories at one moment, and what can be read from them."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
from numpy.typing import NDArray

from app.events.times import now_us
from app.model.log import Catalog
from app.model.model import Model
from app.model.predict import days_until, present_curves, scheduled_curves
from app.schedule.due import due_times
from app.schedule.policy import Rules
from app.schedule.review_stats import ReviewStats
from app.service.edition import Edition
from app.service.ingest.state import unpack
from app.store.memories import UserItem
from app.store.users import User

STRENGTH_RECALL = 0.9
HALF = 0.5


def present_us(user: User) -> int:
    """Now, or the user's last event if their clock runs ahead."""
    return now_us() if user.last_event_us is None else max(now_us(), user.last_event_us)


def catalog_of(subjects: Sequence[UserItem]) -> Catalog:
    # Items that do not exist get ids that no model knows, and that differ from each other.
    ids = [s.item_id if s.item_id >= 0 else -1 - row for row, s in enumerate(subjects)]
    return Catalog(np.array(ids, np.int64), [subject.first_tags for subject in subjects])


@dataclass(frozen=True)
class Snapshot:
    edition: Edition
    user: User
    subjects: Sequence[UserItem]
    states: NDArray[np.float64]
    standings: ReviewStats

    @classmethod
    def stored(cls, edition: Edition, user: User, subjects: Sequence[UserItem]) -> Self:
        return cls(edition, user, subjects, *unpack([subject.memory for subject in subjects]))

    @property
    def model(self) -> Model:
        return self.edition.model

    @cached_property
    def rules(self) -> Rules:
        return self.edition.rules_for([(self.user, subject.tags) for subject in self.subjects])

    @cached_property
    def quiz_types(self) -> list[str]:
        """What each subject's due time and strength aim at."""
        if not self.edition.tags_with_policy:
            return [self.edition.policy_of(self.user).quiz_type] * len(self.subjects)
        return self.aimed_at(self.rules)

    def aimed_at(self, rules: Rules) -> list[str]:
        """Where a subject's tags disagree, the quiz type of the one that sets its due time."""
        if len({policy.quiz_type for policy in rules.policies}) == 1:
            return [rules.policies[0].quiz_type] * len(self.subjects)
        winners = due_times(self.model, rules, self.states, self.standings).policy
        return [rules.policies[winner].quiz_type for winner in winners]

    @cached_property
    def curves(self) -> NDArray[np.float64]:
        return present_curves(self.model, self.user.learner, catalog_of(self.subjects), self.states)

    def days_until(self, recall: float) -> list[float]:
        return capped_days(self.model, self.curves, recall, self.quiz_types)


LONGEST_DAYS = 36_500.0


def capped_days(
    model: Model, curves: NDArray[np.float64], recall: float, quiz_types: Sequence[str]
) -> list[float]:
    """JSON has no infinity, so "never" is told as a hundred years."""
    days = {
        name: np.minimum(days_until(model, curves, recall, name), LONGEST_DAYS).tolist()
        for name in set(quiz_types)
    }
    return [days[name][row] for row, name in enumerate(quiz_types)]


def scheduled_strengths(owned: Sequence[tuple[Edition, User, UserItem]]) -> list[float]:
    """Each memory's strength just after its last event, which is what its due time rests on."""
    curves = scheduled_curves(unpack([subject.memory for *_, subject in owned])[0])
    found: dict[int, float] = {}
    for model in {edition.model for edition, *_ in owned}:
        aims = {
            row: Snapshot.stored(edition, user, [subject]).quiz_types[0]
            if edition.tags_with_policy
            else edition.policy_of(user).quiz_type
            for row, (edition, user, subject) in enumerate(owned)
            if edition.model is model
        }
        days = capped_days(model, curves[list(aims)], STRENGTH_RECALL, list(aims.values()))
        found.update(zip(aims, days, strict=True))
    return [found[row] for row in range(len(owned))]
