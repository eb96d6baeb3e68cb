"""The work in each coming day."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from app.model.kernels.compiled import Floats
from app.schedule.plans.plan import Work
from app.schedule.queue.allocate import HELD_BACK
from app.schedule.queue.queue import Allocation


class Workload(NamedTuple):
    """By day."""

    reviews: NDArray[np.int64]
    new_items: NDArray[np.int64]
    seconds: Floats

    @classmethod
    def of(cls, allocation: Allocation) -> "Workload":
        candidates, day, days = allocation.candidates, allocation.day, allocation.budgets.days
        is_new, day = candidates["is_new"], np.where(day == HELD_BACK, days, day)
        return cls(
            np.bincount(day[~is_new], minlength=days)[:days],
            np.bincount(day[is_new], minlength=days)[:days],
            np.bincount(day, candidates["seconds"], minlength=days)[:days].astype(float),
        )

    @classmethod
    def planned(cls, days: list[list[Work]]) -> "Workload":
        totals = np.zeros((3, len(days)))
        for day, rounds in enumerate(days):
            for work in rounds:
                totals[:2, day] += np.bincount(work.is_new, minlength=2)
                totals[2, day] += sum(work.seconds.tolist())
        return cls(totals[0].astype(int), totals[1].astype(int), totals[2])
