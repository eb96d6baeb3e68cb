"""Which model version is active, and the service's policy."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Annotated, Any

from sqlalchemy import Connection

from app.errors import ConflictError, NotFoundError
from app.events.times import format_time, now_us
from app.schedule.policies.policy import Policy, merged_policy, own_fields
from app.schedule.policies.rules import Learner
from app.service.core import Service
from app.service.schemas import about
from app.store.training import fits, models
from app.store.users.accounts import count_not_warmed

VERSIONS_KEPT = 20
_FITS_LISTED = 10


@dataclass(frozen=True)
class VersionView:
    version: int
    active: bool
    created_at: str
    events: int
    scores: dict[str, Any]
    pruned: bool
    ever_active: bool
    rolled_back: bool


@dataclass(frozen=True)
class FitView:
    id: int
    state: str
    requested_at: str
    version: int | None
    message: Annotated[str | None, about("How it ended, as things stood then.")]
    stage: Annotated[str | None, about("What it is doing, while it runs.")]
    share: Annotated[float | None, about("How much of that stage is done.")]

    @classmethod
    def of(cls, fit: fits.Fit) -> "FitView":
        reached = (fit.stage, fit.share) if fit.finished_us is None else (None, None)
        requested_at = format_time(fit.requested_us)
        return cls(fit.id, fit.state, requested_at, fit.version, fit.message, *reached)


@dataclass(frozen=True)
class Overview:
    """Model versions, as both the API and the command line show them."""

    active_version: int
    rollback_holds: bool
    rollback_version: Annotated[int | None, about("Where a rollback would go.")]
    users_waiting: Annotated[int, about("Whose first request may be slower: yet to be warmed.")]
    models: list[VersionView]
    fits: list[FitView]


def users_waiting(service: Service) -> int:
    """How many the worker has yet to warm since the last change of model, policy or release."""
    key = service.configuration().warm_key
    with service.database.read() as connection:
        return count_not_warmed(connection, key, only_outdated=True)


def overview(service: Service) -> Overview:
    waiting = users_waiting(service)
    with service.database.snapshot() as connection:
        active = models.current_configuration(connection).model_version
        rolled_back, earlier = models.rolled_back(connection), models.rollback_version(connection)
        return Overview(
            active,
            models.is_held(connection),
            None if not earlier or models.read_version(connection, earlier).pruned else earlier,
            waiting,
            [
                VersionView(
                    v.version,
                    v.version == active,
                    format_time(v.created_us),
                    v.event_count,
                    v.scores,
                    v.pruned,
                    v.version in rolled_back,
                    rolled_back.get(v.version, False),
                )
                for v in models.list_versions(connection)
            ],
            [FitView.of(fit) for fit in fits.latest_fits(connection, _FITS_LISTED)],
        )


def require_version(connection: Connection, version: int) -> None:
    if not 1 <= version <= models.newest_version(connection):
        raise NotFoundError(f"there is no model version {version}")
    if models.read_version(connection, version).pruned:
        raise NotFoundError(f"model version {version} was pruned; only its scores are kept")


def prune(connection: Connection) -> None:
    """Free the room of old versions, but for the active one and the one that a rollback needs."""
    active = models.current_configuration(connection).model_version
    kept = {active, models.rollback_version(connection)}
    # Format 1 was stored on the understanding that a version stays for good.
    older = [v for v in models.list_versions(connection)[:-VERSIONS_KEPT] if v.format > 1]
    models.prune(connection, [v.version for v in older if not v.pruned and v.version not in kept])


def switch(connection: Connection, version: int) -> None:
    """Make a version active. Going back to an older one holds; going forward ends the hold."""
    require_version(connection, version)
    current = models.current_configuration(connection)
    if version != current.model_version:
        models.add_configuration(connection, current, model_version=version)
        models.set_hold(connection, now_us() if version < current.model_version else None)


def activate(service: Service, version: int) -> None:
    with service.writing_shared() as connection:
        switch(connection, version)


def roll_back(service: Service) -> None:
    with service.writing_shared() as connection:
        active = models.current_configuration(connection).model_version
        earlier = models.rollback_version(connection)
        if earlier is None:
            raise ConflictError(f"no version was active before version {active}")
        switch(connection, earlier)


def release(service: Service) -> None:
    """Let fits activate themselves again after a rollback."""
    with service.writing_shared() as connection:
        models.set_hold(connection, None)


def change_policy(service: Service, changes: Mapping[str, Any]) -> Policy:
    with service.writing_shared() as connection:
        current = models.current_configuration(connection)
        policy = merged_policy(current.policy, changes)
        if policy != current.policy:
            models.add_configuration(connection, current, policy=policy)
    return service.configuration().policies.service


def tag_policy(service: Service, tag: str) -> tuple[Policy, list[str]]:
    """The tag's settings over the service's, and the names of those that are its own."""
    policies = service.configuration().policies
    return policies.policy(Learner(), tag), sorted(own_fields(policies.by_tag.get(tag, {})))
