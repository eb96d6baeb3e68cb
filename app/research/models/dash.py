"""DASH (Lindsey et al., 2014), with counts that fade smoothly in place of its time windows.

It has no terms for ability and difficulty here.
"""

from typing import ClassVar

import numpy as np
from scipy.special import expit

from app.model.kernels.compiled import Floats
from app.model.log import AGAIN
from app.research.models.recurrence import Grades, Recurrence

_SCALES_DAYS = (0.03, 0.25, 2.0, 16.0, 130.0, np.inf)
_FADING_DAYS = np.tile(_SCALES_DAYS, 2)[:, None]


class Dash(Recurrence):
    """The state counts passes and attempts on each time scale."""

    # With a negative weight, recall could rise with time, and practice could do lasting harm.
    RANGES: ClassVar = {
        "bias": (-6, 0, 6),
        **{f"passes_{days}": (0, 0.2, 6) for days in _SCALES_DAYS},
        **{f"attempts_{days}": (0, 0.2, 6) for days in _SCALES_DAYS},
    }

    def begin(self, grade: Grades) -> Floats:
        return np.repeat([grade != AGAIN, np.ones(len(grade))], len(_SCALES_DAYS), axis=0)

    def update(self, state: Floats, days: Floats, grade: Grades) -> Floats:
        return _faded(state, days) + self.begin(grade)

    def recall(self, state: Floats, days: Floats) -> Floats:
        return np.asarray(expit(self.weights[0] + self.weights[1:] @ np.log1p(_faded(state, days))))


def _faded(state: Floats, days: Floats) -> Floats:
    return np.asarray(state * np.exp(-np.minimum(days / _FADING_DAYS, 50)))
