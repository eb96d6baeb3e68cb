"""A learner's memories of an item's tags, read together.

On a tag, a learner's first-sight advantage is `(1 - certainty) * their general one + level`. So the
more is known of a tag, the less it follows their answers on others, whichever came first.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from app.model.curve import days_since, strength_left
from app.model.kernels.compiled import Floats, Record, Records, inner
from app.model.records import Term

# In log-odds of pull. An item that has skills rests on them, and hardly on its other tags.
SKILL_PULL = 6.0
_FURTHEST = 30.0  # log-odds; keeps a pull finite


class Reading(NamedTuple):
    """One tag at a moment."""

    idle_days: float
    days: float  # its stability, plus the time that it has already been fading
    left: float  # the share of its strength
    boost: float
    pull: float  # its share among the item's tags, before these are made to add up to 1


@inner
def general_advantage(shared: Record, weights: Floats) -> float:
    return float(weights[Term.FIRST_SIGHT] - shared.weight[Term.FIRST_SIGHT])


@inner
def read_tag(shared: Record, weights: Floats, tag: Record, time_us: float) -> Reading:
    idle_days = days_since(tag, time_us) if tag.answers else 0.0
    stability_days = math.exp(shared.log_tag_days) + tag.span_days
    left, boost = strength_left(idle_days / stability_days), 1 + shared.skill_boost * tag.is_skill
    standing = tag_standing(shared, weights, tag, boost * tag.strength * left)
    pull = math.exp(
        SKILL_PULL * tag.is_skill - shared.weakest_pull * min(max(standing, -_FURTHEST), _FURTHEST)
    )
    return Reading(idle_days, stability_days + idle_days, left, boost, pull)


@inner
def tag_standing(shared: Record, weights: Floats, tag: Record, strength: float) -> float:
    level = tag.level + (1 - tag.certainty) * general_advantage(shared, weights)
    return float(level + weights[Term.TAG_STRENGTH] * strength)


@inner
def read_topic(
    topic: Record, shared: Record, learner: Record, tags: Records, slots: NDArray[np.int32]
) -> None:
    """As of the last answer on any of them. For a tag not yet met, that is the learner's last."""
    topic.time_us = -math.inf if len(slots) else learner.time_us
    for slot in slots:
        last_us = tags[slot].time_us if tags[slot].answers else learner.time_us
        topic.time_us = max(topic.time_us, last_us)

    total = is_skill = level = certainty = practice = strength = fading = 0.0
    idle_days = variance = 0.0
    for slot in slots:
        tag = tags[slot]
        idle, days, left, boost, pull = read_tag(shared, learner.weights, tag, topic.time_us)
        total += pull
        is_skill += pull * tag.is_skill
        level += pull * tag.level
        certainty += pull * tag.certainty
        practice += pull * boost * math.log(1 + tag.practice)
        strength += pull * boost * tag.strength * left
        fading += pull * boost * tag.strength * left / days
        idle_days += pull * idle
        variance += pull**2 * (1 - tag.certainty)

    scale = 1 / total if len(slots) else 0.0
    topic.total_pull, topic.is_skill, topic.idle_days = total, scale * is_skill, scale * idle_days
    topic.level, topic.certainty = scale * level, scale * certainty
    topic.practice, topic.strength = scale * practice, scale * strength
    topic.fading = scale * fading
    topic.variance = scale**2 * variance * shared.tag_variance


@inner
def fading_rate(topic: Record) -> float:
    """By the day: one over the stability of the tags together."""
    return float(topic.fading / topic.strength if topic.strength > 0 else 0.0)
