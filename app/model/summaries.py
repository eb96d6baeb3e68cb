"""Mastery, ability, retention and difficulty. Each is a chance, whatever the fit."""

from collections.abc import Sequence
from functools import lru_cache
from statistics import NormalDist
from typing import Any, NamedTuple

import numpy as np

from app.model.doubt import Doubt, Groups
from app.model.histories import reviews_of
from app.model.items import Items
from app.model.kernels.compiled import Floats
from app.model.live_effects import shift_curves
from app.model.log import MICROSECONDS_PER_DAY, Catalog
from app.model.model import Model
from app.model.predict import draw_curves, explain, present_curves, recall_at
from app.model.records import CURVE, ITEM, MEMORY, Part
from app.model.replay import as_records, new_memories, replay, unpack_learners
from app.model.tags import fresh_questions, tag_curves

MASTERY_RECALL = 0.85
# So that a few lucky answers, or a good name earned on other tags, are not enough.
MASTERY_LOW = 0.65
# Anyone knows a card whose answer they have just been shown, so a lesson must also last.
MUST_LAST_US, _LASTING_RECALL = MICROSECONDS_PER_DAY, 0.8
RETENTION_DAYS = 7
# An allowance, in log-odds, for error in the shared parameters and in the model's own shape.
_MISFIT = 0.1
_NINETY_PERCENT = NormalDist().inv_cdf(0.95)
_MOST_TAGS_IN_A_MIX = 200


class Estimate(NamedTuple):
    """A value with its 90% interval."""

    value: float
    low: float
    high: float


def is_mastered(mastery: Estimate, lasting: float = 1.0) -> Any:
    """Its fields may be arrays. `lasting` is a lesson's mean recall after `MUST_LAST_US`."""
    is_known = (mastery.value >= MASTERY_RECALL) & (mastery.low >= MASTERY_LOW)
    return is_known & (lasting >= _LASTING_RECALL)


def mean_recalls(doubt: Doubt, recall: Floats, groups: Groups) -> list[Estimate]:
    """The chance of answering an item drawn from each group of rows. None may be empty."""
    means = groups.sums(recall) / (sizes := np.diff(groups.start))
    variance = doubt.of_sums(recall * (1 - recall), groups) / (sizes * means * (1 - means)) ** 2
    return _listed(estimates(means, variance))


def skill_mastery(
    model: Model,
    learner: bytes | None,
    tags: Sequence[str],
    skills: frozenset[str],
    at_us: int,
    quiz_type: str | None = None,
) -> list[Estimate]:
    """The chance of answering a fresh question on each tag."""
    curves, times_us = tag_curves(model, learner, tags, skills), np.full(len(tags), at_us)
    recall = recall_at(model, curves, times_us, quiz_type or model.quiz_type)
    doubt = Doubt.of(model, learner, fresh_questions(tags, skills), new_memories(len(tags)), at_us)
    return _listed(estimates(recall, doubt.variance))


def ability(model: Model, learner: bytes | None) -> Estimate:
    """The chance of answering an average item that they have not seen."""
    return _on_their_tags(model, learner, new_memories(1), 0)


def retention(model: Model, learner: bytes | None) -> Estimate:
    """The chance of recalling an average item a week after passing it at first sight."""
    return _on_their_tags(model, learner, _passed_once(model), RETENTION_DAYS)


@lru_cache(maxsize=4)
def _passed_once(model: Model) -> Floats:
    log = reviews_of([0], 0, 0, 1, quiz_type=model.quiz_type)
    memories = replay(Model(model.parameters, model.quizzes), log).memories
    as_records(memories, MEMORY)["learner_answers"] = -1  # so that its curve is drawn afresh
    return memories


def _on_their_tags(model: Model, learner: bytes | None, memory: Floats, days: int) -> Estimate:
    """At their last answer, in their usual form, over the mix of tags that they have answered."""
    learners, tags, _ = unpack_learners(model, [learner])
    answers, now_us = learners["answers"][0], int(np.nan_to_num(learners["time_us"][0], posinf=0))
    untagged = max(answers - tags["answers"].sum(), not answers)
    tags = tags[np.argsort(-tags["answers"], kind="stable")[:_MOST_TAGS_IN_A_MIX]]
    shares = np.append(untagged, tags["answers"]) / (untagged + tags["answers"].sum())

    items = Items(np.zeros(len(shares), ITEM), np.append(0, range(len(shares))), tags["key"].copy())
    memories = memory.repeat(len(shares), axis=0)
    as_records(memories, MEMORY)["curve"]["time_us"] = now_us - days * MICROSECONDS_PER_DAY
    curves = draw_curves(model, [learner], np.zeros(len(shares), np.int32), items, memories)
    line = as_records(curves, CURVE)["line"]
    line[:, Part.FIRST_SIGHT_FORM] = line[:, Part.REPEAT_FORM] = 0
    recall = recall_at(model, curves, np.full(len(shares), now_us), model.quiz_type)

    doubt, mean = Doubt.of_items(model, learner, items, memories, now_us), shares @ recall
    slopes = shares * recall * (1 - recall) / (mean * (1 - mean))
    return _listed(estimates(mean[None], doubt.of_sums(slopes, Groups.whole(len(shares)))))[0]


def first_sight_log_odds(model: Model, catalog: Catalog) -> Floats:
    """A new learner's. Difficulty falls as it rises."""
    count = len(catalog.ids)
    curves = present_curves(model, None, catalog, new_memories(count))
    shift_curves(as_records(curves, CURVE), model.live.of(catalog.ids))
    *parts, _ = explain(model, curves, np.zeros(count, np.int64), model.quiz_type)
    return np.asarray(np.sum(parts, axis=0))


def difficulty(model: Model, catalog: Catalog) -> list[Estimate]:
    """A new learner's chance of missing each item at first sight."""
    variance, live = model.items.look_up(catalog).effects["variance"], model.live.of(catalog.ids)
    variance = np.where(live["variance"] > 0, live["variance"], variance)
    unknown = (1 - np.tanh(first_sight_log_odds(model, catalog) / 2)) / 2
    not_guessed = 1 - model.quiz_records([model.quiz_type])["guessing_floor"]
    return _listed(not_guessed * estimates(unknown, variance))


def estimates(chance: Floats, variance: Floats) -> Floats:
    """A row for each field of `Estimate`, from chances and the variances of their log-odds."""
    factor = np.exp(_NINETY_PERCENT * np.sqrt(np.clip(variance, 0, 100) + _MISFIT**2))
    bounds = (chance / (chance + (1 - chance) * odds) for odds in (factor, 1 / factor))
    return np.array([chance, *bounds])


def _listed(table: Floats) -> list[Estimate]:
    return list(map(Estimate._make, table.T.tolist()))
