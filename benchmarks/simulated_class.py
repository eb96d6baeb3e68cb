"""A class whose truth is known. Its rule of recall is deliberately not the model's."""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from app.model.log import MICROSECONDS_PER_DAY, Catalog, Events, Kind, Log

Floats = NDArray[np.float64]
ANSWERS_PER_DAY = 20


class SimulatedClass(NamedTuple):
    log: Log
    recall: Floats  # by event
    ability: Floats  # by learner
    retention: Floats
    mastery: Floats  # of a fresh question, by learner and tag
    difficulty: Floats  # by item
    tags: list[str]


def _sigmoid(log_odds: ArrayLike) -> Floats:
    return 1 / (1 + np.exp(-np.asarray(log_odds)))


def _memory(passes: ArrayLike, last_result: ArrayLike, days: ArrayLike) -> Floats:
    stability = 2.0 ** np.asarray(passes)
    return 0.8 + 0.5 * np.log1p(passes) + 0.5 * last_result - 0.4 * np.log1p(days / stability)


def simulate(
    learners: int, answers_each: int, items: int = 120, tag_count: int = 12, seed: int = 0
) -> SimulatedClass:
    random = np.random.default_rng(seed)
    tag_of = np.arange(items) % tag_count
    level = random.normal(0, 0.7, learners)
    skill = random.normal(0, 0.5, (learners, tag_count))
    easiness = random.normal(0, 0.7, items) + random.normal(0, 0.4, tag_count)[tag_of]
    level, easiness = level - level.mean(), easiness - easiness.mean()

    shape, everyone = (learners, answers_each), np.arange(learners)
    turn = np.arange(answers_each)
    days = turn // ANSWERS_PER_DAY + turn % ANSWERS_PER_DAY / 1440
    item, recall, result = random.integers(items, size=shape), np.empty(shape), np.empty(shape)
    passes, last_result = np.zeros((2, learners, items))
    last_day = np.full((learners, items), np.nan)
    for n, (day, asked) in enumerate(zip(days, item.T, strict=True)):
        at = everyone, asked
        memory = np.nan_to_num(_memory(passes[at], last_result[at], day - last_day[at]))
        recall[:, n] = _sigmoid(level + skill[everyone, tag_of[asked]] + easiness[asked] + memory)
        result[:, n] = random.random(learners) < recall[:, n]
        passes[at] += result[:, n]
        last_result[at], last_day[at] = result[:, n], day

    count, tags = item.size, [f"tag {n}" for n in range(tag_count)]
    events = Events(
        learner=np.repeat(everyone, answers_each),
        item=item.ravel(),
        time_us=np.tile(days * MICROSECONDS_PER_DAY, learners),
        kind=np.full(count, Kind.REVIEW),
        quiz=np.zeros(count),
        result=result.ravel(),
        grade=np.zeros(count),
        duration_ms=np.full(count, np.nan),
        choices=np.zeros(count),
        feedback=np.ones(count),
    )
    catalog = Catalog(np.arange(items), [(tags[tag],) for tag in tag_of])
    fresh = level[:, None] + skill
    return SimulatedClass(
        Log(events, catalog, ["recall"], learners),
        recall.ravel(),
        _sigmoid(fresh).mean(axis=1),
        _sigmoid(fresh + _memory(passes=1, last_result=1.0, days=7.0)).mean(axis=1),
        _sigmoid(fresh),
        1 - _sigmoid(easiness),
        tags,
    )
