"""Bayesian knowledge tracing (Corbett and Anderson, 1994) of each item, with forgetting in time."""

from typing import ClassVar

import numpy as np

from app.model.kernels.compiled import Floats
from app.model.log import AGAIN
from app.research.models.recurrence import Grades, Recurrence


class ForgettingBkt(Recurrence):
    """The state is the chance that the item was known just after its last event."""

    # Guesses and slips are bounded, or "known" could come to mean "answers wrongly".
    RANGES: ClassVar = {
        "prior": (0.01, 0.5, 0.99),
        "learn": (0.01, 0.4, 0.99),
        "guess": (0.01, 0.2, 0.4),
        "slip": (0.01, 0.1, 0.3),
        "log_lifetime_days": (-2, 4, 10),
    }

    def begin(self, grade: Grades) -> Floats:
        return self.update(np.full((1, len(grade)), self.weights[0]), np.zeros(len(grade)), grade)

    def update(self, state: Floats, days: Floats, grade: Grades) -> Floats:
        _, learn, _, slip, _ = self.weights
        known, recall = self._known(state, days), self.recall(state, days)
        known *= np.where(grade == AGAIN, slip / (1 - recall), (1 - slip) / recall)
        return np.array([known + (1 - known) * learn])

    def recall(self, state: Floats, days: Floats) -> Floats:
        _, _, guess, slip, _ = self.weights
        return np.asarray(guess + (1 - slip - guess) * self._known(state, days))

    def _known(self, state: Floats, days: Floats) -> Floats:
        return np.asarray(state[0] * np.exp(-days / np.exp(self.weights[-1])))
