"""A pilot class, whose answers are all that the policies that learn are told of a student model."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from app.model.fit.fitter import fit
from app.model.log import Events, Log
from app.model.model import Model
from app.research.models.fsrs import Fsrs
from app.research.simulation.classroom import PROFILES, QUIZ_TYPE, Classroom, Course, Profile
from app.research.simulation.measure import HORIZON_DAYS
from app.research.simulation.reviews import Reviews, SimulatedState, made_up_items
from app.research.simulation.students import Enrol
from app.research.simulation.teachers import Exploring, FsrsBeliefs
from app.schedule.memory_table import ItemColumns, MemoryTable
from app.schedule.policy import Policy, Settings
from app.schedule.rules import Learner, SharedPolicies

_ITEMS, _NEW_PER_DAY, _LEARNERS_AT_EACH_PACE = 500, 10, 3
_FIRST_SEED = 2**32  # so that no later class has the same luck


def _anonymous(start: int, count: int) -> ItemColumns:
    return made_up_items(range(start, start + count))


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
        paces = sorted({profile.pace for profile in PROFILES})
        profiles = [Profile("pilot", pace) for pace in paces] * _LEARNERS_AT_EACH_PACE
        room = Classroom(
            course, enrol, _ITEMS, profiles, range(_FIRST_SEED, _FIRST_SEED + len(profiles))
        )
        room.history = []
        room.live(Exploring(len(room.seen), np.random.default_rng(0)), HORIZON_DAYS, _NEW_PER_DAY)
        log = _as_log(room.history, len(profiles), _ITEMS + item_count)
        pace_of_event = np.array([profile.pace for profile in profiles])[log.events.learner]
        fsrs = {pace: Fsrs.fit(log.take(pace_of_event == pace)) for pace in paces if with_fsrs}
        return cls(course, fit(log), fsrs)

    def service(self, policies: Sequence[Settings], item_count: int) -> SimulatedState:
        """With one learner for each of these."""
        usual = SharedPolicies(
            Policy(QUIZ_TYPE).overridden(self.course.prices.review._asdict()), {}
        )
        learners, items = (
            [Learner(settings=own) for own in policies],
            _anonymous(_ITEMS, item_count),
        )
        return SimulatedState(MemoryTable.unseen(self.model, usual, learners, items))

    def beliefs(self, profiles: Sequence[Profile], item_count: int) -> FsrsBeliefs:
        models = [self.fsrs_by_pace[profile.pace] for profile in profiles]
        return FsrsBeliefs(models, _anonymous(_ITEMS, item_count))


def _as_log(history: list[Reviews], learner_count: int, item_count: int) -> Log:
    rows, time_us, result, grade = (np.concatenate([r[n] for r in history]) for n in range(4))
    events = Reviews(rows, time_us, result, grade, QUIZ_TYPE).as_events(*np.divmod(rows, _ITEMS))
    order = np.argsort(events.learner, kind="stable")
    catalog = _anonymous(0, item_count).catalog
    return Log(
        Events._make(column[order] for column in events), catalog, [QUIZ_TYPE], learner_count
    )
