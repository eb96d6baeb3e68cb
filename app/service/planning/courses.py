"""Which items a learner is still studying."""

from collections.abc import Mapping
from typing import Any

from app.schedule.memories.memory_table import ItemColumns
from app.schedule.policies.rules import Mask


def still_studied(items: ItemColumns, profile: Mapping[str, Any]) -> Mask:
    """Neither retired nor left behind. An item in two courses stays while one is still taken."""
    if not (left := profile.get("left_tags")):
        return ~items.retired
    return ~items.retired & (~items.having(left) | items.having(profile.get("enrolled_tags", ())))


def with_courses_settled(profile: Mapping[str, Any], changes: Mapping[str, Any]) -> dict[str, Any]:
    """A tag that has just been put in one of the two lists is taken out of the other."""
    settled = dict(profile)
    for sent, other in (("enrolled_tags", "left_tags"), ("left_tags", "enrolled_tags")):
        if (tags := set(changes.get(sent) or ())) and other in settled:
            settled[other] = [tag for tag in settled[other] if tag not in tags]
    return settled
