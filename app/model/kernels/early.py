"""Takes the step over a log, and on the way asks about reviews that are still days off."""

import math

import numpy as np
from numpy.typing import NDArray

from app.model.answer import read_answer
from app.model.curve import has_been_seen
from app.model.draw import present_curve
from app.model.kernels.compiled import Floats, kernel
from app.model.kernels.forward import Inputs, Outputs, State, recall_from, records_of, walk
from app.model.log import Kind
from app.model.records import SKETCH


@kernel
def walk_asking_early(
    inputs: Inputs, state: State, outputs: Outputs, leads_us: NDArray[np.int64], recall: Floats
) -> None:
    """Write each review's recall as it stood each of `leads_us` before, in a column for each."""
    shared, events, scratch = inputs.shared[0], inputs.events, np.empty(1, SKETCH)
    curve, asked = scratch[0].old, np.zeros(len(leads_us), np.int64)
    for row in range(len(recall)):
        for column, lead_us in enumerate(leads_us):
            for later in range(asked[column], len(recall)):
                too_far = events.time_us[later] - lead_us >= events.time_us[row]
                if too_far or events.learner[later] != events.learner[row]:
                    break
                asked[column], records = later + 1, records_of(inputs, state, later)
                if events.kind[later] == Kind.REVIEW and has_been_seen(records.memory):
                    present_curve(curve, scratch[0], shared, records)
                    answer = read_answer(events, later)
                    recall[later, column] = recall_from(shared, curve, records.quiz, answer)

            # The question was about a memory that has since changed.
            memory = state.memories[inputs.memory_of_event[row]]
            if not has_been_seen(memory) or memory.curve.time_us > events.time_us[row] - lead_us:
                recall[row, column] = math.nan
        walk(inputs, state, outputs, row, row + 1)
