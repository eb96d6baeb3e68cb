"""Logs drawn from known student models."""

import numpy as np
from scipy.special import expit

from app.model.log import MICROSECONDS_PER_DAY, Catalog, Events, Kind, Log

MINUTE = 1 / 1440


def log_of(item, result, tags=None, days=None, **more):
    """Arrays are learners by events. A NaN result is a study. `tags` lists each item's."""
    learner, number = np.indices(np.shape(result))
    days = number * MINUTE if days is None else days
    given = {
        "learner": learner,
        "item": item,
        "time_us": np.rint(days * MICROSECONDS_PER_DAY),
        "kind": np.where(np.isnan(np.asarray(result, float)), Kind.STUDY, Kind.REVIEW),
        "result": result,
        "duration_ms": np.nan,
        "feedback": True,
    } | more
    columns = (
        np.broadcast_to(given.get(name, 0), learner.shape).ravel() for name in Events._fields
    )
    tags = [()] * (np.max(item) + 1) if tags is None else tags
    catalog = Catalog(np.arange(len(tags)) + 100, tags)
    return Log(Events._make(columns), catalog, ["question"], len(learner))


def one_tag_each(item_count, tag_count):
    return [(f"t{item % tag_count}",) for item in range(item_count)]


def answers(random, log_odds):
    return (random.random(np.shape(log_odds)) < expit(log_odds)).astype(float)


def earlier_alike(keys):
    """For each event, how many of its learner's earlier ones have the same key."""
    same = keys[:, :, None] == keys[:, None, :]
    return np.tril(same, -1).sum(axis=2)


def shuffled_items(random, learners, item_count, events):
    return random.random((learners, item_count)).argsort(axis=1)[:, :events]


def additive_class(random, gain, learners=300, events=60, item_count=60, tag_count=3):
    """Each event's item and log-odds: ability, less difficulty, plus a gain for each encounter."""
    item = shuffled_items(random, learners, item_count, events)
    log_odds = random.normal(0, 1, (learners, 1)) - random.normal(0, 0.5, item_count)[item]
    return item, log_odds + gain * earlier_alike(item % tag_count)
