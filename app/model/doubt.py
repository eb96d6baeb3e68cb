"""How unsure the model is about a learner: of each item's log-odds, and of sums of them."""

from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from app.model.answer import Answer
from app.model.items import Items
from app.model.kernels.compiled import Floats, Records, kernel
from app.model.kernels.forward import State
from app.model.kernels.tag_slots import TagSlots
from app.model.log import Catalog
from app.model.model import Model
from app.model.predict import question_records
from app.model.records import LASTING_TERMS, QUIZ, TRACE
from app.model.terms import EventRecords, expect
from app.model.topic import read_tag, read_topic


class Groups(NamedTuple):
    """Group g has the items at `rows[start[g]:start[g + 1]]`."""

    start: NDArray[np.intp]
    rows: NDArray[np.intp]

    @classmethod
    def whole(cls, count: int) -> Self:
        return cls(np.array([0, count], np.intp), np.arange(count))

    def sums(self, values: NDArray[Any]) -> Floats:
        """None may be empty."""
        return np.add.reduceat(values[self.rows], self.start[:-1], dtype=np.float64)


class Doubt(NamedTuple):
    """It is of the learner in their usual form, and leaves out doubt about the items."""

    terms: Floats  # by item
    weight_covariance: Floats
    tag_slots: TagSlots
    tag_loads: Floats  # by use of a tag: what one standard deviation of its level adds to the item

    @classmethod
    def of(
        cls, model: Model, learner: bytes | None, catalog: Catalog, memories: Floats, at_us: int = 0
    ) -> Self:
        """By default, time has not yet acted on any memory."""
        return cls.of_items(model, learner, model.items.look_up(catalog), memories, at_us)

    @classmethod
    def of_items(
        cls, model: Model, learner: bytes | None, items: Items, memories: Floats, at_us: int
    ) -> Self:
        owner = np.zeros(len(memories), np.int32)
        state, tag_slots = question_records(model, [learner], owner, items, memories)
        terms, loads = _loads(model.shared, state, items.effects, tag_slots, int(at_us))
        covariance = state.learners["covariance"][0, :LASTING_TERMS, :LASTING_TERMS]
        return cls(terms, covariance.copy(), tag_slots, loads)

    @property
    def variance(self) -> Floats:
        """Of each item's log-odds."""
        own = np.einsum("it,it->i", self.terms @ self.weight_covariance, self.terms)
        return np.asarray(own + self._by_item(self.tag_loads**2))

    def covariance(self, weights: Floats) -> Floats:
        """Of each item's log-odds with the weighted sum of them all."""
        starts, slots = self.tag_slots
        weighted = np.repeat(weights, np.diff(starts)) * self.tag_loads
        totals = np.bincount(slots, weighted)
        shared = self.terms @ (self.weight_covariance @ (weights @ self.terms))
        return np.asarray(shared + self._by_item(totals[slots] * self.tag_loads))

    def of_sums(self, weights: Floats, groups: Groups) -> Floats:
        """For each group of items, the variance of the weighted sum of their log-odds."""
        terms, variance = _sums(self.terms, self.tag_slots, self.tag_loads, weights, groups)
        return np.asarray(variance + np.einsum("gt,gt->g", terms @ self.weight_covariance, terms))

    def _by_item(self, by_use: Floats) -> Floats:
        return np.diff(np.append(0, by_use.cumsum())[self.tag_slots.slot_start])


@kernel
def _loads(
    shared: Records, state: State, effects: Records, tag_slots: TagSlots, at_us: int
) -> tuple[Floats, Floats]:
    (starts, slots), learner = tag_slots, state.learners[0]
    terms, loads = np.empty((len(effects), LASTING_TERMS)), np.empty(len(slots))
    traces, quizzes = np.empty(1, TRACE), np.zeros(1, QUIZ)
    answer = Answer(at_us, True, True, 1.0, 0, np.nan, 0, True)
    for row in range(len(effects)):
        trace, own = traces[0], slots[starts[row] : starts[row + 1]]
        records = EventRecords(
            learner, state.memories[row], effects[row], quizzes[0], state.tags, own
        )
        read_topic(trace.topic, shared[0], learner, state.tags, own)
        expect(shared[0], records, answer, trace)
        for term in range(LASTING_TERMS):
            terms[row, term] = trace.terms[term]
        for use in range(starts[row], starts[row + 1]):
            tag = state.tags[slots[use]]
            pull = read_tag(shared[0], learner.weights, tag, trace.topic.time_us).pull
            level = trace.load * np.sqrt(shared[0].tag_variance * (1 - tag.certainty))
            loads[use] = pull / trace.topic.total_pull * level
    return terms, loads


@kernel
def _sums(
    terms: Floats,
    tag_slots: TagSlots,
    loads: Floats,
    weights: Floats,
    groups: Groups,
) -> tuple[Floats, Floats]:
    """Each group's weighted terms, and the variance that its tags add."""
    (starts, slots), count = tag_slots, len(groups.start) - 1
    sums, variance = np.zeros((count, LASTING_TERMS)), np.zeros(count)
    totals = np.zeros(slots.max() + 1 if len(slots) else 0)
    for group in range(count):
        own = groups.rows[groups.start[group] : groups.start[group + 1]]
        for row in own:
            for term in range(LASTING_TERMS):
                sums[group, term] += weights[row] * terms[row, term]
            for use in range(starts[row], starts[row + 1]):
                totals[slots[use]] += weights[row] * loads[use]
        for row in own:
            for slot in slots[starts[row] : starts[row + 1]]:
                variance[group] += totals[slot] ** 2
                totals[slot] = 0
    return sums, variance
