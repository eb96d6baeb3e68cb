"""Takes the step over a run of events."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from app.model.answer import read_answer
from app.model.curve import chance_known, has_been_seen, with_guessing
from app.model.draw import EventRecords
from app.model.kernels.compiled import Record, Records, floats, inlined, inner, kernel
from app.model.kernels.skill_slots import SkillSlots
from app.model.log import Events, Kind
from app.model.memory import note_reschedule
from app.model.records import CURVE, MEMORY, SKILL, TRACE, Term
from app.model.update import step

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
    skill_slots: SkillSlots
    hold_learner: bool = False


class State(NamedTuple):
    learners: Records
    memories: Records
    skills: Records


class Outputs(NamedTuple):
    """What to write down on the way. An empty array is not wanted."""

    predictions: Records = np.empty(0, PREDICTION)  # by row; only reviews are written
    traces: Records = np.empty(0, TRACE)  # from the start of the run
    skills: Records = np.empty(0, SKILL)  # as each step found them
    curves: Records = np.empty(0, CURVE)  # by row: the one that its prediction was read from


@inlined
def records_of(inputs: Inputs, state: State, row: int) -> EventRecords:
    memory, skill_slots = inputs.memory_of_event[row], inputs.skill_slots
    return EventRecords(
        state.learners[inputs.events.learner[row]],
        state.memories[memory],
        inputs.effects[inputs.effects_of_event[row]],
        inputs.quizzes[inputs.events.quiz[row]],
        state.skills,
        skill_slots.slots[skill_slots.slot_start[memory] : skill_slots.slot_start[memory + 1]],
    )


@kernel
def walk(inputs: Inputs, state: State, outputs: Outputs, start: int, stop: int) -> int:
    """Update `state` with rows `start` to `stop`. Returns the number of skills noted."""
    shared, events, taping = inputs.shared[0], inputs.events, len(outputs.traces) > 0
    traces = outputs.traces if taping else np.empty(1, TRACE)
    unseen, skills_noted = np.zeros(1, MEMORY), 0
    for row in range(start, stop):
        if events.kind[row] == Kind.RESCHEDULE:
            note_reschedule(state.memories[inputs.memory_of_event[row]], events.duration_ms[row])
        if events.kind[row] > Kind.RESET:
            continue
        records, trace = records_of(inputs, state, row), traces[row - start if taping else 0]
        if events.kind[row] == Kind.RESET:
            trace.memory = records.memory
            state.memories[inputs.memory_of_event[row]] = unseen[0]
            continue
        if taping:
            for slot in records.slots:
                outputs.skills[skills_noted] = state.skills[slot]
                skills_noted += 1

        answer = read_answer(events, row)
        step(shared, records, answer, trace, not inputs.hold_learner)

        if len(outputs.curves):
            outputs.curves[row] = trace.curve
        if answer.tested and len(outputs.predictions):
            prediction = outputs.predictions[row]
            prediction.recall, prediction.recall_ahead = trace.recall, math.nan
            prediction.score, prediction.information = trace.score, trace.information
            prediction.slowness = math.nan if math.isnan(answer.log_duration) else trace.slowness
            prediction.advantage = _advantage(shared, records.item, trace)
            if has_been_seen(trace.memory):
                known = chance_known(shared, trace.memory.curve, trace.days, records.quiz)
                prediction.recall_ahead = with_guessing(known, trace.guessing_floor)
    return skills_noted


@inner
def _advantage(shared: Record, item: Record, trace: Record) -> float:
    """The log-odds by which the learner was above average: what discrimination multiplies."""
    x, weights = trace.terms, trace.weights
    sight = Term.FIRST_SIGHT.value if trace.unpractised else Term.SEEN.value
    skill_and_form = weights[Term.SKILL] * x[Term.SKILL] + weights[Term.FORM] * x[Term.FORM]
    level = weights[Term.LEVEL] + weights[sight] - shared.weight[Term.LEVEL] - shared.weight[sight]
    return float(level + skill_and_form / (1 + item.discrimination))
