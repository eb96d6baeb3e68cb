"""The training loss and its exact gradient: walk each learner forward with a tape, then back."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from app.model.answer import Answer, read_answer
from app.model.curve import chance_known, has_been_seen, with_guessing
from app.model.draw import EventRecords
from app.model.fit.reverse_curve import Frame, log_odds_back
from app.model.fit.reverse_update import recall_back, step_back
from app.model.kernels.compiled import Floats, Records, inner, kernel
from app.model.kernels.forward import Inputs, Outputs, State, records_of, walk
from app.model.log import Kind
from app.model.records import TERMS, TRACE

# Schedules rest on `recall_ahead`, so its loss counts too, on gaps long enough to be scheduled.
AHEAD_WEIGHT = 0.3
AHEAD_DAYS = 0.5


class Scoring(NamedTuple):
    """By row: how much a review's loss counts, and what each prediction is scored against."""

    weight: Floats
    target: Floats
    target_ahead: Floats


class Gradients(NamedTuple):
    """One row for each chunk of events. Their scatter tells the optimiser the loss's curvature."""

    chunk_size: int
    shared: Records
    quizzes: Records  # by chunk and column; the last column is for the types that are not fitted
    column_of_quiz: NDArray[np.int64]
    scoring: Scoring


@kernel
def add_gradients(
    inputs: Inputs, state: State, d_state: State, tape: Outputs, gradients: Gradients
) -> float:
    """Returns the loss. `d_state` must be zeros, and the tape must hold the longest history."""
    learner, states, loss, start = inputs.events.learner, (state, d_state), 0.0, 0
    for stop in range(1, len(learner) + 1):
        if stop == len(learner) or learner[stop] != learner[start]:
            skills_noted = walk(inputs, state, tape, start, stop)
            loss += _walk_back(inputs, states, tape, gradients, (start, stop), skills_noted)
            start = stop
    return loss


@kernel
def _walk_back(
    inputs: Inputs,
    states: tuple[State, State],
    tape: Outputs,
    gradients: Gradients,
    run: tuple[int, int],
    skills_noted: int,
) -> float:
    (state, d_state), (start, stop), events = states, run, inputs.events
    shared, loss = inputs.shared[0], 0.0
    blank, d_traces = np.zeros(1, TRACE), np.empty(1, TRACE)
    for row in range(stop - 1, start - 1, -1):
        if events.kind[row] > Kind.RESET:
            continue
        memory, trace = inputs.memory_of_event[row], tape.traces[row - start]
        if events.kind[row] == Kind.RESET:
            d_state.memories[memory] = blank[0].memory
        else:
            records, answer = records_of(inputs, state, row), read_answer(events, row)
            chunk, column = row // gradients.chunk_size, gradients.column_of_quiz[events.quiz[row]]
            d_records = EventRecords(
                d_state.learners[events.learner[row]],
                d_state.memories[memory],
                records.item,
                gradients.quizzes[chunk, column],
                d_state.skills,
                records.slots,
            )
            d_traces[0] = blank[0]
            at = Frame(shared, records, trace)
            d = Frame(gradients.shared[chunk], d_records, d_traces[0])
            skills_noted -= len(records.slots)
            weight, target, target_ahead = gradients.scoring
            scoring = weight[row], target[row], target_ahead[row]
            loss += _event_back(at, d, answer, tape.skills[skills_noted:], scoring)
        state.memories[memory] = trace.memory

    # The learner began with the shared weights and spreads.
    d_shared = gradients.shared[start // gradients.chunk_size]
    d_learner = d_state.learners[events.learner[start]]
    for i in range(TERMS):
        d_shared.weight[i] += d_learner.weights[i] + d_learner.lasting_weights[i]
        d_shared.spread[i] += d_learner.covariance[i, i] * 2 * shared.spread[i]
    return loss


@inner
def _event_back(
    at: Frame, d: Frame, answer: Answer, skills_before: Records, scoring: tuple[float, ...]
) -> float:
    trace, loss, (weight, target, target_ahead) = at.trace, 0.0, scoring
    if trace.informative:
        loss, d.trace.recall = _log_loss(trace.recall, target, weight)
    step_back(at, d, answer, skills_before)

    if answer.tested and has_been_seen(trace.memory) and trace.days > AHEAD_DAYS:
        curve = trace.memory.curve
        known = chance_known(at.shared, curve, trace.days, at.records.quiz)
        ahead, d_recall = _log_loss(
            with_guessing(known, trace.guessing_floor), target_ahead, weight
        )
        d_log_odds = recall_back(at, d, answer, known, AHEAD_WEIGHT * d_recall, 0.0)
        log_odds_back(at, d, curve, d.records.memory.curve, d_log_odds)
        loss += AHEAD_WEIGHT * ahead
    return loss


@inner
def _log_loss(recall: float, target: float, weight: float) -> tuple[float, float]:
    """The weighted loss, and its derivative in `recall`."""
    loss = -target * math.log(recall) - (1 - target) * math.log(1 - recall)
    return weight * loss, weight * (recall - target) / (recall * (1 - recall))
