"""The training loss and its exact gradient: walk each learner forward with a tape, then back."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from app.model.answer import is_answer, read_answer
from app.model.fit.reverse_terms import Frame
from app.model.fit.reverse_update import step_back
from app.model.kernels.compiled import Floats, Records, inner, kernel
from app.model.kernels.forward import Inputs, Outputs, State, records_of, walk
from app.model.log import Kind
from app.model.records import LASTING_TERMS, TERMS, TRACE
from app.model.terms import EventRecords


class Scoring(NamedTuple):
    """By row: how much a review's loss counts, and what its prediction is scored against."""

    weight: Floats
    target: Floats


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
            tags_noted = walk(inputs, state, tape, start, stop)
            loss += _walk_back(inputs, states, tape, gradients, (start, stop), tags_noted)
            start = stop
    return loss


@kernel
def _walk_back(
    inputs: Inputs,
    states: tuple[State, State],
    tape: Outputs,
    gradients: Gradients,
    run: tuple[int, int],
    tags_noted: int,
) -> float:
    (state, d_state), (start, stop), events = states, run, inputs.events
    shared, loss = inputs.shared[0], 0.0
    blank, d_traces = np.zeros(1, TRACE), np.empty(1, TRACE)
    for row in range(stop - 1, start - 1, -1):
        if not (is_answer(events.kind[row]) or events.kind[row] == Kind.RESET):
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
                d_state.tags,
                records.slots,
            )
            d_traces[0] = blank[0]
            at = Frame(shared, records, trace)
            d = Frame(gradients.shared[chunk], d_records, d_traces[0])
            tags_noted -= len(records.slots)
            if answer.tested:
                weight, target = gradients.scoring.weight[row], gradients.scoring.target[row]
                own_loss, d.trace.recall = _log_loss(trace.recall, target, weight)
                loss += own_loss
            step_back(at, d, answer, tape.tags[tags_noted:])
        state.memories[memory] = trace.memory

    # The learner began with the shared weights and spreads.
    d_shared = gradients.shared[start // gradients.chunk_size]
    d_learner = d_state.learners[events.learner[start]]
    for i in range(LASTING_TERMS):
        d_shared.weight[i] += d_learner.weights[i]
    for i in range(TERMS):
        d_shared.spread[i] += d_learner.covariance[i, i] * 2 * shared.spread[i]
    return loss


@inner
def _log_loss(recall: float, target: float, weight: float) -> tuple[float, float]:
    """The weighted loss, and its derivative in `recall`."""
    loss = -target * math.log(recall) - (1 - target) * math.log(1 - recall)
    return weight * loss, weight * (recall - target) / (recall * (1 - recall))
