"""A log cut into pieces of whole learners, which can be walked independently."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

from app.model.fit.gradient import Scoring
from app.model.items import Items
from app.model.kernels.compiled import Floats, Records, in_parallel
from app.model.kernels.forward import PREDICTION, Inputs, Outputs, State, walk
from app.model.kernels.tag_slots import TagSlots, assign_tag_slots
from app.model.log import Log
from app.model.model import new_learners
from app.model.records import MEMORY, TAG

# Set by the log alone, never by the core count, so that sums are always taken in the same order.
_PIECES, _FEWEST_ROWS, _MOST_ROWS = 16, 1_000, 50_000


@dataclass(frozen=True, eq=False)
class Piece:
    log: Log
    tag_slots: TagSlots
    tag_of_slot: NDArray[np.int32]  # position among the sorted keys of all tags
    unmet_tags: Records
    scoring: Scoring

    @classmethod
    def of(cls, log: Log, scoring: Scoring, items: Items, tag_keys: NDArray[np.int64]) -> Self:
        nothing_stored = np.empty(0, TAG), np.zeros(log.learner_count + 1, np.int64)
        tag_slots, tags, _ = assign_tag_slots(log.memories, items, *nothing_stored)
        tag_of_slot = np.searchsorted(tag_keys, tags["key"]).astype(np.int32)
        return cls(log, tag_slots, tag_of_slot, tags, scoring)

    def inputs(self, shared: Records, quizzes: Records, effects: Records) -> Inputs:
        """`effects` has a row for each memory, since each learner is left out of their own."""
        of_event = self.log.memories.of_event
        return Inputs(
            shared,
            quizzes,
            self.log.events,
            of_event,
            effects,
            of_event,
            self.tag_slots,
            draws=False,
        )

    def predictions(self, shared: Records, quizzes: Records, effects: Records) -> Records:
        predictions = np.zeros(len(self.log), PREDICTION)
        predictions["slowness"] = np.nan
        inputs = self.inputs(shared, quizzes, effects)
        walk(inputs, self.new_state(shared), Outputs(predictions), 0, len(self.log))
        return predictions

    def new_state(self, shared: Records) -> State:
        return State(
            new_learners(shared, self.log.learner_count),
            np.zeros(len(self.log.memories.item), MEMORY),
            self.unmet_tags.copy(),
        )


def by_results(log: Log, weights: Floats) -> Scoring:
    results = log.events.result.astype(np.float64)
    return Scoring(weights, results)


def cut(log: Log, scoring: Scoring, items: Items, tag_keys: NDArray[np.int64]) -> list[Piece]:
    def piece(run: tuple[int, int]) -> Piece:
        own = Scoring._make(column[slice(*run)] for column in scoring)
        return Piece.of(log.part(*run), own, items, tag_keys)

    return in_parallel(piece, log.runs(min(max(len(log) // _PIECES, _FEWEST_ROWS), _MOST_ROWS)))


def sample_learners(log: Log, size: int) -> Log:
    """Up to `size` events. Histories are cut short where that is needed to get 20 learners."""
    if len(log) <= size:
        return log
    bounds = np.searchsorted(log.events.learner, np.arange(log.learner_count + 1, dtype=np.int32))
    lengths = np.diff(bounds)
    lengths = np.minimum(lengths, size // min(int(np.count_nonzero(lengths)), 20))
    order = np.random.default_rng(0).permutation(log.learner_count)
    chosen = np.sort(order[np.cumsum(lengths[order]) <= size])
    rows = np.zeros(len(log), np.bool_)
    for learner in chosen:
        rows[bounds[learner] : bounds[learner] + lengths[learner]] = True
    sample = log.take(rows)
    renumbered = np.searchsorted(chosen, sample.events.learner).astype(np.int32)
    return Log(sample.events._replace(learner=renumbered), log.catalog, log.quiz_types, len(chosen))
