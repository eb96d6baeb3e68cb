"""Answers that nobody gave, in the form that the model reads."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from app.model.kernels.compiled import Floats
from app.model.log import Events, Kind
from app.schedule.policy import Rows

Times = NDArray[np.int64]

RETRY_AFTER_US = 10 * 60 * 1_000_000
TRIES_IN_A_SITTING = 3


class Reviews(NamedTuple):
    """Answers in order of learner and then time, with no row twice."""

    rows: Rows
    time_us: Times
    result: Floats  # NaN for study
    grade: NDArray[np.int8]  # 0 for none
    quiz_type: str

    def as_events(self, learner: Rows, item: Rows) -> Events:
        count = len(self.rows)
        return Events(
            learner=learner.astype(np.int32),
            item=item.astype(np.int32),
            time_us=self.time_us,
            kind=np.where(np.isnan(self.result), Kind.STUDY, Kind.REVIEW).astype(np.int8),
            quiz=np.zeros(count, np.int32),
            result=self.result.astype(np.float32),
            grade=self.grade,
            duration_ms=np.full(count, np.nan, np.float32),
            choices=np.zeros(count, np.int16),
            feedback=np.ones(count, bool),
        )
