"""One policy's trial against one student model: the same minutes each day, and what is known after.

All of a policy's settings, kinds of learner and seeds share a classroom, each as one learner.
"""

from collections.abc import Callable, Sequence
from itertools import product
from typing import NamedTuple

import numpy as np

from app.model.kernels.compiled import Floats
from app.research.simulation.classroom import PACES, Classroom
from app.research.simulation.pilot import Pilot
from app.research.simulation.students import Enrol
from app.research.simulation.teachers import AtRandom, FixedRetention, Leitner, Sm2, Teacher

SCORED_DAYS = 30


class Size(NamedTuple):
    items: int
    days: int
    daily_minutes: float
    seeds: int


class Results(NamedTuple):
    """At one setting. Each figure is a mean over the kinds of learner."""

    known: Floats  # by seed, then day
    met: Floats  # by seed, at the end
    setting: float = 0

    def score(self) -> Floats:
        """By seed, the items known over the last days."""
        return np.asarray(self.known[:, -SCORED_DAYS:].mean(axis=1))


class Column(NamedTuple):
    """A policy, which is given each learner's setting."""

    teacher: Callable[[Pilot, Classroom, Floats], Teacher]
    settings: Sequence[float] = (0,)


def _fsrs(pilot: Pilot, room: Classroom, retentions: Floats) -> Teacher:
    return FixedRetention([pilot.fsrs_by_pace[p] for p in room.paces], retentions, room.item_count)


OURS, BEST_FSRS = "queue", "best FSRS"
COLUMNS = {
    OURS: Column(lambda pilot, room, _: pilot.service(room, {})),
    "queue, efficient": Column(lambda pilot, room, _: pilot.service(room, {"mode": "efficient"})),
    "FSRS": Column(_fsrs, (0.9,)),
    BEST_FSRS: Column(_fsrs, (0.5, 0.6, 0.7, 0.8, 0.85, 0.9, 0.95)),
    "SM-2": Column(lambda _, room, __: Sm2(len(room.paces), room.item_count)),
    "Leitner": Column(lambda _, room, __: Leitner(len(room.paces), room.item_count)),
    "random": Column(lambda _, room, __: AtRandom(len(room.paces), room.item_count)),
}


def fixed_time(pilot: Pilot, enrol: Enrol, size: Size, column: Column) -> Results:
    """At the setting that turns out best."""
    dials, seeds, paces = zip(*product(column.settings, range(size.seeds), PACES), strict=True)
    room = Classroom(pilot.course, enrol, size.items, paces, seeds)
    teacher = column.teacher(pilot, room, np.array(dials))
    known = room.follow_queue(teacher, size.days, 60 * size.daily_minutes)

    shape = len(column.settings), size.seeds, len(PACES), -1
    met = room.seen.reshape(shape).sum(axis=3).mean(axis=2)
    results = map(Results, known.reshape(shape).mean(axis=2), met, column.settings)
    return max(results, key=lambda each: each.score().mean())
