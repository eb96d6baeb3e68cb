"""Tags' settings: whether they are skills, what they require, and their labels."""

from collections.abc import Mapping
from dataclasses import dataclass
from graphlib import CycleError, TopologicalSorter
from typing import Any

from pydantic import Field

from app.errors import ConflictError, FieldRefusedError
from app.events.fields import Name, Tag
from app.schedule.policies.policy import merged_policy
from app.service.core import Service
from app.service.query.warnings import Warnings
from app.service.schemas import MAX_BATCH, PolicySettings, Strict
from app.store.catalog.tags import TagSettings, read_tag_settings, save_tag_settings
from app.store.training import models

MOST_SKILLS, MOST_TAGS, MOST_REQUIREMENTS = 10_000, 20_000, 100_000
MOST_TAG_POLICIES = 1000
_MOST_NAMED = 10


class TagChanges(Strict):
    """Fields that are left out stay as they are; null clears one."""

    skill: bool | None = Field(
        None, description="The tag is what is scheduled, and its items are questions on it."
    )
    requires: list[Tag] | None = Field(
        None, max_length=100, description="Tags to be mastered before its new items are offered."
    )
    label: Name | None = Field(None, description="For people to read.")


class TagBody(PolicySettings, TagChanges):
    """Settings that are left out stay as they are; null goes back to the default."""


class NamedTagChanges(TagChanges):
    tag: Tag


class TagBatch(Strict):
    tags: list[NamedTagChanges] = Field(max_length=MAX_BATCH)


@dataclass
class TagsChanged:
    tags: int
    warnings: Warnings


def change_tags(
    service: Service, changes: Mapping[str, Mapping[str, Any]], *, dry_run: bool = False
) -> None:
    """All or nothing. Each tag's changes are any of the fields of `TagBody`."""
    with service.writing_shared() as connection:
        before, current = read_tag_settings(connection), models.current_configuration(connection)
        changed, policies = {}, dict(current.tag_policies)
        for tag, given in changes.items():
            policy, old = dict(given), before.get(tag, TagSettings())
            skill, requires, label = map(policy.pop, old._fields, old)
            new = TagSettings(bool(skill), tuple(dict.fromkeys(requires or ())), label)
            if new != old:
                changed[tag] = new
            policies[tag] = merged_policy(policies.get(tag, {}), policy)
        policies = {tag: own for tag, own in policies.items() if own}
        if len(policies) > MOST_TAG_POLICIES:
            raise ConflictError(f"at most {MOST_TAG_POLICIES:,} tags can have a policy; clear one")
        if changed:
            _check([(tag, own) for tag, own in (before | changed).items() if any(own)])
        if (changed or policies != current.tag_policies) and not dry_run:
            save_tag_settings(connection, changed)
            models.add_configuration(connection, current, tag_policies=policies)


def _check(tags: list[tuple[str, TagSettings]]) -> None:
    for field, count, most, what in (
        ("skill", sum(own.skill for _, own in tags), MOST_SKILLS, "skills"),
        ("requires", sum(len(own.requires) for _, own in tags), MOST_REQUIREMENTS, "requirements"),
        ("tags", len(tags), MOST_TAGS, "tags with settings"),
    ):
        if count > most:
            raise FieldRefusedError(field, f"would make {count:,} {what}; the most is {most:,}")
    try:
        TopologicalSorter({tag: own.requires for tag, own in tags}).prepare()
    except CycleError as error:
        cycle = [f"'{tag}'" for tag in reversed(error.args[1])]
        cycle[_MOST_NAMED:-1] = ["..."] * (len(cycle) > _MOST_NAMED + 1)
        raise FieldRefusedError("requires", f"makes a cycle: {' requires '.join(cycle)}") from None
