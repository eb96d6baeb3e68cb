"""One policy's trial against one student model: a year of study, or a month before an exam.

All of a policy's settings, kinds of learner and seeds share a classroom, each as one learner.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import product
from typing import NamedTuple

import numpy as np

from app.model.kernels.compiled import Floats
from app.research.simulation.classroom import PROFILES, QUIZ_TYPE, Classroom, Profile
from app.research.simulation.measure import HORIZON_DAYS, RETENTIONS, Frontier
from app.research.simulation.pilot import Pilot
from app.research.simulation.students import Enrol
from app.research.simulation.teachers import AtRandom, FixedRetention, Leitner, Sm2, Teacher
from app.schedule.policy import Policy

NEW_ITEM_DAYS = 100


class Size(NamedTuple):
    items: int = 1000
    days: int = HORIZON_DAYS
    seeds: int = 3
    first_seed: int = 0
    profiles: Sequence[Profile] = PROFILES
    one_setting: bool = False


class Results(NamedTuple):
    """The arrays are by setting, kind of learner and seed."""

    settings: Sequence[float]
    minutes: Floats
    knowledge: Floats

    def frontier(self, profile: int, seed: int) -> Frontier:
        return Frontier(self.minutes[:, profile, seed], self.knowledge[:, profile, seed])

    def mean_frontier(self) -> Frontier:
        """Of the first kind of learner, over seeds."""
        return Frontier(self.minutes[:, 0].mean(axis=1), self.knowledge[:, 0].mean(axis=1))


@dataclass
class Run:
    pilot: Pilot
    enrol: Enrol
    size: Size
    settings: Sequence[float]

    def __post_init__(self) -> None:
        seeds = range(self.size.first_seed, self.size.first_seed + self.size.seeds)
        dials, profiles, seed_of = zip(
            *product(self.settings, self.size.profiles, seeds), strict=True
        )
        self.dials = np.array(dials)
        self.room = Classroom(self.pilot.course, self.enrol, self.size.items, profiles, seed_of)

    def results(self, knowledge: Floats) -> Results:
        shape = len(self.settings), len(self.size.profiles), self.size.seeds
        return Results(
            self.settings, self.room.seconds.reshape(shape) / 60, knowledge.reshape(shape)
        )

    def fixed_retention(self, retention: float | None = None) -> FixedRetention:
        """By default, each learner's dial is their retention."""
        wanted = self.dials if retention is None else np.full(len(self.dials), retention)
        return FixedRetention(self.pilot.beliefs(self.room.profiles, self.size.items), wanted)

    def service(self, dial: str) -> Teacher:
        return self.pilot.service([{dial: value} for value in self.dials.tolist()], self.size.items)


class Column(NamedTuple):
    """A policy. `usual` is the setting that its cell of the matrix shows."""

    teacher: Callable[[Run], Teacher]
    settings: Sequence[float] = (0,)
    usual: float = 0


BASELINE = "FSRS"
_USUAL = Policy(QUIZ_TYPE)
MINUTE_PRICES_DAYS = (1500, 900, 500, 250, 100, 45, 18, 6, 2)
COLUMNS = {
    "efficient": Column(
        lambda trial: trial.service("minute_price_days"),
        MINUTE_PRICES_DAYS,
        _USUAL.minute_price_days,
    ),
    "target": Column(lambda trial: trial.service("target_recall"), RETENTIONS, 0.9),
    BASELINE: Column(Run.fixed_retention, RETENTIONS, 0.9),
    "SM-2": Column(lambda trial: Sm2(len(trial.room.seen))),
    "Leitner": Column(lambda trial: Leitner(len(trial.room.seen))),
    "random": Column(lambda trial: AtRandom(len(trial.room.seen), np.random.default_rng(0))),
}


def year_of_study(pilot: Pilot, enrol: Enrol, size: Size, column: Column) -> Results:
    trial = Run(pilot, enrol, size, [column.usual] if size.one_setting else column.settings)
    new_per_day = size.items / min(NEW_ITEM_DAYS, size.days)
    return trial.results(trial.room.live(column.teacher(trial), size.days, new_per_day))
