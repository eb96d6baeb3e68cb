"""Users: their summaries and their settings."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache
from typing import Annotated, Any
from zoneinfo import available_timezones

from pydantic import AfterValidator, Field

from app.errors import NotFoundError
from app.events.fields import Name, Tag
from app.model.summaries import ability, mastery
from app.schedule.policy import merged, merged_policy
from app.service.core import Service
from app.service.experiments.members import arm_names, follow_experiments
from app.service.ingest.state import reschedule
from app.service.ingest.upgrade import rebuilding_stale
from app.service.planning.days import Clock
from app.service.schemas import (
    Estimate,
    PolicySettings,
    PolicyView,
    Strict,
    TimeOut,
    about,
)
from app.service.snapshot import as_learner, require_current
from app.store import items, users

_zones = cache(available_timezones)


def _time_zone(name: str) -> str:
    if name not in _zones():
        raise ValueError("must be an IANA time zone, such as Europe/Paris")
    return name


class UserChanges(Strict):
    """Fields that are left out stay as they are; null goes back to the default."""

    policy: PolicySettings | None = None
    timezone: Annotated[str, AfterValidator(_time_zone)] | None = None
    rollover_hour: int | None = Field(None, ge=0, le=23, description="When the user's day starts.")
    cohorts: list[Name] | None = Field(None, max_length=100)
    enrolled_tags: list[Tag] | None = Field(None, max_length=1000)


@dataclass
class User:
    user: str
    ability: Estimate
    mastery: Annotated[dict[str, Estimate], about("For each tag that the user has met.")]
    events: Annotated[int, about("All that are stored, undone ones included.")]
    last_event_at: TimeOut | None
    policy: Annotated[PolicyView, about("As it applies: the user's settings over the service's.")]
    timezone: str
    rollover_hour: int
    cohorts: list[str]
    enrolled_tags: list[str]
    experiments: Annotated[dict[str, str], about("The user's arm in each that they are in.")]
    model_version: int


@rebuilding_stale
def describe_user(service: Service, name: str) -> User:
    with service.database.snapshot() as connection:
        found = users.find_users(connection, [name])
        if not found:
            raise NotFoundError("there is no such user")
        require_current(found)
        [user] = found
        edition = service.edition(connection, user.edition)
        profile, tags = users.read_profile(connection, name), items.tags_met_by(connection, name)
    skills = mastery(edition.model, user.learner, tags)
    return User(
        name,
        Estimate(*ability(edition.model, user.learner)),
        {tag: Estimate(*skill) for tag, skill in zip(tags, skills, strict=True)},
        user.event_count,
        user.last_event_us,
        PolicyView.model_validate(edition.policies.policy(as_learner(user))),
        *Clock.of(profile),
        profile.get("cohorts", []),
        profile.get("enrolled_tags", []),
        arm_names(user),
        edition.version,
    )


def change_user(service: Service, name: str, changes: Mapping[str, Any]) -> User:
    """A new policy moves the user's due times before this returns."""
    profile_changes = dict(changes)
    policy_changes = profile_changes.pop("policy", {})
    with service.writing_to({name}) as (connection, [user]):
        policy = {} if policy_changes is None else merged_policy(user.policy, policy_changes)
        profile = merged(users.read_profile(connection, name), profile_changes)
        users.save_settings(connection, name, policy, profile)
        if policy != user.policy:
            reschedule(service, connection, [user._replace(policy=policy)])
        if "cohorts" in changes:
            follow_experiments(connection, [name])
    return describe_user(service, name)


def erase_user(service: Service, name: str) -> None:
    # Alone, or someone could be recording their first answer to an item as it is removed.
    with service.database.write(alone=True) as connection:
        items.erase_items_only_of(connection, name)
        users.erase_user(connection, name)
