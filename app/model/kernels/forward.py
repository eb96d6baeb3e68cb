"""Takes the step over a run of events."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from app.model.answer import Answer, is_answer, read_answer
from app.model.curve import chance_known, days_since, guessing_floor, has_been_seen, with_guessing
from app.model.kernels.compiled import Record, Records, floats, inlined, inner, kernel
from app.model.kernels.tag_slots import TagSlots
from app.model.log import Events, Kind
from app.model.memory import learn_elsewhere
from app.model.records import CURVE, MEMORY, SKETCH, TAG, TRACE
from app.model.terms import EventRecords
from app.model.update import redraw, step

# For each review: its two predictions, and what the fit of item effects needs.
PREDICTION = np.dtype(
    floats("recall", "recall_ahead", "score", "information", "slowness", "advantage")
)


class Inputs(NamedTuple):
    """The events, and all else that a walk leaves unchanged."""

    shared: Records
    quizzes: Records
    events: Events
    memory_of_event: NDArray[np.int32]
    effects: Records
    effects_of_event: NDArray[np.int32]
    tag_slots: TagSlots
    hold_learner: bool = False
    draws: bool = True  # without curves, both predictions are what the weights alone expect


class State(NamedTuple):
    learners: Records
    memories: Records
    tags: Records


class Outputs(NamedTuple):
    """What to write down on the way. An empty array is not wanted."""

    predictions: Records = np.empty(0, PREDICTION)  # by row; only reviews are written
    traces: Records = np.empty(0, TRACE)  # from the start of the run
    tags: Records = np.empty(0, TAG)  # as each step found them
    curves: Records = np.empty(0, CURVE)  # by row: the one that its prediction was read from


@inlined
def records_of(inputs: Inputs, state: State, row: int) -> EventRecords:
    memory, tag_slots = inputs.memory_of_event[row], inputs.tag_slots
    return EventRecords(
        state.learners[inputs.events.learner[row]],
        state.memories[memory],
        inputs.effects[inputs.effects_of_event[row]],
        inputs.quizzes[inputs.events.quiz[row]],
        state.tags,
        tag_slots.slots[tag_slots.slot_start[memory] : tag_slots.slot_start[memory + 1]],
    )


@kernel
def walk(inputs: Inputs, state: State, outputs: Outputs, start: int, stop: int) -> int:
    """Update `state` with rows `start` to `stop`. Returns the number of tags noted."""
    shared, events, taping = inputs.shared[0], inputs.events, len(outputs.traces) > 0
    traces = outputs.traces if taping else np.empty(1, TRACE)
    unseen, sketches, tags_noted = np.zeros(1, MEMORY), np.empty(1, SKETCH), 0
    for row in range(start, stop):
        kind, sketch = events.kind[row], sketches[0]
        records, trace = records_of(inputs, state, row), traces[row - start if taping else 0]
        if kind == Kind.RESCHEDULE and not has_been_seen(records.memory):
            learn_elsewhere(records.memory, events.time_us[row], events.duration_ms[row])
            redraw(shared, records, sketch)
        if kind == Kind.RESET:
            trace.memory = records.memory
            state.memories[inputs.memory_of_event[row]] = unseen[0]
        if not is_answer(kind):
            continue
        if taping:
            for slot in records.slots:
                outputs.tags[tags_noted] = state.tags[slot]
                tags_noted += 1

        answer = read_answer(events, row)
        step(shared, records, answer, trace, sketch, not inputs.hold_learner, inputs.draws)

        if len(outputs.curves):
            outputs.curves[row] = sketch.old
        if answer.tested and len(outputs.predictions):
            prediction, seen = outputs.predictions[row], has_been_seen(trace.memory)
            prediction.recall, prediction.recall_ahead = (
                trace.recall,
                trace.recall if seen else math.nan,
            )
            prediction.score, prediction.information = trace.score, trace.information
            prediction.slowness = math.nan if math.isnan(answer.log_duration) else trace.slowness
            prediction.advantage = trace.advantage
            if inputs.draws:
                prediction.recall = recall_from(shared, sketch.old, records.quiz, answer)
            if inputs.draws and seen:
                prediction.recall_ahead = recall_from(
                    shared, trace.memory.curve, records.quiz, answer
                )
    return tags_noted


@inner
def recall_from(shared: Record, curve: Record, quiz: Record, answer: Answer) -> float:
    known = chance_known(shared, curve, days_since(curve, answer.time_us), quiz)
    return with_guessing(known, guessing_floor(quiz, answer.choices))
