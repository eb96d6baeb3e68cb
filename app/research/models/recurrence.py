"""Models in which each memory has a small state that only its own events change."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import ClassVar, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import minimize

from app.model.kernels.compiled import Floats
from app.model.log import AGAIN, GOOD, MICROSECONDS_PER_DAY, PASS_MARK, Kind, Log
from app.research.models.interface import previous_rows

Grades = NDArray[np.int8]

# Enough to fix a dozen weights.
_FITTED_MEMORIES, _FITTED_EVENTS_OF_EACH = 6000, 40
_EDGE = 1e-4


def grades_of(result: NDArray[np.floating], grade: Grades) -> Grades:
    """A grade for every event. The result decides right or wrong, and study counts as good."""
    passed = np.where(grade > AGAIN, grade, GOOD)
    return np.where(result < PASS_MARK, AGAIN, passed).astype(np.int8)


class Wave(NamedTuple):
    """The nth event of every memory that has one. Longer histories come first."""

    rows: NDArray[np.intp]  # of the log
    days: Floats  # since the memory's previous event
    grade: Grades


def waves_of(log: Log, most_memories: int | None = None) -> list[Wave]:
    """With `most_memories`, of an even sample of them. A reset begins another memory."""
    events, memory = log.events, log.memories.of_event
    step = -(-len(log.memories.item) // most_memories) if most_memories else 1
    rows = np.flatnonzero((events.kind <= Kind.STUDY) & (memory % max(step, 1) == 0))
    rows = rows[np.argsort(memory[rows], kind="stable")]
    starts = np.flatnonzero(previous_rows(log)[rows] < 0)
    lengths = np.diff(starts, append=len(rows))
    starts = starts[np.argsort(-lengths, kind="stable")]
    days = np.diff(events.time_us[rows], prepend=0) / MICROSECONDS_PER_DAY
    grades = grades_of(events.result[rows], events.grade[rows])
    places = (starts[: (lengths > n).sum()] + n for n in range(lengths.max(initial=0)))
    return [Wave(rows[at], days[at], grades[at]) for at in places]


def first_sight_recall(log: Log) -> float:
    """The share of tests passed on first sight, pulled a little toward a half."""
    results = log.events.result[previous_rows(log) < 0]
    return float((np.nansum(results) + 0.5) / (np.count_nonzero(~np.isnan(results)) + 1))


@dataclass(frozen=True)
class Recurrence(ABC):
    """A state has one row for each of its numbers and one column for each memory."""

    RANGES: ClassVar[dict[str, tuple[float, float, float]]]  # lowest, starting value, highest

    weights: Floats
    first_recall: float

    @abstractmethod
    def begin(self, grade: Grades) -> Floats:
        """The state after a first event."""

    @abstractmethod
    def update(self, state: Floats, days: Floats, grade: Grades) -> Floats: ...

    @abstractmethod
    def recall(self, state: Floats, days: Floats) -> Floats: ...

    @staticmethod
    def loss(recall: Floats, result: Floats) -> float:
        recall = recall.clip(_EDGE, 1 - _EDGE)
        return float(-np.mean(result * np.log(recall) + (1 - result) * np.log(1 - recall)))

    @classmethod
    def fit(cls, log: Log) -> Self:
        waves = waves_of(log, _FITTED_MEMORIES)[:_FITTED_EVENTS_OF_EACH]
        low, weights, high = np.array(list(cls.RANGES.values()), float).T
        first_recall = first_sight_recall(log)
        results = np.concatenate([[], *(log.events.result[wave.rows] for wave in waves[1:])])
        tested = ~np.isnan(results)

        def loss_at(weights: Floats) -> float:
            recall = np.concatenate(cls(weights, first_recall).walk(waves)[1:])
            return cls.loss(recall[tested], results[tested])

        if tested.any():
            bounds, options = list(zip(low, high, strict=True)), {"maxiter": 60, "ftol": 1e-7}
            weights = minimize(loss_at, weights, bounds=bounds, options=options).x
        return cls(weights, first_recall)

    def predict(self, log: Log) -> Floats:
        """Each review's recall from its memory's earlier events; NaN on other rows."""
        waves, recall = waves_of(log), np.full(len(log), np.nan)
        for wave, predicted in zip(waves, self.walk(waves), strict=True):
            recall[wave.rows] = predicted
        return np.where(log.events.kind == Kind.REVIEW, recall, np.nan)

    def walk(self, waves: list[Wave]) -> list[Floats]:
        if not waves:
            return []
        state = self.begin(waves[0].grade)
        predicted = [np.full(len(waves[0].rows), self.first_recall)]
        for rows, days, grade in waves[1:]:
            predicted.append(self.recall(state[:, : len(rows)], days))
            state = self.update(state[:, : len(rows)], days, grade)
        return predicted
