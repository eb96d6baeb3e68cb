"""The mastery rule: whether a learner now gets about 85% or more of a tag's questions right.

It is Page's cumulative sum test for a rise from 65% to 90%, at odds of about 19 to 1. It rests on
answers alone, because a model that weighs the whole history lags far behind a learner who improves.
"""

from typing import Any

from app.model.curve import SITTING_DAYS
from app.model.kernels.compiled import inner

MASTERY_RECALL = 0.85
MISS_POINTS = 4.0  # a pass gives 1; the ratio is that of the two log likelihood ratios
MASTERED_POINTS = 9.0
_MOST_POINTS = 2 * MASTERED_POINTS


@inner
def points_after(points: float, result: float, was_seen: bool, gap_days: float) -> float:
    """After one review of an item with the tag."""
    if was_seen and gap_days < SITTING_DAYS:  # the answer has only just been shown
        return points
    after = points + result - MISS_POINTS * (1 - result)
    if points < MASTERED_POINTS:  # it is won with room to spare, so one slip does not lose it
        return _MOST_POINTS if after >= MASTERED_POINTS else max(after, 0.0)
    return min(after, _MOST_POINTS) if after >= MASTERED_POINTS else 0.0


def is_mastered(points: Any) -> Any:
    return points >= MASTERED_POINTS
