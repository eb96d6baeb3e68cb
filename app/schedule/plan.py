"""The work ahead: reviews already scheduled, and a plan played forward under the model."""

from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from app.model.kernels.compiled import Floats, kernel
from app.model.log import MICROSECONDS_PER_DAY
from app.model.predict import recall_at, scheduled_curves
from app.schedule.deck import SimulatedState
from app.schedule.policy import Costs, Policy, Rows
from app.schedule.queue import NO_GROUP, Allowance, Pile, Sitting, build_queue, free_of_siblings
from app.schedule.review_stats import SITTING_US
from app.schedule.reviews import RETRY_AFTER_US, TRIES_IN_A_SITTING, Reviews


class DailyLimit(NamedTuple):
    """A daily limit on some of the items."""

    tag: str | None  # whose own it is; None for the one that all other items share
    cover: NDArray[np.bool_]
    daily: float
    used_today: float

    def on(self, day: int) -> Allowance:
        return Allowance(self.daily if day else max(self.daily - self.used_today, 0), self.cover)


class Calendar(NamedTuple):
    """The coming days of one learner. The first is partly over."""

    now_us: int
    bounds_us: list[int]  # each day's start, then the last one's end
    costs: Costs
    seconds: Sequence[DailyLimit]
    new_items: Sequence[DailyLimit]

    @property
    def days(self) -> int:
        return len(self.bounds_us) - 1

    def sitting(self, day: int, at_us: int, due_by_us: int) -> Sitting:
        seconds, new_items = ([r.on(day) for r in each] for each in (self.seconds, self.new_items))
        return Sitting(at_us, self.costs, self.bounds_us[day], due_by_us, seconds, new_items)


class Workload(NamedTuple):
    """By day."""

    reviews: NDArray[np.int64]
    new_items: NDArray[np.int64]
    seconds: Floats

    @classmethod
    def empty(cls, days: int) -> "Workload":
        return cls(np.zeros(days, np.int64), np.zeros(days, np.int64), np.zeros(days))


def scheduled_workload(
    pile: Pile, wanted: NDArray[np.bool_], policy: Policy, calendar: Calendar
) -> Workload:
    """Each memory's next review only. What a budget or a sibling keeps out of a day moves on."""
    rows = np.flatnonzero(wanted & (pile.due_us < calendar.bounds_us[-1]))
    rows = rows[np.argsort(pile.due_us[rows])]
    due_us = np.maximum(pile.due_us[rows], calendar.now_us)
    curves = scheduled_curves(pile.memories).take(rows, 0)
    recall = recall_at(pile.model, curves, due_us, policy.quiz_type) * pile.standings["seen"][rows]
    due_day = np.searchsorted(calendar.bounds_us[1:], due_us, side="right")
    due_day = np.maximum(due_day, ~free_of_siblings(pile, calendar.bounds_us[0])[rows])

    seconds, days = calendar.costs.expected_seconds(recall), calendar.days
    for ration in calendar.seconds:
        own, room = (
            ration.cover[rows],
            np.array([ration.on(day).amount for day in range(days)], float),
        )
        due_day[own] = _put_off(due_day[own], seconds[own], pile.group[rows[own]], room)

    load = Workload.empty(days)
    load.reviews[:] = np.bincount(due_day, minlength=days)[:days]
    load.seconds[:] = np.bincount(due_day, seconds, minlength=days)[:days]
    return load


@kernel
def _put_off(due_day: Rows, seconds: Floats, group: Rows, room: Floats) -> Rows:
    """Each review's first day with room and no sibling, or the day after the last."""
    days, used = due_day.copy(), np.zeros(len(room))
    free_from = np.zeros(group.max() + 2 if len(group) else 0, np.intp)  # the last is NO_GROUP's
    for row in range(len(days)):
        day = days[row] if group[row] == NO_GROUP else max(days[row], free_from[group[row]])
        while day < len(room) and used[day] + seconds[row] > room[day]:
            day += 1
        if day < len(room):
            used[day] += seconds[row]
        days[row], free_from[group[row]] = day, day + 1
    return days


def follow_plan(
    deck: SimulatedState,
    pile: Pile,
    wanted: NDArray[np.bool_] | None,
    policy: Policy,
    calendar: Calendar,
    chance: np.random.Generator,
) -> Workload:
    """Clear the queue once a day, at this time of day, with answers drawn from the model.

    `deck` is one learner's, and is left as it would be afterwards. `pile` gives its groups.
    """
    pile = pile._replace(memories=deck.memories, standings=deck.standings, due_us=deck.due_us)
    load = Workload.empty(calendar.days)
    for day, (start_us, end_us) in enumerate(pairwise(calendar.bounds_us)):
        usual_us = calendar.now_us + day * MICROSECONDS_PER_DAY
        at_us = max(min(usual_us, end_us - SITTING_US), start_us, calendar.now_us)
        queue = build_queue(pile, calendar.sitting(day, at_us, end_us - 1), wanted)
        load.new_items[day] = np.count_nonzero(~deck.standings["seen"][queue.rows])
        load.reviews[day] = len(queue.rows) - load.new_items[day]
        load.seconds[day] = queue.seconds.sum()
        _sit(deck, queue.rows, at_us, policy.quiz_type, chance)
    return load


def _sit(
    deck: SimulatedState, rows: Rows, at_us: int, quiz_type: str, chance: np.random.Generator
) -> None:
    for attempt in range(TRIES_IN_A_SITTING):
        if not len(rows):
            return
        time_us = np.full(len(rows), at_us + attempt * RETRY_AFTER_US)
        recall = recall_at(deck.model, deck.present_curves(rows), time_us, quiz_type)
        passed = chance.random(len(rows)) < recall
        deck.answer(
            Reviews(rows, time_us, passed.astype(float), np.zeros(len(rows), np.int8), quiz_type)
        )
        rows = rows[~passed & (deck.due_us[rows] <= time_us + RETRY_AFTER_US)]
