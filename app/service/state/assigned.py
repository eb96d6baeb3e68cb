"""What a learner's assignments make of their settings: an enrolment, and a deadline."""

from collections.abc import Collection, Sequence
from typing import Any

from app.events.times import now_us
from app.schedule.policies.policy import Overrides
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
