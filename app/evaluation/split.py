"""Holding events out."""

import numpy as np
from numpy.typing import NDArray

from app.model.log import Log

HELD_OUT_SHARE = 0.2
MANY_LEARNERS = 30  # enough to hold some out whole


def latest_part(log: Log) -> NDArray[np.bool_]:
    """The last fifth of each learner's events, rounded down."""
    counts = np.bincount(log.events.learner, minlength=log.learner_count)
    held = (counts * HELD_OUT_SHARE).astype(np.int64)
    runs = np.column_stack([counts - held, held]).ravel()
    return np.repeat(np.tile([False, True], len(counts)), runs)


def history_shares(log: Log) -> NDArray[np.float64]:
    """For each event, the share of its learner's events that came before it."""
    learner = log.events.learner
    number = np.arange(len(log)) - np.searchsorted(learner, learner)
    return np.asarray(number / np.bincount(learner)[learner])


def learner_ranks(log: Log) -> NDArray[np.float64]:
    """For each event, its learner's place from 0 to 1 in a fixed order that has no meaning."""
    present, learner = np.unique(log.events.learner, return_inverse=True)
    return (np.random.default_rng(0).permutation(len(present)) / len(present))[learner]


def has_many_learners(log: Log) -> bool:
    return len(np.unique(log.events.learner)) >= MANY_LEARNERS


def validation_part(log: Log, learner_share: float = HELD_OUT_SHARE) -> NDArray[np.bool_]:
    """Events to tune on: whole learners if there are many, or else each one's latest."""
    return learner_ranks(log) < learner_share if has_many_learners(log) else latest_part(log)
