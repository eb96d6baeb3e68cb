"""The work ahead: reviews already scheduled, and a plan played forward under the model."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from app.model.compiled import Floats, kernel
from app.model.curve import recall_at, scheduled_curves
from app.model.log import MICROSECONDS_PER_DAY
from app.schedule.deck import Deck
from app.schedule.policy import Costs, Policy, Rows
from app.schedule.queue import NO_GROUP, Pile, Sitting, build_queue, free_of_siblings
from app.schedule.reviews import RETRY_AFTER_US, TRIES_IN_A_SITTING, Reviews, Times
from app.schedule.standing import SITTING_US


class Calendar(NamedTuple):
    """The coming days of one learner. The first is partly over."""

    now_us: int
    bounds_us: Times  # each day's start, then the last one's end
    costs: Costs
    seconds: Floats  # the room in each day
    new_items: NDArray[np.int64]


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

    load = Workload.empty(len(calendar.seconds))
    free_from = np.zeros(pile.group.max(initial=0) + 1, np.intp)
    seconds = calendar.costs.expected_seconds(recall)
    _place(load, calendar.seconds, due_day, seconds, pile.group[rows], free_from)
    return load


@kernel
def _place(
    load: Workload, room: Floats, due_day: Rows, seconds: Floats, group: Rows, free_from: Rows
) -> None:
    for row in range(len(due_day)):
        day = due_day[row] if group[row] == NO_GROUP else max(due_day[row], free_from[group[row]])
        while day < len(room) and load.seconds[day] + seconds[row] > room[day]:
            day += 1
        if day < len(room):
            load.reviews[day] += 1
            load.seconds[day] += seconds[row]
        if group[row] != NO_GROUP:
            free_from[group[row]] = day + 1


def follow_plan(
    deck: Deck,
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
    load, bounds_us = Workload.empty(len(calendar.seconds)), calendar.bounds_us.tolist()
    for day in range(len(calendar.seconds)):
        start_us, end_us = bounds_us[day : day + 2]
        usual_us = calendar.now_us + day * MICROSECONDS_PER_DAY
        at_us = max(min(usual_us, end_us - SITTING_US), start_us, calendar.now_us)
        room = calendar.seconds[day], int(calendar.new_items[day])
        queue = build_queue(
            pile, Sitting(at_us, calendar.costs, start_us, end_us - 1, *room), wanted
        )
        load.new_items[day] = np.count_nonzero(~deck.standings["seen"][queue.rows])
        load.reviews[day] = len(queue.rows) - load.new_items[day]
        load.seconds[day] = queue.seconds.sum()
        _sit(deck, queue.rows, at_us, policy.quiz_type, chance)
    return load


def _sit(deck: Deck, rows: Rows, at_us: int, quiz_type: str, chance: np.random.Generator) -> None:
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
