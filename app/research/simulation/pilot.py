"""A pilot class, whose answers are all that the policies that learn are told of a student model."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from app.model.fit.fitter import fit
from app.model.log import Events, Log
from app.model.model import Model
from app.research.models.fsrs import Fsrs
from app.research.simulation.classroom import PACES, QUIZ_TYPE, Classroom, Course
from app.research.simulation.reviews import Reviews, made_up_items
from app.research.simulation.students import Enrol
from app.research.simulation.teachers import Exploring, ServiceQueue
from app.schedule.memories.memory_table import MemoryTable
from app.schedule.policies.policy import Overrides, Policy
from app.schedule.policies.rules import Learner, SharedPolicies

_ITEMS, _NEW_PER_DAY, _LEARNERS_AT_EACH_PACE = 500, 10, 3
_DAYS = 365
_FIRST_SEED = 2**32  # so that no later class has the same luck


@dataclass(frozen=True)
class Pilot:
    """FSRS is fitted apart for each pace, as it is for each user; ours must find the pace itself.

    Later classes study other items, so ours gains nothing from knowing an item's difficulty.
    """

    course: Course
    model: Model
    fsrs_by_pace: dict[float, Fsrs]

    @classmethod
    def run(cls, course: Course, enrol: Enrol, item_count: int, with_fsrs: bool) -> Self:
        paces = PACES * _LEARNERS_AT_EACH_PACE
        room = Classroom(course, enrol, _ITEMS, paces, range(_FIRST_SEED, _FIRST_SEED + len(paces)))
        room.history = []
        room.clear_due(Exploring(len(paces), _ITEMS), _DAYS, _NEW_PER_DAY)
        log = _as_log(room.history, len(paces), _ITEMS + item_count)
        pace_of_event = np.array(paces)[log.events.learner]
        fsrs = {pace: Fsrs.fit(log.take(pace_of_event == pace)) for pace in PACES if with_fsrs}
        return cls(course, fit(log), fsrs)

    def service(self, room: Classroom, settings: Overrides) -> ServiceQueue:
        policy = Policy(QUIZ_TYPE).overridden({**self.course.prices.review._asdict(), **settings})
        policies, learners = SharedPolicies(policy, {}), [Learner()] * len(room.paces)
        items = made_up_items(range(_ITEMS, _ITEMS + room.item_count))
        return ServiceQueue(MemoryTable.unseen(self.model, policies, learners, items))


def _as_log(history: list[Reviews], learner_count: int, item_count: int) -> Log:
    rows, time_us, result, grade = (np.concatenate([r[n] for r in history]) for n in range(4))
    events = Reviews(rows, time_us, result, grade, QUIZ_TYPE).as_events(*np.divmod(rows, _ITEMS))
    order = np.argsort(events.learner, kind="stable")
    events = Events._make(column[order] for column in events)
    return Log(events, made_up_items(range(item_count)).catalog(), [QUIZ_TYPE], learner_count)
