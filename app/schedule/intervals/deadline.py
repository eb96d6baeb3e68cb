"""The deadline policy: the most recall on one date.

Every item is met in time, spaced reviews build it up as usual, and a last one tops it up.
"""

import numpy as np

from app.model.kernels.compiled import Floats
from app.model.log import MICROSECONDS_PER_DAY
from app.schedule.intervals.policy_curves import PolicyCurves

EVE_BEGINS_DAYS = 1.5
_EVE_DAYS = 1.0
LEAST_GAIN = 0.01  # in recall on the date, for a last review to be worth making
_LEAST_DAYS_LEFT = 1 / 24


def is_eve(deadline_us: int, now_us: int) -> bool:
    return deadline_us - now_us <= EVE_BEGINS_DAYS * MICROSECONDS_PER_DAY


def deadline_days(memories: PolicyCurves, deadline_us: int, usual_days: Floats) -> Floats:
    """The usual intervals, cut short where they would miss the eve."""
    left_days = np.maximum(memories.days_to(deadline_us), 0)
    lead_days = np.minimum(_EVE_DAYS, left_days / 2)
    gain = last_review_gain(memories, left_days, lead_days)
    needs_it = (gain >= LEAST_GAIN) | (usual_days < left_days)
    wanted = needs_it & (left_days > EVE_BEGINS_DAYS)  # a review on the eve is the last
    barely_learnt = (memories.stats["reviews"] <= 1) & (left_days > _LEAST_DAYS_LEFT)
    return np.where(
        wanted | barely_learnt, np.minimum(usual_days, left_days - lead_days), usual_days
    )


def last_review_gain(
    memories: PolicyCurves, left_days: Floats, lead_days: Floats | float
) -> Floats:
    """From a review `lead_days` before the date, taken to restart the curve at half its speed."""
    return memories.recall_after(lead_days / 2) - memories.recall_after(left_days)
