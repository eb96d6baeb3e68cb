"""How likely is this person to get this item right?"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import fields
from itertools import accumulate, pairwise
from typing import NamedTuple

import numpy as np

from app.model.kernels.compiled import Floats
from app.model.predict import explain, recall_at
from app.schedule.memories.memory_table import HALF, STRENGTH_RECALL, MemoryTable
from app.service.core import Service
from app.service.ingest.state import QUICK_REPLAY_EVENTS
from app.service.query.history import curves_as_of
from app.service.query.questions import Enquiry, Explanation, Prediction
from app.service.snapshot import Snapshot, present_us, read_snapshots


class _Asked(NamedTuple):
    """An enquiry, with a row of some table and a time for each question."""

    enquiry: Enquiry
    rows: Sequence[int]
    at_us: list[int]


def predict(
    service: Service, enquiries: Sequence[Enquiry], quick: bool = False
) -> list[list[Prediction] | None]:
    """With `quick`, None for each enquiry that needs a long history replayed."""
    names = [[*dict.fromkeys(question.item for question in each.questions)] for each in enquiries]
    wanted = [(each.user, items) for each, items in zip(enquiries, names, strict=True)]
    found: dict[int, list[Prediction]] = {}
    with service.database.read() as connection:
        snapshots = read_snapshots(service, connection, wanted)
    for snapshot, positions in snapshots:
        table, version, present = snapshot.table, snapshot.edition.version, {}
        bounds = pairwise(accumulate((len(names[n]) for n in positions), initial=0))
        for n, user, own in zip(positions, snapshot.users, bounds, strict=True):
            row_of, now_us = dict(zip(names[n], range(*own), strict=True)), present_us(user)
            questions = enquiries[n].questions
            at_us = [now_us if q.at_us is None else q.at_us for q in questions]
            asked = _Asked(enquiries[n], [row_of[q.item] for q in questions], at_us)
            if user.last_event_us is None or min(at_us) >= user.last_event_us:
                present[n] = asked
            elif not quick or user.event_count <= QUICK_REPLAY_EVENTS:
                found[n] = _from_the_past(service, snapshot, asked)
        seen, group = table.stats["seen"].tolist(), list(present.values())
        answers = _read_together(version, table, table.present_curves(), seen, group)
        found.update(zip(present, answers, strict=True))
    return [found.get(position) for position in range(len(enquiries))]


def _from_the_past(service: Service, snapshot: Snapshot, asked: _Asked) -> list[Prediction]:
    table = snapshot.table.take(np.array(asked.rows))
    user, table.learners = snapshot.users[table.owner[0]], [table.learners[table.owner[0]]]
    table.owner = np.zeros_like(table.owner)
    curves, seen = curves_as_of(service, user, table, np.array(asked.at_us))
    group = [asked._replace(rows=range(len(table)))]
    return next(_read_together(snapshot.edition.version, table, curves, seen.tolist(), group))


def _read_together(
    version: int, table: MemoryTable, curves: Floats, seen: list[bool], group: Sequence[_Asked]
) -> Iterator[list[Prediction]]:
    """One call of the model serves all, which is most of what batching requests saves."""
    strength, half_life = (table.days_until(curves, r).tolist() for r in (STRENGTH_RECALL, HALF))
    rows, aims = [row for each in group for row in each.rows], table.quiz_types()
    questions = [question for each in group for question in each.enquiry.questions]
    quiz_types = [q.quiz_type or aims[row] for q, row in zip(questions, rows, strict=True)]
    by_quiz = defaultdict(list)
    for n, question in enumerate(questions):
        by_quiz[quiz_types[n], question.choices or 0].append(n)
    asked, times_us = curves[rows], np.array([at for each in group for at in each.at_us])
    recall, parts = np.empty(len(rows)), np.empty((len(rows), len(fields(Explanation))))
    for quiz, alike in by_quiz.items():
        recall[alike] = recall_at(table.model, asked[alike], times_us[alike], *quiz)
        if any(each.enquiry.explain for each in group):
            parts[alike] = np.transpose(explain(table.model, asked[alike], times_us[alike], *quiz))

    predictions = [
        Prediction(q.item, at_us, quiz, chance, strength[row], half_life[row], seen[row], version)
        for q, at_us, quiz, chance, row in zip(
            questions, times_us.tolist(), quiz_types, recall.tolist(), rows, strict=True
        )
    ]
    start = 0
    for each in group:
        own = slice(start, start := start + len(each.rows))
        if each.enquiry.explain:
            for prediction, row in zip(predictions[own], parts[own].tolist(), strict=True):
                prediction.explanation = Explanation(*row)
        yield predictions[own]
