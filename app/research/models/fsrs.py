"""FSRS-6 (Jarrett Ye and the Open Spaced Repetition project), over arrays.

The `fsrs` package takes one card at a time, which is too slow for millions of reviews, so its
formulas are restated here and a test holds the two together. The weights keep their published
numbers. Fitting is by `fsrs-rs-python`, the optimiser that Anki ships.
"""

from importlib.util import find_spec
from typing import Self

import numpy as np

from app.model.kernels.compiled import Floats
from app.model.log import AGAIN, EASY, GOOD, HARD, Log
from app.research.models.recurrence import Grades, Recurrence, first_sight_recall, waves_of

HOW_TO_INSTALL = "FSRS is not installed; to include it, run: pip install 'recall[fsrs]'"
_SAME_DAY = 0.5
_LOWEST_STABILITY_DAYS = 0.001
_FITTED_MEMORIES, _FITTED_EVENTS_OF_EACH = 6000, 64


def is_installed() -> bool:
    return all(find_spec(package) for package in ("fsrs", "fsrs_rs_python"))


class Fsrs(Recurrence):
    """The state is stability in days, and difficulty. Weights may have a column for each memory."""

    @classmethod
    def fit(cls, log: Log) -> Self:
        from fsrs import Scheduler
        from fsrs_rs_python import FSRS, FSRSItem, FSRSReview

        histories: dict[int, list[FSRSReview]] = {}
        items, times_us = [], []
        for n, wave in enumerate(waves_of(log, _FITTED_MEMORIES)[:_FITTED_EVENTS_OF_EACH]):
            gaps = (np.rint(wave.days) * (n > 0)).astype(int).tolist()
            for memory, (gap, grade) in enumerate(zip(gaps, wave.grade.tolist(), strict=True)):
                histories.setdefault(memory, []).append(FSRSReview(grade, gap))
                if gap:
                    items.append(FSRSItem(histories[memory]))
                    times_us.append(log.events.time_us[wave.rows[memory]])
        weights = list(Scheduler().parameters)
        if items:  # in time order, since the optimiser weighs later reviews more
            weights = FSRS(weights).compute_parameters([items[n] for n in np.argsort(times_us)])
        return cls(np.array(weights), first_sight_recall(log))

    def begin(self, grade: Grades) -> Floats:
        stability = np.choose(grade - 1, list(self.weights[:4]))
        return np.array([stability, self._first_difficulty(grade).clip(1, 10)])

    def update(self, state: Floats, days: Floats, grade: Grades) -> Floats:
        w, (stability, difficulty) = self.weights, state
        surprise = 1 - self.recall(state, days)

        growth = np.exp(w[8]) * (11 - difficulty) * stability ** -w[9] * np.expm1(surprise * w[10])
        growth *= np.where(grade == HARD, w[15], 1) * np.where(grade == EASY, w[16], 1)
        relearnt = w[11] * difficulty ** -w[12] * ((stability + 1) ** w[13] - 1)
        relearnt = np.minimum(
            relearnt * np.exp(surprise * w[14]), stability / np.exp(w[17] * w[18])
        )
        spaced = np.where(grade == AGAIN, relearnt, stability * (1 + growth))
        factor = np.exp(w[17] * (grade - GOOD + w[18])) * stability ** -w[19]
        massed = stability * np.where(grade == AGAIN, factor, np.maximum(factor, 1))
        stability = np.maximum(np.where(days < _SAME_DAY, massed, spaced), _LOWEST_STABILITY_DAYS)

        moved = difficulty - w[6] * (grade - GOOD) * (10 - difficulty) / 9
        difficulty = w[7] * self._first_difficulty(EASY) + (1 - w[7]) * moved
        return np.array([stability, difficulty.clip(1, 10)])

    def recall(self, state: Floats, days: Floats) -> Floats:
        return np.asarray((1 + self._stretch(0.9) * days / state[0]) ** -self.weights[20])

    def days_until(self, state: Floats, recall: Floats) -> Floats:
        return np.asarray(state[0] * self._stretch(recall) / self._stretch(0.9))

    def _stretch(self, recall: Floats | float) -> Floats:
        return np.asarray(recall ** (-1 / self.weights[20]) - 1)

    def _first_difficulty(self, grade: Grades | int) -> Floats:
        return np.asarray(self.weights[4] - np.exp(self.weights[5] * (grade - 1)) + 1)
