"""One learner and some of their memories at one moment, and what can be read from them."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
from numpy.typing import NDArray

from app.model.curve import days_until, present_curves
from app.model.log import Catalog
from app.model.parameters import Model
from app.schedule.standing import Standings
from app.service.core import Edition
from app.service.derive import unpack
from app.store.memories import Subject
from app.store.users import User

STRENGTH_RECALL = 0.9
HALF = 0.5


def catalog_of(subjects: Sequence[Subject]) -> Catalog:
    # Items that do not exist get ids that no model knows, and that differ from each other.
    ids = [s.item_id if s.item_id >= 0 else -1 - row for row, s in enumerate(subjects)]
    return Catalog(np.array(ids, np.int64), [subject.first_tags for subject in subjects])


@dataclass(frozen=True)
class Standpoint:
    edition: Edition
    user: User
    subjects: Sequence[Subject]
    states: NDArray[np.float64]
    standings: Standings

    @classmethod
    def stored(cls, edition: Edition, user: User, subjects: Sequence[Subject]) -> Self:
        return cls(edition, user, subjects, *unpack([subject.memory for subject in subjects]))

    @property
    def model(self) -> Model:
        return self.edition.model

    @cached_property
    def quiz_type(self) -> str:
        """What due times and strength aim at."""
        return self.edition.policy_of(self.user).quiz_type

    @cached_property
    def curves(self) -> NDArray[np.float64]:
        return present_curves(self.model, self.user.learner, catalog_of(self.subjects), self.states)

    def days_until(self, recall: float) -> list[float]:
        return capped_days(self.model, self.curves, recall, self.quiz_type)


LONGEST_DAYS = 36_500.0


def capped_days(
    model: Model, curves: NDArray[np.float64], recall: float, quiz_type: str
) -> list[float]:
    """JSON has no infinity, so "never" is told as a hundred years."""
    days: list[float] = np.minimum(
        days_until(model, curves, recall, quiz_type), LONGEST_DAYS
    ).tolist()
    return days
