"""What a review would do to each of the grid's memories, by the model's own step."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from app.model.curve import IMPOSSIBLE
from app.model.kernels.compiled import Floats, Records, kernel
from app.model.log import MICROSECONDS_PER_DAY, Catalog, Events, Log
from app.model.model import Model, new_learners
from app.model.predict import present_curves, recall_at
from app.model.records import CURVE, MEMORY, Part, Term
from app.model.replay import as_records, new_memories, replay
from app.schedule.memories.review_stats import RETRY_AFTER_US
from app.schedule.worth.grid import WAITS_DAYS, grid_places, interpolate, place_of

_PLAIN_QUIZ = ""  # no model knows it, so it has no offset and cannot be guessed
_USUAL_PASS_SHARE = 0.8
_NO_LEARNER_IS_CURRENT = -1  # so that curves are drawn afresh


class Outcomes(NamedTuple):
    """Of a review after each wait. A miss includes the retry that puts it right."""

    recall: Floats  # by memory and wait
    after_pass: Floats  # places, in the same order
    after_miss: Floats
    line: Floats  # how all of the grid's memories fade, from a level of 0

    def expected(self, table: Floats) -> Floats:
        """By memory and wait, the row of a table by memory to expect after the review."""
        passed, missed = (interpolate(table, to) for to in (self.after_pass, self.after_miss))
        mean: Floats = missed + self.recall.reshape(-1, 1) * (passed - missed)
        return mean.reshape(*self.recall.shape, -1)


def first_memories(model: Model) -> Floats:
    """An item that was passed on first sight, and one that was missed and then put right."""
    memories = _after_answers(model, new_memories(1), [None], np.zeros(1, np.int64))
    as_records(memories, MEMORY)["learner_answers"] = _NO_LEARNER_IS_CURRENT
    return memories


def outcomes_of(model: Model) -> Outcomes:
    places = grid_places()
    memories, level = _memories_at(model, places), places[:, -1]
    curves = present_curves(model, None, _plain_items(len(places)), memories)
    lines = as_records(curves, CURVE)["line"]

    # Each memory has an owner who keeps things well enough to put it at its level.
    learners = new_learners(model.shared, len(places))
    for weights in (learners["weights"], learners["lasting"]["weights"]):
        weights[:, Term.SEEN] += level - lines[:, Part.PRACTISED]
    as_records(memories, MEMORY)["shown"] = IMPOSSIBLE  # nothing is known without practice
    lines[:, Part.UNPRACTISED] = lines[:, Part.LEAST] = IMPOSSIBLE
    lines[:, Part.PRACTISED] = level
    line = lines[0].copy()
    line[Part.PRACTISED] = 0

    waits_us = (WAITS_DAYS * MICROSECONDS_PER_DAY).astype(np.int64)
    each_wait, times_us = curves.repeat(len(waits_us), axis=0), np.tile(waits_us, len(places))
    recall = recall_at(model, each_wait, times_us, _PLAIN_QUIZ).reshape(len(places), -1)
    after = _after_answers(model, memories, [each.tobytes() for each in learners], waits_us)
    reached = _places(as_records(after, MEMORY))
    return Outcomes(recall, reached[0::2].copy(), reached[1::2].copy(), line)


def _memories_at(model: Model, places: Floats) -> Floats:
    """All but their level. Each was passed at its last event."""
    memories = first_memories(model)[:1].repeat(len(places), axis=0)
    records, reviews = as_records(memories, MEMORY), np.expm1(places[:, 2])
    records["log_stability"], records["reviews"] = places[:, 0], reviews
    records["curve"]["stability_days"] = np.exp(places[:, 0])
    records["curve"]["span_days"] = np.expm1(places[:, 1])
    records["age_days"] = np.maximum(records["curve"]["span_days"], reviews)
    records["passes"] = 1 + _USUAL_PASS_SHARE * reviews
    records["lapses"] = (1 - _USUAL_PASS_SHARE) * (1 + reviews)
    return memories


def _after_answers(
    model: Model, memories: Floats, owners: Sequence[bytes | None], times_us: np.ndarray
) -> Floats:
    """For each memory and each time, two memories: after a pass, and after a miss and a retry."""
    each, cases = 2 * len(times_us), len(memories) * len(times_us)
    item = (2 * np.arange(cases)[:, None] + [0, 1, 1]).ravel()
    events = Events.of(
        learner=item // each,
        item=item,
        time_us=(np.tile(times_us, len(memories))[:, None] + [0, 0, RETRY_AFTER_US]).ravel(),
        result=np.tile([1, 0, 1], cases),
    )
    log = Log(events, _plain_items(2 * cases), [_PLAIN_QUIZ], len(owners))
    return replay(model, log, owners, memories.repeat(each, axis=0), hold_learner=True).memories


def _plain_items(count: int) -> Catalog:
    return Catalog(np.full(count, -1), [()] * count)


@kernel
def _places(memories: Records) -> Floats:
    places = np.empty((len(memories), 4))
    for row in range(len(memories)):
        level = memories[row].curve.line[Part.PRACTISED.value]
        for axis, value in enumerate(place_of(memories[row], level)):
            places[row, axis] = value
    return places
