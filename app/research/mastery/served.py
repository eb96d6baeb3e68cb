"""The mastery that the API would have given just before each encounter of a log."""

from collections.abc import Iterable
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from app.model.answer import read_answer
from app.model.draw import present_curve
from app.model.kernels.compiled import Floats, kernel
from app.model.kernels.forward import Inputs, Outputs, State, recall_from, records_of, walk
from app.model.log import Catalog, Events, Kind
from app.model.model import Model
from app.model.records import LASTING_TERMS, SKETCH
from app.model.replay import new_memories, prepare
from app.model.summaries import Estimate, estimates, is_mastered
from app.model.terms import add_tag_time, fill_terms
from app.research.models.encounters import Encounters


def served_rule(model: Model, met: Encounters) -> NDArray[np.bool_]:
    """Whether a fresh question on the encounter's tag counted as mastered, if it has one."""
    log, count = met.log, len(met.log.catalog.ids)
    tags = [(skill,) if isinstance(skill, str) else () for skill in met.skills]
    ids = np.append(log.catalog.ids, np.full(len(tags), -1))
    # Each question goes into the log as an event that changes nothing.
    questions = Events.of(
        learner=log.events.learner[met.row],
        item=count + met.skill,
        time_us=log.events.time_us[met.row],
        kind=Kind.RESUME,
        quiz=len(log.quiz_types),
    )
    order = np.argsort(np.append(met.row, np.arange(len(log))), kind="stable")
    columns: Iterable[Any] = zip(questions, log.events, strict=True)
    asking = replace(
        log,
        events=Events._make(np.hstack(pair)[order] for pair in columns),
        catalog=Catalog(ids, [*log.catalog.tags, *tags], log.catalog.skills),
        quiz_types=[*log.quiz_types, model.quiz_type],
    )
    inputs, state, _ = prepare(model, asking, None, new_memories(len(asking.memories.item)))
    found = _ask_on_the_way(inputs, state, Outputs(), order, len(met))
    is_tagged = np.array(list(map(bool, tags)))[met.skill]
    return np.asarray(is_tagged & is_mastered(Estimate(*estimates(*found))))


@kernel
def _ask_on_the_way(
    inputs: Inputs, state: State, outputs: Outputs, place: NDArray[np.int64], count: int
) -> Floats:
    """Two rows: each question's recall, and the variance of its log-odds."""
    shared, found, sketches = inputs.shared[0], np.zeros((2, count)), np.empty(1, SKETCH)
    for row, n in enumerate(place):
        if n >= count:
            walk(inputs, state, outputs, row, row + 1)
            continue
        records, answer = records_of(inputs, state, row), read_answer(inputs.events, row)
        sketch, x = sketches[0], sketches[0].terms
        present_curve(sketch.old, sketch, shared, records)
        found[0, n] = recall_from(shared, sketch.old, records.quiz, answer)
        fill_terms(x, shared, records, sketch.topic, False)
        add_tag_time(x, sketch.topic, answer.time_us)
        found[1, n] = sketch.topic.variance
        for i in range(LASTING_TERMS):
            for j in range(LASTING_TERMS):
                found[1, n] += x[i] * records.learner.covariance[i, j] * x[j]
    return found
