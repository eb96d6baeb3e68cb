"""How likely is this person to get this item right, and when should they review it?"""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from sqlalchemy import Connection

from app.model.curve import explain, recall_at
from app.schedule.due import NEW, Due, schedule
from app.service.core import Service
from app.service.past import curves_as_of
from app.service.standpoint import HALF, STRENGTH_RECALL, Standpoint, capped_days, present_us
from app.store.memories import Subject, look_up, memories_page
from app.store.users import find_users


class Question(NamedTuple):
    item: str
    at_us: int | None = None
    quiz_type: str | None = None
    choices: int | None = None


class Enquiry(NamedTuple):
    user: str
    questions: Sequence[Question]
    explain: bool = False


class Answers(NamedTuple):
    """Each list has one entry for each question."""

    model_version: int
    at_us: list[int]
    quiz_type: list[str]
    recall: list[float]
    strength_days: list[float]
    half_life_days: list[float]
    seen: list[bool]
    explanation: list[dict[str, float]] | None


class NextReview(NamedTuple):
    due: Due
    quiz_type: str
    model_version: int


def standpoints(
    service: Service, connection: Connection, wanted: Sequence[tuple[str, Iterable[str]]]
) -> list[Standpoint]:
    """For each user and items, the present state. An item named twice appears once."""
    distinct = [(user, list(dict.fromkeys(items))) for user, items in wanted]
    users, subjects = look_up(connection, ((u, item) for u, items in distinct for item in items))
    return [
        Standpoint.stored(
            service.edition(connection, users[user].edition),
            users[user],
            [subjects[user, item] for item in items],
        )
        for user, items in distinct
    ]


def answer(service: Service, enquiries: Sequence[Enquiry]) -> list[Answers]:
    with service.database.read() as connection:
        wanted = [(each.user, [q.item for q in each.questions]) for each in enquiries]
        found = standpoints(service, connection, wanted)
        return [_answer(connection, *pair) for pair in zip(enquiries, found, strict=True)]


def _answer(connection: Connection, enquiry: Enquiry, present: Standpoint) -> Answers:
    model, questions, last_us = present.model, enquiry.questions, present.user.last_event_us
    default_us = present_us(present.user)
    at_us = [default_us if q.at_us is None else q.at_us for q in questions]
    times_us = np.array(at_us, np.int64)
    row_of = {subject.item: row for row, subject in enumerate(present.subjects)}
    rows = [row_of[question.item] for question in questions]

    if last_us is not None and min(at_us) < last_us:
        subjects = [present.subjects[row] for row in rows]
        curves, seen = curves_as_of(connection, model, enquiry.user, subjects, times_us)
    else:
        curves, seen = present.curves[rows], present.standings["seen"][rows]

    aimed_at = [present.quiz_types[row] for row in rows]
    quiz_types = [q.quiz_type or usual for q, usual in zip(questions, aimed_at, strict=True)]
    by_quiz = defaultdict(list)
    for row, question in enumerate(questions):
        by_quiz[quiz_types[row], question.choices or 0].append(row)
    recall = np.empty(len(questions))
    parts: dict[str, NDArray[np.float64]] = defaultdict(lambda: np.empty(len(questions)))
    for quiz, rows in by_quiz.items():
        recall[rows] = recall_at(model, curves[rows], times_us[rows], *quiz)
        if enquiry.explain:
            for name, part in explain(model, curves[rows], times_us[rows], *quiz)._asdict().items():
                parts[name][rows] = part

    return Answers(
        present.edition.version,
        at_us,
        quiz_types,
        recall.tolist(),
        capped_days(model, curves, STRENGTH_RECALL, aimed_at),
        capped_days(model, curves, HALF, aimed_at),
        seen.tolist(),
        [{name: float(part[row]) for name, part in parts.items()} for row in range(len(recall))]
        if enquiry.explain
        else None,
    )


def stored_due(subject: Subject) -> Due:
    memory = subject.memory
    return Due(memory.due_us, memory.expected_recall, memory.reason) if memory else NEW


def next_reviews(
    service: Service, asked: Sequence[tuple[str, str, Mapping[str, Any]]]
) -> list[NextReview]:
    """For each user, item and what-if policy settings. With no settings, the stored due time."""
    with service.database.read() as connection:
        found = standpoints(service, connection, [(user, [item]) for user, item, _ in asked])
    reviews = []
    for (_, _, what_if), present in zip(asked, found, strict=True):
        if what_if:
            rules = present.rules.overridden(what_if)
            [due] = schedule(present.model, rules, present.states, present.standings)
            [quiz_type] = present.aimed_at(rules)
        else:
            due, [quiz_type] = stored_due(present.subjects[0]), present.quiz_types
        reviews.append(NextReview(due, quiz_type, present.edition.version))
    return reviews


def list_memories(service: Service, name: str, after: int, limit: int) -> Standpoint | None:
    """One page of a user's memories, by item id. None for an unknown user."""
    with service.database.snapshot() as connection:
        for user in find_users(connection, [name]):
            edition = service.edition(connection, user.edition)
            return Standpoint.stored(edition, user, memories_page(connection, name, after, limit))
    return None
