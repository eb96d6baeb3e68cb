"""What to study now, how much is coming, and who needs a reminder."""

from collections.abc import Sequence
from datetime import date
from typing import NamedTuple

import numpy as np

from app.events.event import STUDY
from app.model.predict import recall_at
from app.schedule.due import NEVER_US
from app.schedule.plan import Workload, follow_plan, scheduled_workload
from app.schedule.policy import Rows
from app.schedule.queue import Allowance, build_queue, fitting_quiz
from app.service.core import Service
from app.service.planning.days import Clock
from app.service.planning.desk import Desk
from app.service.planning.learner import Learner
from app.store import planning
from app.store.planning import DueCount

_EASIER_QUIZ_TYPE = "recognition"
_USERS_READ_AT_ONCE = 200
MOST_USERS_CHECKED = 5000


class QueueRequest(NamedTuple):
    user: str
    at_us: int | None
    tag: str | None
    limit: int
    minutes: float | None
    ahead: bool
    quiz_types: Sequence[str]


class Entry(NamedTuple):
    item: str
    recall: float
    due_at: int | None
    kind: str
    quiz_type: str
    seconds: float


class Agenda(NamedTuple):
    at_us: int
    entries: list[Entry]
    due_count: int
    minutes_left_today: float | None
    model_version: int


def queue(service: Service, request: QueueRequest) -> Agenda:
    with service.database.snapshot() as connection:
        learner = Learner.read(service, connection, request.user, request.at_us)
        soon = None if request.ahead else learner.soon(days=1)
        desk = Desk.for_days(connection, learner, request.tag, soon, new_days=1)
        at_us, calendar = learner.at_us, desk.calendar(days=1)
        sitting = calendar.sitting(0, at_us, due_by_us=at_us)
        asked = [] if request.minutes is None else [Allowance(60 * request.minutes)]
        sitting = sitting._replace(seconds=[*sitting.seconds, *asked], ahead=request.ahead)
        rows, times, due_count = build_queue(desk.pile, sitting, desk.wanted)
        entries = _entries(desk, rows[: request.limit], times.tolist(), request.quiz_types)
    left = next(r for r in calendar.seconds if r.tag in (request.tag, None)).on(0).amount
    minutes_left = None if np.isinf(left) else left / 60
    return Agenda(at_us, entries, due_count, minutes_left, learner.edition.version)


def _entries(desk: Desk, rows: Rows, seconds: list[float], offered: Sequence[str]) -> list[Entry]:
    if not len(rows):
        return []
    learner, aimed_at = desk.learner, desk.policy.quiz_type
    chosen = desk.part(rows)
    places = chosen.shelf.locate(desk.shelf.ids[rows])[0]
    curves, times_us = chosen.curves()[places], np.full(len(rows), learner.at_us)
    types = sorted(offered or {aimed_at, _EASIER_QUIZ_TYPE, *desk.habits.quiz_types})
    recall = {t: recall_at(learner.edition.model, curves, times_us, t) for t in {aimed_at, *types}}
    suggested = fitting_quiz(np.array([recall[quiz_type] for quiz_type in types]))

    entries = []
    for n, row in enumerate(rows):
        standing, due_us = desk.held.standings[row], int(desk.held.due_us[row])
        kind = "retry" if standing["missed"] else "review"
        entries.append(
            Entry(
                chosen.shelf.names[places[n]],
                float(recall[aimed_at][n]),
                None if due_us == NEVER_US else due_us,
                "new" if not standing["seen"] else "ahead" if due_us > learner.at_us else kind,
                types[suggested[n]] if standing["seen"] else STUDY,
                seconds[n],
            )
        )
    return entries


class Forecast(NamedTuple):
    clock: Clock
    dates: list[date]
    starts_us: list[int]
    load: Workload
    overdue: int
    model_version: int


def forecast(
    service: Service, user: str, at_us: int | None, tag: str | None, days: int, plan: bool
) -> Forecast:
    with service.database.snapshot() as connection:
        learner = Learner.read(service, connection, user, at_us)
        desk = Desk.for_days(connection, learner, tag, learner.soon(days), days if plan else 0)
        calendar, pile = desk.calendar(days), desk.pile
        deck, wanted = desk.deck() if plan else None, desk.wanted
    if deck:
        load = follow_plan(deck, pile, wanted, desk.policy, calendar, np.random.default_rng(0))
    else:
        load = scheduled_workload(pile, wanted, desk.policy, calendar)
    return Forecast(
        learner.clock,
        learner.clock.dates(learner.at_us, days),
        calendar.bounds_us[:-1],
        load,
        int(np.count_nonzero(wanted & (pile.due_us <= learner.at_us))),
        learner.edition.version,
    )


def users_with_due(
    service: Service, at_us: int, min_count: int, since_us: int | None, after: str, limit: int
) -> tuple[list[DueCount], str | None]:
    """A page of users by name, and the name to go on from. A sparse page may end early."""
    found: list[DueCount] = []
    for _ in range(MOST_USERS_CHECKED // _USERS_READ_AT_ONCE):
        with service.database.read() as connection:
            counts = planning.due_counts(connection, at_us, since_us, after, _USERS_READ_AT_ONCE)
        found += [each for each in counts if each.count_due >= min_count]
        if len(found) > limit:
            return found[:limit], found[limit - 1].user
        if len(counts) < _USERS_READ_AT_ONCE:
            return found, None
        after = counts[-1].user
    return found, after
