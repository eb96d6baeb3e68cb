"""An event as the step reads it."""

import math
from typing import NamedTuple

import numpy as np

from app.model.kernels.compiled import inner
from app.model.log import Events, Kind

# Outside these, an answer time is a slip of the finger or a walk away from the screen.
SHORTEST_MS, LONGEST_MS = 300.0, 120_000.0


class Answer(NamedTuple):
    """A test or a study event. Study counts as a weak pass that tells nothing of the learner."""

    time_us: int
    tested: bool
    practises: bool
    result: float
    grade: int
    log_duration: float  # NaN if not known
    choices: int
    feedback: bool


@inner
def is_answer(kind: int) -> bool:
    return kind <= Kind.STUDY or kind == Kind.PLACEMENT


@inner
def read_answer(events: Events, row: int) -> Answer:
    tested, duration_ms = events.kind[row] != Kind.STUDY, float(events.duration_ms[row])
    timed = tested and duration_ms > 0
    return Answer(
        events.time_us[row],
        tested,
        events.kind[row] != Kind.PLACEMENT,
        np.float64(events.result[row]) if tested else 1.0,
        events.grade[row],
        math.log(min(max(duration_ms, SHORTEST_MS), LONGEST_MS)) if timed else math.nan,
        events.choices[row],
        events.feedback[row],
    )
