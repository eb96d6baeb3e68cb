"""Memories held as columns, which can be answered without storing anything.

Previews, plans and the simulator all move a deck forward with the service's own step and rules.
"""

from collections.abc import Sequence
from copy import copy
from dataclasses import dataclass, replace
from typing import Self, cast

import numpy as np
from numpy.typing import NDArray

from app.model.kernels.compiled import Floats
from app.model.log import Catalog, Log
from app.model.model import Model
from app.model.predict import present_curves, scheduled_curves
from app.model.replay import new_memories, replay
from app.schedule.due import NEVER_US, due_times
from app.schedule.outlook import Outlook
from app.schedule.policy import Policy, Rows, Rules
from app.schedule.review_stats import ReviewStats, advance_review_stats, new_review_stats
from app.schedule.reviews import Reviews, Times


@dataclass(frozen=True)
class Syllabus:
    """The items of a deck."""

    ids: NDArray[np.int64]
    tags: NDArray[np.object_]  # tuples, as the model is to see them
    seeds: NDArray[np.int64]  # of the spread

    def catalog(self, positions: Rows) -> Catalog:
        return Catalog(self.ids[positions], cast(Sequence[tuple[str, ...]], self.tags[positions]))


def tag_column(tags: Sequence[tuple[str, ...]]) -> NDArray[np.object_]:
    return np.fromiter(tags, object, len(tags))


@dataclass
class SimulatedState:
    """Every learner's memory of every item: row `learner * len(items) + item`."""

    model: Model
    syllabus: Syllabus
    rules: Rules
    learners: list[bytes | None]
    latest_us: list[int | None]  # each learner's last event
    memories: Floats
    standings: ReviewStats
    due_us: Times

    @classmethod
    def unseen(cls, model: Model, syllabus: Syllabus, rules: Rules, learner_count: int) -> Self:
        count = learner_count * len(syllabus.ids)
        columns = new_memories(count), new_review_stats(count), np.full(count, NEVER_US)
        return cls(model, syllabus, rules, [None] * learner_count, [None] * learner_count, *columns)

    def copy(self) -> Self:
        changing = ("learners", "latest_us", "memories", "standings", "due_us")
        return replace(self, **{name: copy(getattr(self, name)) for name in changing})

    def outlook(self, policy: Policy, rows: Rows) -> Outlook:
        curves = scheduled_curves(self.memories.take(rows, axis=0))
        return Outlook(self.model, policy, curves, self.standings.take(rows))

    def present_curves(self, rows: Rows) -> Floats:
        """Under the present state of the learner whose rows these are."""
        learner, items = np.divmod(rows, max(len(self.syllabus.ids), 1))
        state, catalog = self.learners[learner[0] if len(rows) else 0], self.syllabus.catalog(items)
        return present_curves(self.model, state, catalog, self.memories.take(rows, axis=0))

    def answer(self, reviews: Reviews) -> None:
        """Learn from the reviews, and give their memories new due times."""
        rows, time_us = reviews.rows, reviews.time_us
        log, items = self.remember(reviews)
        standings = self.standings.take(rows)
        advance_review_stats(standings, log, self.syllabus.seeds[items], self.latest_us)
        self.standings.put(rows, standings)
        for last in np.flatnonzero(np.diff(log.events.learner, append=-1)):
            self.latest_us[log.events.learner[last]] = int(time_us[last])
        dues = due_times(self.model, self.rules.take(rows), self.memories[rows], standings)
        self.due_us[rows] = dues.due_us

    def remember(self, reviews: Reviews) -> tuple[Log, Rows]:
        """Move only the model's state. Returns the log, and where its items are in the syllabus."""
        learner, item = np.divmod(reviews.rows, len(self.syllabus.ids))
        items, positions = np.unique(item, return_inverse=True)
        events = reviews.as_events(learner, positions)
        log = Log(events, self.syllabus.catalog(items), [reviews.quiz_type], len(self.learners))
        replayed = replay(self.model, log, self.learners, self.memories[reviews.rows])
        self.learners, self.memories[reviews.rows] = [*replayed.learners], replayed.memories
        return log, items
