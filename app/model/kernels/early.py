"""Takes the step over a log, and on the way asks about reviews that are still days off."""

import math

import numpy as np
from numpy.typing import NDArray

from app.model.curve import chance_known, days_since, guessing_floor, has_been_seen, with_guessing
from app.model.draw import present_curve
from app.model.kernels.compiled import Floats, kernel
from app.model.kernels.forward import Inputs, Outputs, State, records_of, walk
from app.model.log import Kind
from app.model.records import TRACE


@kernel
def walk_asking_early(
    inputs: Inputs, state: State, outputs: Outputs, leads_us: NDArray[np.int64], recall: Floats
) -> None:
    """Write each review's recall as it stood each of `leads_us` before, in a column for each."""
    shared, events, scratch = inputs.shared[0], inputs.events, np.empty(1, TRACE)
    curve, asked = scratch[0].curve, np.zeros(len(leads_us), np.int64)
    for row in range(len(recall)):
        for column, lead_us in enumerate(leads_us):
            for later in range(asked[column], len(recall)):
                too_far = events.time_us[later] - lead_us >= events.time_us[row]
                if too_far or events.learner[later] != events.learner[row]:
                    break
                asked[column], records = later + 1, records_of(inputs, state, later)
                if events.kind[later] == Kind.REVIEW and has_been_seen(records.memory):
                    present_curve(curve, scratch[0].topic, scratch[0].question, shared, records)
                    days = days_since(curve, events.time_us[later])
                    known = chance_known(shared, curve, days, records.quiz)
                    floor = guessing_floor(records.quiz, events.choices[later])
                    recall[later, column] = with_guessing(known, floor)

            # The question was about a memory that has since changed.
            memory = state.memories[inputs.memory_of_event[row]]
            if not has_been_seen(memory) or memory.curve.time_us > events.time_us[row] - lead_us:
                recall[row, column] = math.nan
        walk(inputs, state, outputs, row, row + 1)
