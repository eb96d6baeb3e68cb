"""Setting, listing and deleting assignments."""

import secrets
from dataclasses import dataclass, field
from typing import Self

from pydantic import Field

from app.errors import ConflictError, NotFoundError
from app.events.fields import Tag
from app.events.times import now_us
from app.service.core import Service
from app.service.query.warnings import Warnings
from app.service.schemas import PlanTime, Strict, TimeOut
from app.service.state.groups import grouped
from app.store.users import accounts, assignments, cohorts
from app.store.users.assignments import Assignment

MOST_ASSIGNMENTS = 500


class AssignmentSettings(Strict):
    tags: list[Tag] = Field(min_length=1, max_length=100, description="Items with one of them.")
    due_at: PlanTime
    goal: float = Field(0.8, gt=0, lt=1, description="The score to expect on that date.")


@dataclass
class AssignmentView:
    cohort: str
    name: str
    tags: list[str]
    due_at: TimeOut
    goal: float
    warnings: Warnings = field(default_factory=list, kw_only=True)

    @classmethod
    def of(cls, stored: Assignment) -> Self:
        return cls(*stored[:5])


def list_assignments(service: Service, cohort: str) -> list[Assignment]:
    with service.database.read() as connection:
        return assignments.assignments_of(connection, [cohort])


def change_assignment(
    service: Service, cohort: str, name: str, settings: AssignmentSettings | None
) -> Assignment:
    """With no settings, delete it. Every member's queue shows the change when this returns."""
    with service.writing_shared() as connection:
        stored = {each.name: each for each in assignments.assignments_of(connection, [cohort])}
        old, new = stored.get(name), None
        if settings:
            if not old and len(stored) >= MOST_ASSIGNMENTS:
                raise ConflictError(f"a cohort can have {MOST_ASSIGNMENTS} assignments; delete one")
            tags, goal = sorted(set(settings.tags)), settings.goal
            is_same_work = old and (old.tags, old.goal) == (tags, goal)
            identity = (
                (old.set_us, old.id) if old and is_same_work else (now_us(), secrets.randbits(62))
            )
            new = Assignment(cohort, name, tags, settings.due_at, goal, *identity)
        assignments.replace(connection, old, new)
    # Only now, so that whoever joined meanwhile is told too. A retry also comes this far.
    with service.database.read() as connection:
        members = cohorts.members_of(connection, cohort, None)
    for group in grouped((user, 0) for user, _ in members):
        with service.writing_to(set(group), create=False) as (connection, users):
            accounts.note_changes(connection, {user.name: accounts.NO_EVENT for user in users})
    if not (changed := new or old):
        raise NotFoundError("there is no such assignment")
    return changed
