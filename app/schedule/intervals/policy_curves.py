"""Memories as one policy sees them: each one's stored curve, read in the policy's quiz type."""

from typing import NamedTuple

import numpy as np

from app.model.kernels.compiled import Floats
from app.model.log import MICROSECONDS_PER_DAY
from app.model.model import Model
from app.model.predict import recall_at
from app.schedule.memories.review_stats import ReviewStats
from app.schedule.policies.policy import Policy


class PolicyCurves(NamedTuple):
    model: Model
    policy: Policy
    curves: Floats
    stats: ReviewStats

    def days_to(self, time_us: int) -> Floats:
        """From each memory's last event."""
        days: Floats = (time_us - self.stats["last_event_us"]) / MICROSECONDS_PER_DAY
        return days

    def recall_after(self, days: Floats | float) -> Floats:
        time_us = self.stats["last_event_us"] + np.int64(days * MICROSECONDS_PER_DAY)
        return recall_at(self.model, self.curves, time_us, self.policy.quiz_type)

    def recall_table(self, days: Floats) -> Floats:
        """By memory, then by each of `days`."""
        time_us = self.stats["last_event_us"][:, None] + np.int64(days * MICROSECONDS_PER_DAY)
        curves = np.repeat(self.curves, time_us.shape[1], axis=0)
        recall = recall_at(self.model, curves, time_us.ravel(), self.policy.quiz_type)
        return recall.reshape(time_us.shape)
