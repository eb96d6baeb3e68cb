"""The deadline policy: the most recall on one date.

Every item is met in time, spaced reviews build it up as usual, and a last one tops it up.
"""

import numpy as np

from app.model.kernels.compiled import Floats
from app.model.log import MICROSECONDS_PER_DAY
from app.model.summaries import MASTERY_RECALL
from app.schedule.intervals.policy_curves import PolicyCurves

LAST_WEEK_DAYS, EVE_BEGINS_DAYS = 7.0, 1.5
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
    days = np.where(
        wanted | barely_learnt, np.minimum(usual_days, left_days - lead_days), usual_days
    )
    if (is_skill := memories.stats["is_skill"]).any():
        # One question adds little to a skill, so a weak one needs more than a last review.
        is_weak = is_skill & (memories.recall_after(left_days) < MASTERY_RECALL)
        daily = np.maximum(left_days - LAST_WEEK_DAYS, lead_days)
        days = np.where(is_weak & (left_days > _LEAST_DAYS_LEFT), np.minimum(days, daily), days)
    return days


def last_review_gain(
    memories: PolicyCurves, left_days: Floats, lead_days: Floats | float
) -> Floats:
    """From a review `lead_days` before the date, taken to restart the curve at half its speed."""
    return memories.recall_after(lead_days / 2) - memories.recall_after(left_days)
