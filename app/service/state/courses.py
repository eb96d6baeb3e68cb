"""What a learner studies: the courses that they take or have left, and what they are assigned."""

from collections.abc import Collection, Mapping, Sequence
from typing import Any

from app.events.times import now_us
from app.schedule.memories.memory_table import ItemColumns
from app.schedule.policies.policy import Overrides
from app.schedule.policies.rules import Mask
from app.store.users.accounts import User
from app.store.users.assignments import Assignment

SET_BY_TOKEN = "set_by_token"
"""In a profile: the names of the policy's settings that the learner, and not their app, chose."""


def assigned_settings(own: Sequence[Assignment], settings: Overrides) -> dict[str, Overrides]:
    """By tag, with its nearest date to come. `own` has the earliest first."""
    ahead = [work for work in own if work.due_us > now_us()]
    return {tag: {**settings, "deadline": work.due_us} for work in ahead[::-1] for tag in work.tags}


def set_by_app(user: User) -> Overrides:
    return {k: v for k, v in user.policy.items() if k not in user.profile.get(SET_BY_TOKEN, ())}


def enrolled_by(
    assignments: Sequence[Assignment], profile: dict[str, Any], still_due: Collection[str]
) -> dict[str, Any]:
    """The enrolment outlasts the date, unless the learner has left the course."""
    left = set(profile.get("left_tags", ())).difference(still_due)
    tags = [tag for work in assignments for tag in work.tags if tag not in left]
    enrolled = list(dict.fromkeys([*profile.get("enrolled_tags", ()), *tags]))
    return profile | {"enrolled_tags": enrolled} if tags else profile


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
