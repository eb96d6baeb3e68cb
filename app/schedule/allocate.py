"""Filling days with rows in order of priority, within the daily limits and one sibling a day."""

import numpy as np
from numpy.typing import NDArray

from app.model.kernels.compiled import Floats, kernel
from app.schedule.calendar import Calendar
from app.schedule.memory_table import NO_GROUP
from app.schedule.rules import Mask, Rows

CANDIDATE = np.dtype(
    [
        ("row", "i8"),
        ("offered_us", "i8"),
        ("first_day", "i8"),
        # A row that is offered early, for a deadline, waits from then until it is due.
        ("last_early_day", "i8"),
        ("due_day", "i8"),
        ("group", "i8"),
        ("seconds", "f8"),  # expected, a retry included
        ("is_new", "?"),
    ]
)
Candidates = NDArray[np.void]


def allocate(candidates: Candidates, calendar: Calendar, only_caps: bool = False) -> Rows:
    """Each candidate's day, or the day after the last. New items are for the first day alone."""
    covers = np.array([limit.cover for limit in calendar.limits])
    on_new_items = np.array([limit.on_new_items for limit in calendar.limits])
    room = calendar.room()
    if only_caps:
        room[~on_new_items] = np.inf
    return _allocate(candidates, covers, on_new_items, room)


@kernel
def _allocate(candidates: Candidates, covers: Mask, on_new_items: Mask, room: Floats) -> Rows:
    days = room.shape[1]
    chosen = np.full(len(candidates), days)
    for day in range(days):
        groups = {NO_GROUP}
        for n in range(len(candidates)):
            row, group = candidates[n]["row"], candidates[n]["group"]
            seconds, is_new = candidates[n]["seconds"], candidates[n]["is_new"]
            waits = candidates[n]["last_early_day"] < day < candidates[n]["due_day"]
            if chosen[n] < days or day < candidates[n]["first_day"] or waits or (is_new and day):
                continue
            if group != NO_GROUP and group in groups:
                continue
            fits = True
            for limit in range(len(room)):
                if covers[limit, row] and (is_new or not on_new_items[limit]):
                    fits &= room[limit, day] >= (1.0 if on_new_items[limit] else seconds)
            for limit in range(len(room)):
                if covers[limit, row] and (is_new or not on_new_items[limit]):
                    size = 1.0 if on_new_items[limit] else seconds
                    # A limit closes at the first that goes over, so that no lesser one jumps in.
                    if fits or room[limit, day] < size:
                        room[limit, day] -= size
            if fits:
                chosen[n] = day
                groups.add(group)
    return chosen
