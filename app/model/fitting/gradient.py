"""The training loss and its exact gradient: walk each learner forward with a tape, then back."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from app.model.compiled import Records, inner, kernel
from app.model.fitting.reverse_curve import Frame
from app.model.fitting.reverse_step import curve_back, recall_back, step_back
from app.model.forgetting import chance_known, has_been_seen, with_guessing
from app.model.log import Kind
from app.model.state import TERMS, TRACE
from app.model.step import Answer, Subject, read_answer
from app.model.walk import Course, Notes, State, subject_of, walk

# Schedules rest on `recall_ahead`, so its loss counts too, on gaps long enough to be scheduled.
AHEAD_WEIGHT = 0.3
AHEAD_DAYS = 0.5


class Gradients(NamedTuple):
    """One row for each chunk of events. Their scatter tells the optimiser the loss's curvature."""

    chunk_size: int
    shared: Records
    quizzes: Records  # by chunk and column; the last column is for the types that are not fitted
    column_of_quiz: NDArray[np.int64]


@kernel
def add_gradients(
    course: Course, state: State, d_state: State, tape: Notes, gradients: Gradients
) -> float:
    """Returns the loss. `d_state` must be zeros, and the tape must hold the longest history."""
    learner, states, loss, start = course.events.learner, (state, d_state), 0.0, 0
    for stop in range(1, len(learner) + 1):
        if stop == len(learner) or learner[stop] != learner[start]:
            skills_noted = walk(course, state, tape, start, stop)
            loss += _walk_back(course, states, tape, gradients, (start, stop), skills_noted)
            start = stop
    return loss


@kernel
def _walk_back(
    course: Course,
    states: tuple[State, State],
    tape: Notes,
    gradients: Gradients,
    run: tuple[int, int],
    skills_noted: int,
) -> float:
    (state, d_state), (start, stop), events = states, run, course.events
    shared, loss = course.shared[0], 0.0
    blank, d_traces = np.zeros(1, TRACE), np.empty(1, TRACE)
    for row in range(stop - 1, start - 1, -1):
        if events.kind[row] > Kind.RESET:
            continue
        memory, trace = course.memory_of_event[row], tape.traces[row - start]
        if events.kind[row] == Kind.RESET:
            d_state.memories[memory] = blank[0].memory
        else:
            subject, answer = subject_of(course, state, row), read_answer(events, row)
            chunk, column = row // gradients.chunk_size, gradients.column_of_quiz[events.quiz[row]]
            d_subject = Subject(
                d_state.learners[events.learner[row]],
                d_state.memories[memory],
                subject.item,
                gradients.quizzes[chunk, column],
                d_state.skills,
                subject.slots,
            )
            d_traces[0] = blank[0]
            at = Frame(shared, subject, trace)
            d = Frame(gradients.shared[chunk], d_subject, d_traces[0])
            skills_noted -= len(subject.slots)
            loss += _event_back(at, d, answer, tape.skills[skills_noted:])
        state.memories[memory] = trace.memory

    # The learner began with the shared weights and spreads.
    d_shared = gradients.shared[start // gradients.chunk_size]
    d_learner = d_state.learners[events.learner[start]]
    for i in range(TERMS):
        d_shared.weight[i] += d_learner.weights[i]
        d_shared.spread[i] += d_learner.covariance[i, i] * 2 * shared.spread[i]
    return loss


@inner
def _event_back(at: Frame, d: Frame, answer: Answer, skills_before: Records) -> float:
    trace, loss = at.trace, 0.0
    if answer.tested:
        loss, d.trace.recall = _log_loss(trace.recall, answer.result)
    step_back(at, d, answer, skills_before)

    if answer.tested and has_been_seen(trace.memory) and trace.days > AHEAD_DAYS:
        curve = trace.memory.curve
        known = chance_known(at.shared, curve, trace.days, at.subject.quiz)
        ahead, d_recall = _log_loss(with_guessing(known, trace.guessing_floor), answer.result)
        d_log_odds = recall_back(at, d, answer, known, AHEAD_WEIGHT * d_recall, 0.0)
        curve_back(at, d, curve, d.subject.memory.curve, d_log_odds)
        loss += AHEAD_WEIGHT * ahead
    return loss


@inner
def _log_loss(recall: float, result: float) -> tuple[float, float]:
    """The loss, and its derivative in `recall`."""
    loss = -result * math.log(recall) - (1 - result) * math.log(1 - recall)
    return loss, (recall - result) / (recall * (1 - recall))
