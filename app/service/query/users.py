"""Users: their summaries and their settings."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Annotated, Any, Self

from pydantic import Field, model_validator

from app.errors import NotFoundError
from app.events.fields import FieldError, Name, Tag, TimeZone
from app.model.summaries import ability, retention
from app.schedule.policies.policy import merged, merged_policy
from app.service.core import Service
from app.service.experiments.members import join_experiments
from app.service.query.mastery import TagMastery, TagQuestions
from app.service.query.warnings import Warnings
from app.service.schemas import Estimate, PolicySettings, PolicyView, Strict, TimeOut, about
from app.service.state.context import Context
from app.service.state.courses import SET_BY_TOKEN, with_courses_settled
from app.service.state.days import DayBoundary
from app.service.tokens import tokens_in_use
from app.store.users import accounts


class UserChanges(Strict):
    """Fields that are left out stay as they are; null goes back to the default."""

    policy: PolicySettings | None = None
    timezone: TimeZone | None = None
    rollover_hour: int | None = Field(None, ge=0, le=23, description="When the user's day starts.")
    cohorts: list[Name] | None = Field(None, max_length=100)
    enrolled_tags: list[Tag] | None = Field(None, max_length=1000)
    left_tags: list[Tag] | None = Field(
        None, max_length=1000, description="Their items leave the queue, unless also enrolled."
    )

    @model_validator(mode="after")
    def _lists_agree(self) -> Self:
        if {*(self.left_tags or ())} & {*(self.enrolled_tags or ())}:
            raise FieldError("left_tags", "must not have a tag that is in `enrolled_tags`")
        return self


@dataclass
class User:
    user: str
    ability: Annotated[Estimate, about("The chance of answering an average item that is new.")]
    retention: Annotated[Estimate, about("And of recalling one a week after first passing it.")]
    mastery: Annotated[dict[str, TagMastery], about("For each tag that the user has met.")]
    events: Annotated[int, about("All that are stored, undone ones included.")]
    last_event_at: TimeOut | None
    policy: Annotated[PolicyView, about("As it applies: the user's settings over the service's.")]
    timezone: str
    rollover_hour: int
    cohorts: list[str]
    enrolled_tags: list[str]
    left_tags: list[str]
    experiments: Annotated[dict[str, str], about("The user's arm in each that they are in.")]
    model_version: int
    warnings: Warnings = field(default_factory=list)


def describe_user(service: Service, name: str) -> User:
    learner = service.learners.one(name)
    if not learner.exists:
        raise NotFoundError("there is no such user")
    table, profile = learner.table, learner.user.profile
    context, tags = Context.now(service, learner), set[str]().union(*set(table.items.tags))
    if tokens_in_use.get():
        tags &= context.own_tags()
    return User(
        learner.user.name,
        Estimate(*ability(table.model, learner.state)),
        Estimate(*retention(table.model, learner.state)),
        TagQuestions.of(context, sorted(tags)).mastery(_steadied(context))[0],
        learner.event_count,
        learner.last_event_us,
        PolicyView.model_validate(learner.policy()),
        *DayBoundary.of(profile),
        profile.get("cohorts", []),
        profile.get("enrolled_tags", []),
        profile.get("left_tags", []),
        dict(learner.arms),
        learner.configuration.version,
    )


def change_user(service: Service, name: str, changes: Mapping[str, Any]) -> User:
    profile_changes = dict(changes)
    policy_changes = profile_changes.pop("policy", {})
    with service.writing_to({name}) as (connection, [user]):
        policy = {} if policy_changes is None else merged_policy(user.policy, policy_changes)
        profile = with_courses_settled(merged(user.profile, profile_changes), changes)
        by_token = {*profile.pop(SET_BY_TOKEN, ())} - {*(policy_changes or ())}
        if tokens_in_use.get():
            by_token.update(policy_changes or ())
        if by_token:
            profile[SET_BY_TOKEN] = sorted(by_token & {*policy})
        accounts.save_settings(connection, user.name, policy, profile)
        if "cohorts" in changes:
            join_experiments(connection, [user.name])
    return describe_user(service, user.name)


def _steadied(context: Context) -> Context:
    """To a thousandth of the time since their last event, so that asking twice agrees."""
    idle_us = context.at_us - (context.learner.last_event_us or 0)
    step_us = 1 << max(idle_us.bit_length() - 10, 0)
    return context._replace(at_us=context.at_us - idle_us % step_us)
