"""What is known of items since the last fit.

An item's live effect is added to its curves when they are read. It never enters a learner's state,
so publishing one replays nobody and moves no due time.
"""

import numpy as np
from numpy.typing import NDArray

from app.model.kernels.compiled import Records, floats, kernel
from app.model.records import Part

# Two in log-odds, and what doubt is left about the first. All zeros is no effect.
LIVE_EFFECT = np.dtype(floats("first_sight", "repeat", "variance"))


class LiveEffects:
    """By item id. Other threads may read it while one updates it."""

    def __init__(self) -> None:
        self._table = np.empty(0, np.int64), np.empty(0, LIVE_EFFECT)  # by ascending id
        self.revision = 0  # for whoever updates it to keep their place

    def __bool__(self) -> bool:
        return len(self._table[0]) > 0

    def of(self, ids: NDArray[np.int64]) -> Records:
        (known, effects), found = self._table, np.zeros(len(ids), LIVE_EFFECT)
        if len(known):
            rows = np.minimum(np.searchsorted(known, ids), len(known) - 1)
            np.copyto(found, effects.take(rows), where=known[rows] == ids)
        return found

    def update(self, ids: NDArray[np.int64], effects: Records) -> None:
        """`ids` must be distinct."""
        (known, old), order = self._table, np.argsort(ids)
        kept = ~np.isin(known, ids)
        places = np.searchsorted(known[kept], ids[order])
        self._table = (
            np.insert(known[kept], places, ids[order]),
            np.insert(old[kept], places, effects[order]),
        )


@kernel
def shift_curves(curves: Records, effects: Records) -> None:
    """Move what is known without practice, and a seen memory's recall within a sitting.

    What lasts of a seen memory stays, since its due time rests on that.
    """
    for row in range(len(curves)):
        curve, effect = curves[row], effects[row]
        curve.line[Part.UNPRACTISED] += effect.first_sight
        curve.line[Part.LEAST] += effect.first_sight
        if curve.stability_days > 0:
            curve.line[Part.REPEAT_FORM] += effect.repeat
        else:
            curve.item += effect.first_sight
