"""A course of skills, each with endless fresh questions: the queue beside the rules that apps use.

A student's skill is one memory of a model that was fitted to the log's tags in place of its items.
"""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from itertools import product

import numpy as np

from app.errors import InvalidInputError
from app.model.kernels.compiled import Floats
from app.model.log import MICROSECONDS_PER_DAY, Catalog, Events, Log
from app.model.model import default_model
from app.progress import Progress
from app.research.models.bkt import ForgettingBkt
from app.research.models.dash import Dash
from app.research.models.recurrence import Recurrence
from app.research.simulation.classroom import PACES, QUIZ_TYPE, SKIPPED_SHARE
from app.research.simulation.matrix import Matrix, doubts
from app.research.simulation.measure import Prices
from app.research.simulation.reviews import Reviews, made_up_items
from app.research.simulation.students import RecurrenceStudents
from app.research.simulation.trials import OURS, Results, Size
from app.schedule.course.questions import QuestionBank
from app.schedule.course.study import to_study
from app.schedule.course.syllabus import Syllabus
from app.schedule.memories.apply import TableEvents, apply_events
from app.schedule.memories.memory_table import MemoryTable
from app.schedule.policies.policy import Costs, Policy
from app.schedule.policies.rules import Learner, SharedPolicies
from app.schedule.queue.budgets import DailyBudgets
from app.schedule.queue.pace import Pace
from app.schedule.queue.queue import allocate_days

BEST_RULE = "best rule"
_NEVER_DAYS = 1e6


class QueueTutor:
    """The service's queue on an empty install, asked with `ahead` after each answer."""

    def __init__(self, count: int) -> None:
        names, none = [f"{n:05}" for n in range(count)], made_up_items([])
        policies = SharedPolicies(Policy(QUIZ_TYPE), {}, skills=frozenset(names))
        bank = QuestionBank.of(dict.fromkeys(names), none)
        self.syllabus = Syllabus.of(names, policies, bank, lambda _: none)
        self.table = MemoryTable.unseen(default_model(), policies, [Learner()], none)

    def ask(self, at_us: int) -> int | None:
        bounds_us = (at_us // MICROSECONDS_PER_DAY + np.arange(2)) * MICROSECONDS_PER_DAY
        study = to_study(self.table, self.syllabus, bounds_us[0], at_us)
        budgets = DailyBudgets.of(study.table, Pace(), at_us, bounds_us)
        rows = allocate_days(study, budgets, ahead=True).now()["row"]
        return int(study.table.items.name[rows[0]]) if len(rows) else None

    def hear(self, skill: int, at_us: int, passed: bool) -> None:
        table, question = self.table, made_up_items([-1], [(f"{skill:05}",)])
        fresh = MemoryTable.unseen(table.model, table.policies, table.learners, question)
        events = TableEvents(Events.of(item=[0], time_us=at_us, result=passed), [QUIZ_TYPE])
        table.learners = apply_events(fresh, events).learners


class RuleTutor:
    """Due reviews first, and then each skill until `run` answers in a row are right.

    A review's gap starts at `first_days`, grows 2.5 times at a pass and halves at a miss. With
    nothing due or new, it asks what is nearest to due.
    """

    def __init__(self, count: int, run: int, first_days: float = _NEVER_DAYS) -> None:
        self.run, self.first_us = run, first_days * MICROSECONDS_PER_DAY
        self.streak, self.gap_us, self.last_us = np.zeros((3, count))

    def ask(self, at_us: int) -> int:
        is_learnt = self.gap_us > 0
        lateness = is_learnt * (at_us - self.last_us) / np.maximum(self.gap_us, 1)
        is_time_to_review = is_learnt.all() or lateness.max() >= 1
        return int(lateness.argmax() if is_time_to_review else is_learnt.argmin())

    def hear(self, skill: int, at_us: int, passed: bool) -> None:
        self.streak[skill], self.last_us[skill] = passed * (self.streak[skill] + 1), at_us
        if not self.gap_us[skill]:
            self.gap_us[skill] = self.first_us * (self.streak[skill] >= self.run)
        elif self.gap_us[skill] < _NEVER_DAYS * MICROSECONDS_PER_DAY:
            growth = 2.5 if passed else 0.5
            self.gap_us[skill] = max(self.gap_us[skill] * growth, MICROSECONDS_PER_DAY)


Tutor = QueueTutor | RuleTutor  # each teaches one learner

_TUTORS: dict[str, list[Callable[[int], Tutor]]] = {
    OURS: [QueueTutor],
    "in turn": [partial(RuleTutor, run=0)],
    "3 in a row": [partial(RuleTutor, run=3)],
    BEST_RULE: [
        partial(RuleTutor, run=r, first_days=d) for r in range(4) for d in (2, 6, 15, _NEVER_DAYS)
    ],
}


def simulate_skills(log: Log, size: Size, progress: Progress) -> Matrix:
    prices, by_tag = Prices.of(log), _by_first_tag(log)
    notes, rows = doubts(by_tag), dict[str, dict[str, Results]]()
    for student, kind in {"dash": Dash, "bkt": ForgettingBkt}.items():
        model, rows[student] = kind.fit(by_tag), {}
        for done, (name, tutors) in enumerate(_TUTORS.items()):
            progress(f"Students of {student}", done / len(_TUTORS))
            tried = (_trial(model, tutor, size, prices.review) for tutor in tutors)
            rows[student][name] = max(tried, key=lambda results: results.score().mean())
        progress(f"Students of {student}", 1)
    return Matrix(size, prices, rows, notes, "skills", BEST_RULE)


def _by_first_tag(log: Log) -> Log:
    names, tag = np.unique([own[0] if own else "" for own in log.catalog.tags], return_inverse=True)
    if not len(tagged := log.take(names[tag][log.events.item] != "")):
        raise InvalidInputError("the log has no tags, which are what stands for skills")
    events = tagged.events._replace(item=tag[tagged.events.item].astype(np.int32))
    return replace(tagged, events=events, catalog=Catalog(np.arange(len(names)), [()] * len(names)))


def _trial(
    model: Recurrence, tutor_of: Callable[[int], Tutor], size: Size, costs: Costs
) -> Results:
    """All learners answer in step, each until their time for the day is up."""
    seeds, paces = np.array([*product(range(size.seeds), PACES)]).T
    count, luck = len(paces), np.random.default_rng(0)
    students = RecurrenceStudents(model, made_up_items(range(size.items)), count)
    tutors, every = [tutor_of(size.items) for _ in paces], np.arange(count * size.items)
    known: Floats = np.empty((count, size.days))

    def felt_us(rows: np.ndarray, at_us: int) -> np.ndarray:
        return np.array(paces[rows // size.items] * at_us, np.int64)

    for day, presence in enumerate(luck.random((size.days, size.seeds))):
        at_us = (2 * day + 1) * MICROSECONDS_PER_DAY // 2
        left = 60.0 * size.daily_minutes * (presence[seeds.astype(int)] >= SKIPPED_SHARE)
        while asked := [
            (n, s) for n in np.flatnonzero(left > 0) if (s := tutors[n].ask(at_us)) is not None
        ]:
            who, skills = np.array(asked).T
            rows = who * size.items + skills
            time_us, ungraded = felt_us(rows, at_us), np.zeros(len(rows), np.int8)
            passed = luck.random(len(rows)) < students.recall(rows, time_us)
            students.learn(Reviews(rows, time_us, passed.astype(float), ungraded, QUIZ_TYPE))
            for (n, skill), result in zip(asked, passed.tolist(), strict=True):
                tutors[n].hear(skill, at_us, result)
            left[who] -= np.where(passed, *costs)
            at_us += round(1e6 * costs.pass_seconds)
        recall = students.recall(every, felt_us(every, (day + 1) * MICROSECONDS_PER_DAY))
        known[:, day] = recall.reshape(count, -1).sum(axis=1)
    met = students.seen.reshape(size.seeds, -1).sum(axis=1) / len(PACES)
    return Results(known.reshape(size.seeds, len(PACES), -1).mean(axis=1), met)
