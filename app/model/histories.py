"""Made-up histories to put to a model, and the gaps in any history."""

import numpy as np
from numpy.typing import ArrayLike, NDArray

from app.model.kernels.compiled import Floats, kernel
from app.model.log import MICROSECONDS_PER_DAY, Catalog, Events, Kind, Log

SPACED_DAYS = 0.5  # a longer gap is one that a schedule might set


def reviews_of(
    learner: ArrayLike, item: ArrayLike, days: ArrayLike, result: ArrayLike, *, quiz_type: str
) -> Log:
    """Plain reviews, given in any order. Items have no tags, and their ids count from 0."""
    learner, item, days, result = np.broadcast_arrays(learner, item, days, result)
    order = np.lexsort((days, learner))
    time_us = np.rint(days[order] * MICROSECONDS_PER_DAY)
    events = Events.of(
        learner=learner[order], item=item[order], time_us=time_us, result=result[order]
    )
    items = int(item.max()) + 1
    catalog = Catalog(np.arange(items), [()] * items)
    return Log(events, catalog, [quiz_type], int(learner.max()) + 1)


def gap_days(log: Log) -> Floats:
    """By row, the days since the memory was last reviewed or studied; NaN if it is unseen."""
    events, memories = log.events, log.memories
    return _gap_days(events.kind, events.time_us, memories.of_event, len(memories.item))


@kernel
def _gap_days(
    kind: NDArray[np.int8], time_us: NDArray[np.int64], memory: NDArray[np.int32], count: int
) -> Floats:
    gaps, last_us = np.empty(len(kind)), np.full(count, np.nan)
    for row in range(len(kind)):
        gaps[row] = (time_us[row] - last_us[memory[row]]) / MICROSECONDS_PER_DAY
        if kind[row] <= Kind.RESET:
            last_us[memory[row]] = np.nan if kind[row] == Kind.RESET else time_us[row]
    return gaps
