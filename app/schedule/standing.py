"""What the schedule needs to know of a memory's history, beyond the model's state."""

import numpy as np
from numba import njit
from numpy.typing import NDArray

from app.model.log import Events, Kind, Log

STANDING = np.dtype(
    [
        ("last_event_us", "<i8"),  # the last review or study
        ("held_us", "<i8"),  # the longest gap that ended in a pass, since the last miss
        ("pinned_us", "<i8"),  # the due time that a reschedule set
        ("reviews", "<i4"),
        ("misses", "<i4"),
        ("seen", "?"),
        ("pinned", "?"),
        ("suspended", "?"),
    ]
)
Standings = NDArray[np.void]

PASS_MARK = 0.5


def new_standings(count: int) -> Standings:
    return np.zeros(count, STANDING)


def advance_standings(standings: Standings, log: Log, due_us: NDArray[np.int64]) -> None:
    """Apply a log to the standings of its memories. `due_us` is read on reschedule rows."""
    _advance(standings, log.memories.of_event, log.events, due_us)


@njit(cache=True, nogil=True)
def _advance(
    standings: Standings, memory: NDArray[np.int32], events: Events, due_us: NDArray[np.int64]
) -> None:
    for row in range(len(memory)):
        standing, kind = standings[memory[row]], events.kind[row]
        if kind == Kind.SUSPEND or kind == Kind.RESUME:
            standing["suspended"] = kind == Kind.SUSPEND
        elif kind == Kind.RESCHEDULE:
            standing["pinned"], standing["pinned_us"] = True, due_us[row]
        elif kind == Kind.RESET:
            standing["seen"] = standing["pinned"] = False
            standing["held_us"] = standing["reviews"] = standing["misses"] = 0
        else:
            if kind == Kind.REVIEW:
                standing["reviews"] += 1
                standing["pinned"] = False
                if events.result[row] < PASS_MARK:
                    standing["misses"] += 1
                    standing["held_us"] = 0
                elif standing["seen"]:
                    gap_us = events.time_us[row] - standing["last_event_us"]
                    standing["held_us"] = max(standing["held_us"], gap_us)
            standing["seen"], standing["last_event_us"] = True, events.time_us[row]
