"""What a user's latest answers tell: how long they take, and how much of today is spent."""

from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray
from sqlalchemy import Connection

from app.model.kernels.compiled import Floats
from app.model.log import PASS_MARK
from app.schedule.policy import LONGEST_ANSWER_SECONDS, Costs
from app.store import planning
from app.store.users import User

RECENT_EVENTS = 2000


class Habits(NamedTuple):
    item_ids: NDArray[np.int64]
    time_us: NDArray[np.int64]
    passed: NDArray[np.bool_]  # false for study, which takes as long as a miss
    seconds: Floats  # NaN if not given
    quiz_types: frozenset[str]  # of tests

    @classmethod
    def read(cls, connection: Connection, user: User, at_us: int, whole_history: bool) -> Self:
        after = 0 if whole_history else user.event_count - RECENT_EVENTS
        ids, times, results, durations, types = planning.answer_columns(
            connection, user.name, after
        )
        time_us = np.array(times, np.int64)
        by_then = time_us <= at_us
        return cls(
            np.array(ids, np.int64)[by_then],
            time_us[by_then],
            np.array(results, float)[by_then] >= PASS_MARK,
            np.minimum(np.array(durations, float)[by_then] / 1000, LONGEST_ANSWER_SECONDS),
            frozenset(t for t, result in zip(types, results, strict=True) if result is not None),
        )

    def costs(self, assumed: Costs) -> Costs:
        return assumed.given(self.seconds, self.passed)

    def seconds_since(self, start_us: int, costs: Costs) -> tuple[NDArray[np.int64], Floats]:
        """Each later answer's item, and the time it took."""
        usual = np.where(self.passed, costs.pass_seconds, costs.miss_seconds)
        later = self.time_us >= start_us
        return self.item_ids[later], np.where(np.isnan(self.seconds), usual, self.seconds)[later]
