"""A month before an exam: the deadline policy against fixed retention and last-week cramming."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from app.model.kernels.compiled import Floats
from app.model.log import MICROSECONDS_PER_DAY
from app.research.simulation.measure import RETENTIONS
from app.research.simulation.pilot import Pilot
from app.research.simulation.students import Enrol
from app.research.simulation.trials import MINUTE_PRICES_DAYS, Results, Run, Size
from app.schedule.calendar import Calendar
from app.schedule.pace import Pace
from app.schedule.queue import Selection, allocate_days

EXAM_DAYS, CRAMMING_DAYS = 30, 7
_NEW_ITEM_DAYS = 15
_SHARE_OF_ITEMS = 0.3
_DAILY_SHARE_OF_DECK = 0.6
_EXAM_US = EXAM_DAYS * MICROSECONDS_PER_DAY


def _deadline(trial: Run) -> None:
    """The service's queue, with time each day for 60% of the deck. Its dial is the price."""
    items, costs = trial.size.items, trial.pilot.course.prices.review
    budget_seconds = _DAILY_SHARE_OF_DECK * items * costs.pass_seconds
    new_per_day = -(-items // _NEW_ITEM_DAYS)
    usual = {"deadline": _EXAM_US, "daily_minutes": budget_seconds / 60, "new_per_day": new_per_day}
    policies = [usual | {"minute_price_days": price} for price in trial.dials.tolist()]
    service, everything = (
        trial.pilot.service(policies, items),
        Selection(*np.ones((2, items), bool)),
    )
    for at_us in range(0, _EXAM_US, MICROSECONDS_PER_DAY):
        chosen, bounds_us = [], np.array([at_us, at_us + MICROSECONDS_PER_DAY // 2])
        for number, learner in enumerate(service.table.learners):
            rows = number * items + np.arange(items)
            own = replace(service.table.take(rows), learners=[learner], known_rules=None)
            own.owner = np.zeros_like(rows)
            allocation = allocate_days(
                own, everything, Calendar.of(own, Pace.of(), at_us, bounds_us)
            )
            chosen.append(rows[allocation.today()["row"]])
        trial.room.sit(service, np.sort(np.concatenate(chosen)), at_us)


def _fixed_retention(trial: Run) -> None:
    trial.room.live(trial.fixed_retention(), EXAM_DAYS, trial.size.items / _NEW_ITEM_DAYS)


def _cramming(trial: Run) -> None:
    """In the last week only, a share of the deck a day: new items, then FSRS's weakest."""
    room, teacher, items = trial.room, trial.fixed_retention(0.9), trial.size.items
    rows = np.arange(len(room.seen))
    for day in range(EXAM_DAYS - CRAMMING_DAYS, EXAM_DAYS):
        at_exam = teacher.beliefs.recall(rows, np.full(len(rows), _EXAM_US)) * room.seen
        rank = at_exam.reshape(-1, items).argsort(axis=1, kind="stable").argsort(axis=1)
        chosen = np.flatnonzero(rank < np.ceil(trial.dials[:, None] * items))
        room.sit(teacher, chosen, day * MICROSECONDS_PER_DAY)


class Preparation(NamedTuple):
    run: Callable[[Run], None]
    settings: Sequence[float]
    needs_fsrs: bool = True


OURS = "deadline"
PREPARATIONS = {
    OURS: Preparation(_deadline, MINUTE_PRICES_DAYS, needs_fsrs=False),
    "fixed retention": Preparation(_fixed_retention, RETENTIONS),
    "cramming": Preparation(_cramming, (0.15, 0.22, 0.3, 0.4, 0.55, 0.75, 1.0)),
}


def exam_month(pilot: Pilot, enrol: Enrol, size: Size, preparation: Preparation) -> Results:
    """Knowledge here is the mean recall of every item, a day after the last sitting."""
    size = size._replace(items=exam_items(size), profiles=size.profiles[:1])
    trial = Run(pilot, enrol, size, preparation.settings)
    preparation.run(trial)
    score: Floats = trial.room.known(_EXAM_US) / size.items
    return trial.results(score)


def exam_items(size: Size) -> int:
    return round(size.items * _SHARE_OF_ITEMS)
