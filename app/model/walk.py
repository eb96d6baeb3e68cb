"""Takes the step over a run of events."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from app.model.compiled import Record, Records, floats, inlined, inner, kernel
from app.model.forgetting import chance_known, has_been_seen, sight_term, with_guessing
from app.model.links import Links
from app.model.log import Events, Kind
from app.model.state import MEMORY, SKILL, TRACE, Term
from app.model.step import Subject, read_answer, step

# For each review: its two predictions, and what the fit of item effects needs.
OUTCOME = np.dtype(floats("recall", "recall_ahead", "score", "information", "slowness", "standing"))


class Course(NamedTuple):
    """The events, and all else that a walk leaves unchanged."""

    shared: Records
    quizzes: Records
    events: Events
    memory_of_event: NDArray[np.int32]
    effects: Records
    effects_of_event: NDArray[np.int32]
    links: Links


class State(NamedTuple):
    learners: Records
    memories: Records
    skills: Records


class Notes(NamedTuple):
    """What to write down on the way. An empty array is not wanted."""

    outcomes: Records = np.empty(0, OUTCOME)  # by row; only reviews are written
    traces: Records = np.empty(0, TRACE)  # from the start of the run
    skills: Records = np.empty(0, SKILL)  # as each step found them


@inlined
def subject_of(course: Course, state: State, row: int) -> Subject:
    memory, links = course.memory_of_event[row], course.links
    return Subject(
        state.learners[course.events.learner[row]],
        state.memories[memory],
        course.effects[course.effects_of_event[row]],
        course.quizzes[course.events.quiz[row]],
        state.skills,
        links.slots[links.slot_start[memory] : links.slot_start[memory + 1]],
    )


@kernel
def walk(course: Course, state: State, notes: Notes, start: int, stop: int) -> int:
    """Update `state` with rows `start` to `stop`. Returns the number of skills noted."""
    shared, events, taping = course.shared[0], course.events, len(notes.traces) > 0
    traces = notes.traces if taping else np.empty(1, TRACE)
    unseen, skills_noted = np.zeros(1, MEMORY), 0
    for row in range(start, stop):
        if events.kind[row] > Kind.RESET:
            continue
        subject, trace = subject_of(course, state, row), traces[row - start if taping else 0]
        if events.kind[row] == Kind.RESET:
            trace.memory = subject.memory
            state.memories[course.memory_of_event[row]] = unseen[0]
            continue
        if taping:
            for slot in subject.slots:
                notes.skills[skills_noted] = state.skills[slot]
                skills_noted += 1

        answer = read_answer(events, row)
        step(shared, subject, answer, trace)

        if answer.tested and len(notes.outcomes):
            outcome = notes.outcomes[row]
            outcome.recall, outcome.recall_ahead = trace.recall, math.nan
            outcome.score, outcome.information = trace.score, trace.information
            outcome.slowness = math.nan if math.isnan(answer.log_duration) else trace.slowness
            outcome.standing = _standing(shared, subject.item, trace)
            if has_been_seen(trace.memory):
                known = chance_known(shared, trace.memory.curve, trace.days, subject.quiz)
                outcome.recall_ahead = with_guessing(known, trace.guessing_floor)
    return skills_noted


@inner
def _standing(shared: Record, item: Record, trace: Record) -> float:
    """The log-odds by which the learner was above average: what discrimination multiplies."""
    x, weights, sight = trace.terms, trace.weights, sight_term(trace.memory)
    skill_and_form = weights[Term.SKILL] * x[Term.SKILL] + weights[Term.FORM] * x[Term.FORM]
    level = weights[Term.LEVEL] + weights[sight] - shared.weight[Term.LEVEL] - shared.weight[sight]
    return float(level + skill_and_form / (1 + item.discrimination))
