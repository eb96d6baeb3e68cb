"""Starting, changing, listing and ending experiments."""

import secrets
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from typing import Annotated, Any, Self

from pydantic import Field, model_validator
from sqlalchemy import Connection

from app.errors import ConflictError, FieldRefusedError, NotFoundError
from app.events.fields import FieldError, Name
from app.events.times import format_time, now_us
from app.progress import silent
from app.schedule.policies.policy import merged
from app.service.core import Service
from app.service.experiments.members import contested, join_experiments
from app.service.query.warnings import Warnings, about_cohort, about_policy
from app.service.schemas import PolicySettings, Strict, TimeOut, about
from app.service.user_groups import user_groups
from app.store.engine.database import lock_new_users, lock_shared_state
from app.store.training import models
from app.store.users import experiments
from app.store.users.experiments import Experiment

MOST_EXPERIMENTS = 100
_SMALLEST_SHARE = 1e-4


class ArmSettings(Strict):
    """Either a policy, or `external`."""

    policy: PolicySettings | None = Field(None, description="Over the service's and the tags'.")
    external: bool = Field(False, description="The app schedules these users itself.")
    share: float | None = Field(
        None,
        ge=_SMALLEST_SHARE,
        le=1e6,
        description="Of new members, relative to the others. Default: equal.",
    )

    @model_validator(mode="after")
    def _is_one_kind(self) -> Self:
        if self.external == (self.policy is not None):
            raise FieldError("policy", 'give either a policy, which may be {}, or "external": true')
        return self


class ExperimentSettings(Strict):
    """Once it has started, only the shares and `probes_per_day` can change, if they are sent."""

    arms: dict[Name, ArmSettings] = Field({}, min_length=2, max_length=10)
    cohort: Name | None = Field(None, description="Only its users take part. Default: everyone.")
    probes_per_day: int = Field(2, ge=0, le=1000)

    def shares(self) -> dict[str, float]:
        """Arms with none split what the others leave of 1. If they leave nothing, each has 1."""
        given = [arm.share for arm in self.arms.values() if arm.share]
        left, lacking = 1 - sum(given), max(len(self.arms) - len(given), 1)
        usual = left / lacking if left >= _SMALLEST_SHARE else 1.0
        return {name: arm.share or usual for name, arm in self.arms.items()}


@dataclass(frozen=True)
class Arm:
    external: bool
    policy: Annotated[dict[str, Any] | None, about("The settings that the arm makes.")]
    share: float
    users: int


@dataclass(frozen=True)
class ExperimentView:
    name: str
    started_at: TimeOut
    cohort: str | None
    probes_per_day: int
    arms: dict[str, Arm]
    warnings: Warnings = field(default_factory=list)


@dataclass(frozen=True)
class Experiments:
    experiments: Annotated[list[ExperimentView], about("Oldest first.")]


def views(connection: Connection, stored: Iterable[Experiment]) -> list[ExperimentView]:
    counts = experiments.member_counts(connection)

    def arm(experiment: Experiment, name: str) -> Arm:
        policy, share = experiment.arms[name]["policy"], experiment.arms[name]["share"]
        if policy and "deadline" in policy:
            policy = policy | {"deadline": format_time(policy["deadline"])}
        return Arm(policy is None, policy, share, counts.get((experiment.name, name), 0))

    return [
        ExperimentView(
            each.name,
            each.started_us,
            each.cohort,
            each.probes_per_day,
            {name: arm(each, name) for name in each.arms},
        )
        for each in stored
    ]


def find_experiment(connection: Connection, name: str) -> Experiment:
    if (found := experiments.all_experiments(connection).get(name)) is None:
        raise NotFoundError("there is no such experiment")
    return found


def list_experiments(service: Service) -> Experiments:
    with service.database.snapshot() as connection:
        return Experiments(views(connection, experiments.all_experiments(connection).values()))


def _changed(old: Experiment, new: Experiment, settings: ExperimentSettings) -> Experiment:
    def fixed(each: Experiment) -> object:
        return each.cohort, {name: arm["policy"] for name, arm in each.arms.items()}

    unsent = ExperimentSettings.model_fields.keys() - settings.model_fields_set
    new = new._replace(**{name: getattr(old, name) for name in unsent})
    if fixed(old) != fixed(new):
        raise ConflictError(
            "an experiment's arms, their policies and its cohort cannot change, since that would"
            " mix two comparisons; delete it and start another"
        )
    if any("share" in arm.model_fields_set for arm in settings.arms.values()):
        old = old._replace(arms={name: new.arms[name] for name in old.arms})
    return old._replace(probes_per_day=new.probes_per_day)


def _require_room(new: Experiment, others: dict[str, Experiment]) -> None:
    if len(others) >= MOST_EXPERIMENTS:
        raise ConflictError(f"at most {MOST_EXPERIMENTS} experiments can run; delete one")
    for other in others.values():
        if other.cohort in (None, new.cohort) and (settings := contested(new, other)):
            raise ConflictError(
                f"the experiment {other.name!r} already varies {' and '.join(sorted(settings))}"
                " for these users; delete it first"
            )


@contextmanager
def _changing(service: Service) -> Iterator[Connection]:
    """Only new users wait. Each is either there to be found afterwards, or made knowing of it."""
    with service.database.write() as connection:
        lock_new_users(connection, alone=True)  # first, as for a new user's write
        lock_shared_state(connection)
        yield connection
        models.add_configuration(connection, models.current_configuration(connection))


def put_experiment(service: Service, name: str, settings: ExperimentSettings) -> ExperimentView:
    """Every user has their arm when this returns. After an interruption, call it again."""
    shares = settings.shares()
    arms: dict[str, dict[str, Any]] = {
        arm: {"share": shares[arm], "policy": own.policy and merged({}, own.policy.given())}
        for arm, own in settings.arms.items()
    }
    seed, probes = secrets.randbits(62), settings.probes_per_day
    experiment = Experiment(name, now_us(), seed, settings.cohort, probes, arms)
    with _changing(service) as connection:
        stored = experiments.all_experiments(connection)
        if name in stored:
            experiment = _changed(stored[name], experiment, settings)
        elif not arms:
            raise FieldRefusedError("arms", "is required to start an experiment")
        else:
            _require_room(experiment, stored)
        experiments.save_experiment(connection, experiment)
    for group in user_groups(service, "Assigning users", silent):
        with service.database.write() as connection:
            join_experiments(connection, group)
        service.database.give_way()
    warnings = about_cohort(service, settings.cohort)
    for arm, own in arms.items():
        warnings += about_policy(service, own["policy"] or {}, f"arms.{arm}.policy.")
    with service.database.read() as connection:
        return replace(views(connection, [experiment])[0], warnings=warnings)


def delete_experiment(service: Service, name: str) -> None:
    """Its users go back to their usual policy. Their events stay, probes included."""
    with _changing(service) as connection:
        experiments.remove_experiment(connection, find_experiment(connection, name).name)
