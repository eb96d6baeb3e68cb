"""How likely is this person to get this item right?"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import fields
from itertools import accumulate, pairwise
from typing import NamedTuple

import numpy as np

from app.model.predict import days_until, explain, recall_at
from app.schedule.memories.memory_table import HALF, LONGEST_DAYS, STRENGTH_RECALL, MemoryTable
from app.service.query.history import Readings, readings_as_of
from app.service.query.questions import Enquiry, Explanation, Prediction
from app.service.state.context import Context
from app.service.state.requests import Asked, memories_named


class _Asked(NamedTuple):
    """An enquiry, with a row of some table and a time for each question."""

    enquiry: Enquiry
    rows: Sequence[int]
    at_us: list[int]


def predict(asked: Asked[Enquiry]) -> list[list[Prediction] | None]:
    """None for a quick one that is about the past."""
    names = [[*dict.fromkeys(question.item for question in each.questions)] for _, each in asked]
    table = memories_named([(context, own) for (context, _), own in zip(asked, names, strict=True)])
    found, present, bounds = {}, {}, pairwise(accumulate(map(len, names), initial=0))
    for n, ((context, enquiry), own) in enumerate(zip(asked, bounds, strict=True)):
        row_of, questions = dict(zip(names[n], range(*own), strict=True)), enquiry.questions
        at_us = [context.at_us if q.at_us is None else q.at_us for q in questions]
        placed = _Asked(enquiry, [row_of[q.item] for q in questions], at_us)
        if not context.learner.is_after(min(at_us)):
            present[n] = placed
        elif not context.quick:
            found[n] = _from_the_past(context, table, placed)
    answers = _read_together(asked[0][0], Readings.of(table), [*present.values()])
    found.update(zip(present, answers, strict=True))
    return [found.get(position) for position in range(len(asked))]


def _from_the_past(context: Context, table: MemoryTable, asked: _Asked) -> list[Prediction]:
    past = readings_as_of(context, table.items.take(np.array(asked.rows)), np.array(asked.at_us))
    return next(_read_together(context, past, [asked._replace(rows=range(len(asked.rows)))]))


def _read_together(
    context: Context, readings: Readings, group: Sequence[_Asked]
) -> Iterator[list[Prediction]]:
    """One call of the model serves all, which is most of what batching requests saves."""
    model, version = context.learner.table.model, context.learner.configuration.version
    curves, seen, aims = readings.curves, readings.seen.tolist(), readings.aims.tolist()
    days = np.empty((2, len(curves)))
    for aim in set(aims):
        alike = np.flatnonzero(readings.aims == aim)
        days[:, alike] = [days_until(model, curves[alike], r, aim) for r in (STRENGTH_RECALL, HALF)]
    strength, half_life = np.minimum(days, LONGEST_DAYS).tolist()
    rows = [row for each in group for row in each.rows]
    questions = [question for each in group for question in each.enquiry.questions]
    quiz_types = [q.quiz_type or aims[row] for q, row in zip(questions, rows, strict=True)]
    by_quiz = defaultdict(list)
    for n, question in enumerate(questions):
        by_quiz[quiz_types[n], question.choices or 0].append(n)
    asked, times_us = curves[rows], np.array([at for each in group for at in each.at_us])
    recall, parts = np.empty(len(rows)), np.empty((len(rows), len(fields(Explanation))))
    for quiz, own_rows in by_quiz.items():
        recall[own_rows] = recall_at(model, asked[own_rows], times_us[own_rows], *quiz)
        if any(each.enquiry.explain for each in group):
            explained = explain(model, asked[own_rows], times_us[own_rows], *quiz)
            parts[own_rows] = np.transpose(explained)

    predictions = [
        Prediction(q.item, at_us, quiz, chance, strength[row], half_life[row], seen[row], version)
        for q, at_us, quiz, chance, row in zip(
            questions, times_us.tolist(), quiz_types, recall.tolist(), rows, strict=True
        )
    ]
    start = 0
    for each in group:
        own = slice(start, start + len(each.rows))
        start = own.stop
        if each.enquiry.explain:
            for prediction, row in zip(predictions[own], parts[own].tolist(), strict=True):
                prediction.explanation = Explanation(*row)
        yield predictions[own]
