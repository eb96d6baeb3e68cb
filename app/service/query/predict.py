"""How likely is this person to get this item right, and when should they review it?"""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import partial
from itertools import accumulate
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from sqlalchemy import Connection

from app.model.predict import Explanation, explain, recall_at
from app.schedule.due import NEW, Due, schedule
from app.service.core import Service
from app.service.edition import Edition
from app.service.ingest.state import QUICK_REPLAY_EVENTS
from app.service.query.history import curves_as_of
from app.service.query.snapshot import HALF, STRENGTH_RECALL, Snapshot, capped_days, present_us
from app.store.memories import UserItem, look_up, memories_page
from app.store.users import find_users


class Question(NamedTuple):
    item: str
    at_us: int | None = None
    quiz_type: str | None = None
    choices: int | None = None


as_question: Callable[[Iterable[Any]], Question] = partial(tuple.__new__, Question)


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


class _Prepared(NamedTuple):
    """An enquiry with the curves that answer it. Questions may share a curve."""

    enquiry: Enquiry
    curves: NDArray[np.float64]
    seen: list[bool]
    aimed_at: list[str]
    curve_of: Sequence[int]  # this and the next have an entry for each question
    at_us: list[int]


class NextReview(NamedTuple):
    due: Due
    quiz_type: str
    model_version: int


def snapshots(
    service: Service, connection: Connection, wanted: Sequence[tuple[str, Iterable[str]]]
) -> list[Snapshot]:
    """For each user and items, the present state. An item named twice appears once."""
    distinct = [(user, list(dict.fromkeys(items))) for user, items in wanted]
    users, subjects = look_up(connection, ((u, item) for u, items in distinct for item in items))
    return [
        Snapshot.stored(
            service.edition(connection, users[user].edition),
            users[user],
            [subjects[user, item] for item in items],
        )
        for user, items in distinct
    ]


def answer(
    service: Service, enquiries: Sequence[Enquiry], quick: bool = False
) -> list[Answers | None]:
    """With `quick`, None for each enquiry that needs a long history replayed."""
    by_edition: dict[int, dict[int, _Prepared]] = defaultdict(dict)
    with service.database.read() as connection:
        wanted = [(each.user, [q.item for q in each.questions]) for each in enquiries]
        found = snapshots(service, connection, wanted)
        for position, present in enumerate(found):
            if prepared := _prepare(connection, enquiries[position], present, quick):
                by_edition[present.edition.number][position] = prepared
    answers: dict[int, Answers] = {}
    for group in by_edition.values():
        edition = found[next(iter(group))].edition
        answers.update(zip(group, _read_together(edition, list(group.values())), strict=True))
    return [answers.get(position) for position in range(len(enquiries))]


def _prepare(
    connection: Connection, enquiry: Enquiry, present: Snapshot, quick: bool
) -> _Prepared | None:
    user, default_us = present.user, present_us(present.user)
    at_us = [default_us if q.at_us is None else q.at_us for q in enquiry.questions]
    row_of = {subject.item: row for row, subject in enumerate(present.subjects)}
    rows = [row_of[question.item] for question in enquiry.questions]
    if user.last_event_us is None or min(at_us) >= user.last_event_us:
        seen = present.standings["seen"].tolist()
        return _Prepared(enquiry, present.curves, seen, present.quiz_types, rows, at_us)
    if quick and user.event_count > QUICK_REPLAY_EVENTS:
        return None
    subjects, aimed_at = [present.subjects[row] for row in rows], present.quiz_types
    past = curves_as_of(connection, present.model, user.name, subjects, np.array(at_us, np.int64))
    aims = [aimed_at[row] for row in rows]
    return _Prepared(enquiry, past.curves, past.seen.tolist(), aims, range(len(rows)), at_us)


def _read_together(edition: Edition, group: Sequence[_Prepared]) -> Iterator[Answers]:
    """One call of the model serves all, which is most of what gathering requests saves."""
    model, curves = edition.model, np.concatenate([each.curves for each in group])
    aimed_at = [aim for each in group for aim in each.aimed_at]
    seen = [flag for each in group for flag in each.seen]
    strength = capped_days(model, curves, STRENGTH_RECALL, aimed_at)
    half_life = capped_days(model, curves, HALF, aimed_at)

    firsts = accumulate((len(each.curves) for each in group), initial=0)
    curve_of = [
        first + n for each, first in zip(group, firsts, strict=False) for n in each.curve_of
    ]
    questions = [question for each in group for question in each.enquiry.questions]
    quiz_types = [q.quiz_type or aimed_at[n] for q, n in zip(questions, curve_of, strict=True)]
    by_quiz = defaultdict(list)
    for row, question in enumerate(questions):
        by_quiz[quiz_types[row], question.choices or 0].append(row)
    asked, times_us = curves[curve_of], np.array([at for each in group for at in each.at_us])
    recall, parts = np.empty(len(questions)), np.empty((len(questions), len(Explanation._fields)))
    for quiz, rows in by_quiz.items():
        recall[rows] = recall_at(model, asked[rows], times_us[rows], *quiz)
        if any(each.enquiry.explain for each in group):
            parts[rows] = np.transpose(explain(model, asked[rows], times_us[rows], *quiz))

    recalls, start = recall.tolist(), 0
    for each in group:
        own = slice(start, start := start + len(each.at_us))
        yield Answers(
            edition.version,
            each.at_us,
            quiz_types[own],
            recalls[own],
            [strength[n] for n in curve_of[own]],
            [half_life[n] for n in curve_of[own]],
            [seen[n] for n in curve_of[own]],
            [dict(zip(Explanation._fields, row, strict=True)) for row in parts[own].tolist()]
            if each.enquiry.explain
            else None,
        )


def stored_due(subject: UserItem) -> Due:
    memory = subject.memory
    return Due(memory.due_us, memory.expected_recall, memory.reason) if memory else NEW


def next_reviews(
    service: Service, asked: Sequence[tuple[str, str, Mapping[str, Any]]]
) -> list[NextReview]:
    """For each user, item and what-if policy settings. With no settings, the stored due time."""
    with service.database.read() as connection:
        found = snapshots(service, connection, [(user, [item]) for user, item, _ in asked])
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


def list_memories(service: Service, name: str, after: int, limit: int) -> Snapshot | None:
    """One page of a user's memories, by item id. None for an unknown user."""
    with service.database.snapshot() as connection:
        for user in find_users(connection, [name]):
            edition = service.edition(connection, user.edition)
            return Snapshot.stored(edition, user, memories_page(connection, name, after, limit))
    return None
