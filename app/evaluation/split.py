"""Holding events out."""

import numpy as np
from numpy.typing import NDArray

from app.model.log import Log

HELD_OUT_SHARE = 0.2


def latest_part(log: Log) -> NDArray[np.bool_]:
    """The last fifth of each learner's events, rounded down."""
    counts = np.bincount(log.events.learner, minlength=log.learner_count)
    held = (counts * HELD_OUT_SHARE).astype(np.int64)
    runs = np.column_stack([counts - held, held]).ravel()
    return np.repeat(np.tile([False, True], len(counts)), runs)


def learner_parts(log: Log, events: int) -> list[slice]:
    """Runs of whole learners with about this many events each."""
    learner = log.events.learner
    starts = np.unique(np.searchsorted(learner, learner[::events])).tolist()
    return [slice(*bounds) for bounds in zip(starts, [*starts[1:], len(log)], strict=True)]
