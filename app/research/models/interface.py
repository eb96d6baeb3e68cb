"""What every student model offers once it is fitted."""

from typing import Protocol

import numpy as np
from numpy.typing import NDArray

from app.evaluation.prequential import Forecast
from app.model.kernels.compiled import Floats
from app.model.log import Kind, Log


class Fitted(Protocol):
    """Knows items by id and tags by name. It learns about learners from the log it is given."""

    def predict(self, log: Log) -> Forecast: ...


def previous_rows(log: Log) -> NDArray[np.int64]:
    """Each row's previous review or study of the same memory, or -1 if none since a reset."""
    kind, memory = log.events.kind, log.memories.of_event
    rows = np.flatnonzero(kind <= Kind.RESET)
    rows = rows[np.argsort(memory[rows], kind="stable")]
    follows = (memory[rows[1:]] == memory[rows[:-1]]) & (kind[rows[:-1]] != Kind.RESET)
    previous = np.full(len(log), -1)
    previous[rows[1:][follows]] = rows[:-1][follows]
    return previous


def timeless_forecast(log: Log, before: Floats, after: Floats) -> Forecast:
    """For a model with no clock, from the chance on each row's item just before and after it."""
    is_review, previous = log.events.kind == Kind.REVIEW, previous_rows(log)
    ahead = np.where(is_review & (previous >= 0), after[previous], np.nan)
    return Forecast(np.where(is_review, before, np.nan), ahead)


def positions(known: NDArray[np.int64], ids: NDArray[np.int64]) -> NDArray[np.int64]:
    """Where each id stands among the known ones; a new id gets the place after the last."""
    place = {item: n for n, item in enumerate(known.tolist())}
    return np.array([place.get(item, len(known)) for item in ids.tolist()], np.int64)
