"""Half-life regression (Settles and Meeder, 2016), without its per-item weights."""

from typing import ClassVar

import numpy as np

from app.model.kernels.compiled import Floats
from app.model.log import AGAIN
from app.research.models.recurrence import Grades, Recurrence

_SHORTEST_DAYS, _LONGEST_DAYS = 15 / (24 * 60), 274.0  # their limits on the half-life


class HalfLifeRegression(Recurrence):
    """The state counts passes and misses."""

    RANGES: ClassVar = {"bias": (-10, 3, 10), "passes": (0, 1, 6), "misses": (-6, -0.5, 0)}

    def begin(self, grade: Grades) -> Floats:
        return np.array([grade != AGAIN, grade == AGAIN], float)

    def update(self, state: Floats, days: Floats, grade: Grades) -> Floats:
        return state + self.begin(grade)

    def recall(self, state: Floats, days: Floats) -> Floats:
        doublings = self.weights[0] + self.weights[1:] @ np.sqrt(1 + state)
        half_life_days = np.exp2(doublings.clip(np.log2(_SHORTEST_DAYS), np.log2(_LONGEST_DAYS)))
        return np.asarray(np.exp2(-days / half_life_days))

    @staticmethod
    def loss(recall: Floats, result: Floats) -> float:
        """Squared, as published: the curve starts at 1, so a quick miss has no finite log loss."""
        return float(np.mean((recall - result) ** 2))
