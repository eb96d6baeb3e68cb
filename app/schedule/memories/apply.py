"""From events to memories and due times. Recording, replaying, previews and plans all come here.

A due time is set at its memory's event, from what is known of the learner then. As more is learnt,
all of their curves are redrawn and their due times set again. That happens after a number of events
that grows with their memories, so it is a function of the log, and its average cost is constant.
Only then can the quiz type that they aim at change, so a first review after study brings one too.
"""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from app.events.event import DEFAULT_QUIZ_TYPE
from app.model.first_answers import first_answers, opening_reviews
from app.model.kernels.compiled import kernel
from app.model.kernels.forward import PREDICTION, Outputs
from app.model.log import Events, Kind, Log, spans
from app.model.predict import lasting_curves, with_curves
from app.model.quiz_tally import advance_tallies, usual_quiz_type
from app.model.replay import replay
from app.schedule.intervals.due import set_due_times
from app.schedule.memories.memory_table import MemoryTable
from app.schedule.memories.review_stats import (
    ReviewStats,
    advance_review_stats,
    joined_stats,
    spread_seeds,
)
from app.schedule.memories.skill_stats import advance_skill_stats
from app.schedule.policies.rules import Learner, Mask

FEWEST_EVENTS_BETWEEN_REDRAWS = 50
MEMORIES_REDRAWN_PER_EVENT = 2


class TableEvents(NamedTuple):
    """Events whose `item` is a row of a table, and whose `learner` is that row's owner."""

    events: Events
    quiz_types: list[str]
    due_us: NDArray[np.int64] | None = None  # read on reschedule rows
    unfitted_us: NDArray[np.int64] | None = None  # when it was received; 0 if the fit saw it

    def take(self, rows: Mask | slice) -> "TableEvents":
        events = Events._make(column[rows] for column in self.events)
        times = (None if us is None else us[rows] for us in (self.due_us, self.unfitted_us))
        return TableEvents(events, self.quiz_types, *times)


def reaches_redraw(learner: Learner, event_count: int) -> bool:
    """If so, the table that takes these events must hold all of the learner's memories."""
    period = max(learner.redraw_period, FEWEST_EVENTS_BETWEEN_REDRAWS)
    return not learner.quiz_tally or learner.events_since_redraw + event_count >= period


def apply_events(table: MemoryTable, new: TableEvents, hold_learners: bool = False) -> MemoryTable:
    """The table after events that follow on from it. The one given is left as it is.

    With `hold_learners`, the answers are imagined ones, and tell nothing about who gave them.
    """
    table = replace(table, states=table.states.copy(), stats=joined_stats([table.stats]))
    changed, owner = np.zeros(len(table), bool), new.events.learner
    changed[new.events.item] = True
    if hold_learners:
        _learn(table, new, hold_learners)
    else:
        counters = np.array([(n.events_since_redraw, n.redraw_period) for n in table.learners])
        has_events = table.stats["has_events"].copy()
        aims = [learner.quiz_type for learner in table.learners]
        begun = np.array([learner.last_event_us is not None for learner in table.learners])
        tested = np.array([bool(learner.quiz_tally) for learner in table.learners])
        last_redraw = _count_to_redraws(
            counters, begun, tested, table.owner, has_events, new.events
        )
        if (last_redraw >= 0).any():
            # Stored curves bear on no later update, so only each learner's last redraw matters.
            is_before = np.arange(len(owner)) <= last_redraw[owner]
            _learn(table, new.take(is_before))
            changed |= _redraw(table, last_redraw >= 0)
            new = new.take(~is_before)
        _learn(table, new)
        table.learners = [
            learner._replace(events_since_redraw=since, redraw_period=period)
            for learner, (since, period) in zip(table.learners, counters.tolist(), strict=True)
        ]
        if aims != [learner.quiz_type for learner in table.learners]:
            table.known_rules = None
    rows = changed.nonzero()[0]
    stats = table.stats.take(rows)
    set_due_times(table.model, table.rules.take(rows), table.states.take(rows, axis=0), stats)
    table.stats.put(rows, stats)
    return table


def _learn(table: MemoryTable, new: TableEvents, hold_learners: bool = False) -> None:
    log = Log(new.events, table.catalog, new.quiz_types, len(table.learners))
    rows, learners = log.memories.item.astype(np.intp), [*table.learners]
    states, before = table.states.take(rows, axis=0), [learner.state for learner in learners]
    stats, latest_us = table.stats.take(rows), [learner.last_event_us for learner in learners]
    opening = _unfitted_first_answers(log, stats, new)
    outputs = Outputs(np.empty(len(log) if len(opening) else 0, PREDICTION))
    replayed = replay(table.model, log, before, states, hold_learner=hold_learners, outputs=outputs)
    advance_review_stats(stats, log, spread_seeds(table.items.name[rows]), latest_us, new.due_us)
    if len(opening) and new.unfitted_us is not None:
        opening, answers = first_answers(table.model, log, outputs.predictions["recall"], opening)
        stats["first_answer"][log.memories.of_event[opening]] = answers
        stats["first_answer_us"][log.memories.of_event[opening]] = new.unfitted_us[opening]

    skills = [learner.skill_stats for learner in learners]
    if table.policies.skills:
        stats["is_question"] = table.items.take(rows).having(table.policies.skills)
        floors = table.model.quiz_records(log.quiz_types)["guessing_floor"]
        skills = advance_skill_stats(skills, log, table.items.tags, floors)

    tallies = [learner.quiz_tally for learner in learners]
    tallies = tallies if hold_learners else advance_tallies(log, tallies)
    for n, own in enumerate(spans(log.events.learner, len(learners))):
        if own.start == own.stop:
            continue
        aim = learners[n].quiz_type
        if aim is None and not hold_learners:
            is_review = log.events.kind[own.start] == Kind.REVIEW
            aim = log.quiz_types[log.events.quiz[own.start]] if is_review else DEFAULT_QUIZ_TYPE
        learners[n] = learners[n]._replace(
            state=replayed.learners[n],
            last_event_us=int(log.events.time_us[own.stop - 1]),
            quiz_tally=tallies[n],
            quiz_type=aim,
            skill_stats=skills[n],
        )
    table.learners, table.states[rows] = learners, replayed.memories
    table.stats.put(rows, stats)


def _unfitted_first_answers(log: Log, stats: ReviewStats, new: TableEvents) -> NDArray[np.intp]:
    if new.unfitted_us is None or stats["has_events"].all():
        return np.empty(0, np.intp)
    is_new = ~stats["has_events"][log.memories.of_event]
    return np.flatnonzero(opening_reviews(log) & is_new & (new.unfitted_us > 0))


def _redraw(table: MemoryTable, of_learner: Mask) -> Mask:
    table.learners = [
        each._replace(quiz_type=usual_quiz_type(each.quiz_tally, DEFAULT_QUIZ_TYPE))
        if due
        else each
        for each, due in zip(table.learners, of_learner.tolist(), strict=True)
    ]
    redrawn: Mask = of_learner[table.owner] & table.stats["seen"]
    rows = np.flatnonzero(redrawn)
    rows = rows[table.owner[rows].argsort(kind="stable")]
    for own in np.split(rows, 1 + np.flatnonzero(np.diff(table.owner[rows]))) if len(rows) else ():
        state, states = table.learners[table.owner[own[0]]].state, table.states.take(own, axis=0)
        curves = lasting_curves(table.model, state, table.take(own).catalog, states)
        table.states[own] = with_curves(states, curves)
    return redrawn


@kernel
def _count_to_redraws(
    counters: NDArray[np.int64],
    begun: Mask,
    tested: Mask,
    owner: NDArray[np.intp],
    has_events: Mask,
    events: Events,
) -> NDArray[np.int64]:
    """Move each learner's count and period on. Returns the event of their last redraw, or -1."""
    last, memories = np.full(len(counters), -1), np.zeros(len(counters), np.int64)
    for row in range(len(owner)):
        memories[owner[row]] += has_events[row]
    for n in range(len(events.item)):
        learner, row = events.learner[n], events.item[n]
        ends_study = events.kind[n] == Kind.REVIEW and not tested[learner] and begun[learner]
        begun[learner] = True
        tested[learner] |= events.kind[n] == Kind.REVIEW
        memories[learner] += not has_events[row]
        has_events[row] = True
        counters[learner, 0] += 1
        period = max(counters[learner, 1], FEWEST_EVENTS_BETWEEN_REDRAWS)
        if ends_study or counters[learner, 0] >= period:
            counters[learner, 0] = 0
            counters[learner, 1] = memories[learner] // MEMORIES_REDRAWN_PER_EVENT
            last[learner] = n
    return last
