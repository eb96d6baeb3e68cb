"""The score that a user or a cohort can expect on a date, with and without more study."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from sqlalchemy import Connection

from app.errors import FieldRefusedError, NotFoundError
from app.model.kernels.compiled import Floats
from app.model.log import MICROSECONDS_PER_DAY
from app.model.predict import recall_at
from app.model.summaries import Estimate, ability
from app.schedule.exam_score import Score, expected_score, mean_of, one_of
from app.schedule.plan import follow_plan
from app.service.core import Service
from app.service.planning.desk import Desk
from app.service.planning.learner import Learner
from app.service.planning.shelf import Shelf
from app.store import items, planning, tags
from app.store.planning import Selection

MOST_ITEMS = 50_000
MOST_USERS = 1000
MOST_PREDICTIONS = 2_000_000
# A day of one learner's plan is one unit of work, and one more for this many items.
_ITEMS_PER_UNIT = 2000
MOST_PLAN_WORK = 5000
_WORK_ON_REPEATS, _MOST_REPEATS = 200, 8


class Exam(NamedTuple):
    tag: str | None
    items: Sequence[str]
    at_us: int | None
    quiz_type: str | None
    choices: int | None
    plan: bool | None  # None: if it is within the limit


class Weak(NamedTuple):
    item: str
    recall: float
    seen: bool


class Prospect(NamedTuple):
    """One learner's."""

    user: str
    at_us: int
    recall: Floats
    seen: NDArray[np.bool_]
    without_study: Score
    with_plan: Score | None
    plan_minutes: float | None


class Readiness(NamedTuple):
    at_us: int
    item_count: int
    unseen_count: float
    without_study: Estimate
    with_plan: Estimate | None
    plan_minutes: float | None
    weakest: list[Weak]
    users: list[Prospect]


def readiness(
    service: Service, user: str | None, cohort: str | None, exam: Exam, weakest: int
) -> Readiness:
    with service.database.snapshot() as connection:
        names = [user] if user is not None else _members(connection, cohort or "")
        shelf = _shelf(connection, exam)
        if len(names) * len(shelf.ids) > MOST_PREDICTIONS:
            cause = f"its users times the items must not be over {MOST_PREDICTIONS:,}"
            raise FieldRefusedError("cohort", cause)
        prospects = []
        for name in names:
            learner = Learner.read(service, connection, name, None)
            if exam.at_us is None:  # a cohort sits together, on the first member's date
                deadline_us = learner.edition.policy_of(learner.user, exam.tag).deadline
                exam = exam._replace(at_us=max(deadline_us or learner.at_us, learner.at_us))
            if exam.at_us is not None and exam.at_us < learner.at_us:
                learner = Learner.read(service, connection, name, exam.at_us)
            prospects.append(_prospect(Desk.of_shelf(learner, shelf, exam.tag), exam, len(names)))

        recall = np.mean([each.recall for each in prospects], axis=0)
        seen = np.mean([each.seen for each in prospects], axis=0)
        rows = np.argsort(recall)[:weakest]
        weak = map(Weak, shelf.names_at(rows), recall[rows].tolist(), (seen[rows] > 0).tolist())
    planned = [each.with_plan for each in prospects if each.with_plan]
    complete = len(planned) == len(prospects)
    return Readiness(
        prospects[0].at_us,
        len(recall),
        float((1 - seen).sum()),
        mean_of([each.without_study for each in prospects]).estimate(),
        mean_of(planned).estimate() if complete else None,
        float(np.mean([each.plan_minutes or 0 for each in prospects])) if complete else None,
        list(weak),
        prospects,
    )


def _members(connection: Connection, cohort: str) -> list[str]:
    names = tags.users_of(connection, cohort, MOST_USERS + 1)
    if not names:
        raise NotFoundError("cohort: no user is in it")
    if len(names) > MOST_USERS:
        raise FieldRefusedError("cohort", f"must not have over {MOST_USERS:,} users")
    return names


def _shelf(connection: Connection, exam: Exam) -> Shelf:
    if exam.tag is None:
        known = items.find_items(connection, set(exam.items))
        unknown = sorted({*exam.items} - {*known})
        ids = [*(item.id for item in known.values()), *range(-len(unknown), 0)]
        return Shelf.of_ids(connection, ids, unknown)
    ids = planning.tagged_ids(connection, exam.tag, MOST_ITEMS + 1)
    if not ids:
        raise NotFoundError("tag: no item has it")
    if len(ids) > MOST_ITEMS:
        raise FieldRefusedError("tag", f"must not have over {MOST_ITEMS:,} items")
    return Shelf(connection, np.sort(ids), [Selection(tags=[exam.tag])])


def _prospect(desk: Desk, exam: Exam, user_count: int) -> Prospect:
    learner, at_us = desk.learner, exam.at_us or 0
    model, item_count = learner.edition.model, len(desk.shelf.ids)
    quiz = exam.quiz_type or desk.policy.quiz_type, exam.choices or 0
    skill = ability(model, learner.user.learner)

    def recall_of(curves: Floats) -> Floats:
        return recall_at(model, curves, np.full(item_count, at_us), *quiz)

    recall = recall_of(desk.curves())
    score, seen = expected_score(recall, skill), desk.held.standings["seen"]
    prospect = Prospect(learner.user.name, at_us, recall, seen.copy(), score, None, None)
    days = max(-((learner.at_us - at_us) // MICROSECONDS_PER_DAY), 0)
    work = user_count * days * (1 + item_count / _ITEMS_PER_UNIT)
    if exam.plan and work > MOST_PLAN_WORK:
        raise FieldRefusedError(
            "plan", "is too long to play out; ask for fewer days, users or items"
        )
    if exam.plan is False or work > MOST_PLAN_WORK:
        return prospect
    if not days:
        return prospect._replace(with_plan=score, plan_minutes=0.0)

    futures, seconds, calendar = [], [], desk.calendar(days)
    for seed in range(int(np.clip(_WORK_ON_REPEATS // work, 1, _MOST_REPEATS))):
        deck, chance = desk.deck(), np.random.default_rng(seed)
        load = follow_plan(deck, desk.pile, None, desk.policy, calendar, chance)
        futures.append(expected_score(recall_of(deck.present_curves(np.arange(item_count))), skill))
        seconds.append(load.seconds.sum())
    return prospect._replace(with_plan=one_of(futures), plan_minutes=float(np.mean(seconds)) / 60)
