"""Users and items: their summaries and their settings."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from app.errors import NotFoundError
from app.model.log import Catalog
from app.model.summaries import Estimate, ability, difficulty, mastery
from app.schedule.policy import Policy, implied_mode
from app.service.core import Service
from app.service.ingest.retagging import follow_retagging
from app.service.ingest.state import rebuild
from app.store import items, users
from app.store.items import Item
from app.store.users import User


class UserSummary(NamedTuple):
    user: User
    profile: dict[str, Any]
    policy: Policy
    ability: Estimate
    mastery: dict[str, Estimate]
    model_version: int


class ItemSummary(NamedTuple):
    item: Item
    difficulty: Estimate
    model_version: int


def merged(settings: Mapping[str, Any], changes: Mapping[str, Any]) -> dict[str, Any]:
    """Settings with changes made. A change to None goes back to the default."""
    return {name: value for name, value in {**settings, **changes}.items() if value is not None}


def merged_policy(settings: Mapping[str, Any], changes: Mapping[str, Any]) -> dict[str, Any]:
    """The dial that was set last selects the mode, even if the other was set before."""
    after, mode = merged(settings, changes), implied_mode(merged({}, changes))
    is_overruled = mode and "mode" not in changes and after.get("mode", implied_mode(after)) != mode
    return after | {"mode": mode} if is_overruled else after


def describe_user(service: Service, name: str) -> UserSummary:
    with service.database.snapshot() as connection:
        found = users.find_users(connection, [name])
        if not found:
            raise NotFoundError("there is no such user")
        [user] = found
        edition = service.edition(connection, user.edition)
        profile, tags = users.read_profile(connection, name), items.tags_met_by(connection, name)
    return UserSummary(
        user,
        profile,
        edition.policy_of(user),
        ability(edition.model, user.learner),
        dict(zip(tags, mastery(edition.model, user.learner, tags), strict=True)),
        edition.version,
    )


def change_user(service: Service, name: str, changes: Mapping[str, Any]) -> UserSummary:
    """A new policy moves the user's due times before this returns."""
    profile_changes = dict(changes)
    policy_changes = profile_changes.pop("policy", {})
    with service.writing_to({name}) as (connection, [user]):
        policy = {} if policy_changes is None else merged_policy(user.policy, policy_changes)
        profile = merged(users.read_profile(connection, name), profile_changes)
        users.save_settings(connection, name, policy, profile)
        if policy != user.policy:
            rebuild(service, connection, [user._replace(policy=policy)])
    return describe_user(service, name)


def erase_user(service: Service, name: str) -> None:
    # Alone, or someone could be recording their first answer to an item as it is removed.
    with service.database.write(alone=True) as connection:
        items.erase_items_only_of(connection, name)
        users.erase_user(connection, name)


def describe_item(service: Service, name: str) -> ItemSummary:
    with service.database.read() as connection:
        item = items.find_items(connection, [name]).get(name)
        edition = service.current_edition(connection)
    if item is None:
        raise NotFoundError("there is no such item")
    [estimate] = difficulty(edition.model, Catalog(np.array([item.id]), [item.first_tags]))
    return ItemSummary(item, estimate, edition.version)


def change_items(
    service: Service, changes: Mapping[str, items.ItemSettings], *, listed: bool = True
) -> None:
    """Every change to an item's tags or group comes through here."""
    with service.writing_shared() as connection:
        follow_retagging(
            connection, items.change_items(connection, changes, listed=listed), changes
        )
