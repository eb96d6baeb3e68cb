"""Settings that are valid but name nothing. They are stored, since the items may be yet to come."""

from collections.abc import Collection, Mapping
from difflib import get_close_matches
from operator import not_
from typing import Annotated, Any

from pydantic import Field

from app.events.event import DEFAULT_QUIZ_TYPE
from app.events.times import now_us
from app.service.core import Service
from app.store import lists
from app.store.catalog import tags
from app.store.users import cohorts

Warnings = Annotated[
    list[str], Field(description="Only after a change that may hold a mistake.", exclude_if=not_)
]

_MOST_NAMED = 5
_MOST_COMPARED = 5000


def about_tags(service: Service, field: str, sent: Collection[str]) -> list[str]:
    if not sent:
        return []
    with service.database.read() as connection:
        unknown = sorted({*sent} - tags.tags_in_use(connection, sent))
        known = tags.some_tags(connection, _MOST_COMPARED) if unknown else []
    by_folded, found = {tag.casefold(): tag for tag in known}, []
    for n, tag in enumerate(unknown):
        close = get_close_matches(tag.casefold()[:40], by_folded, 1) if n < _MOST_NAMED else []
        hint = "".join(f"; did you mean '{by_folded[folded]}'?" for folded in close)
        found.append(f"{field}: no item has the tag '{tag}'{hint}")
    return found


def about_policy(
    service: Service, settings: Mapping[str, Any], prefix: str = "", user: str | None = None
) -> list[str]:
    found, name, deadline_us = [], settings.get("quiz_type"), settings.get("deadline")
    if name is not None and not _is_in_use(service, name, user):
        found.append(f"quiz_type: neither the model nor recent reviews have the type '{name}'")
    if deadline_us is not None and deadline_us < now_us():
        found.append("deadline: has already passed")
    return [prefix + warning for warning in found]


def _is_in_use(service: Service, quiz_type: str, user: str | None) -> bool:
    """A type that no fit has met is looked for among some users' latest events."""
    known = DEFAULT_QUIZ_TYPE, *service.configuration().model.quizzes
    with service.database.read() as connection:
        return quiz_type in known or lists.was_lately_tested(connection, quiz_type, user)


def about_cohort(service: Service, cohort: str | None) -> list[str]:
    if cohort is None:
        return []
    with service.database.read() as connection:
        is_empty = not cohorts.members_of(connection, cohort, 1)
    return [f"cohort: no user is in '{cohort}' yet"] if is_empty else []


def about_user(service: Service, user: str, changes: Mapping[str, Any]) -> list[str]:
    found = about_policy(service, changes.get("policy") or {}, "policy.", user)
    for field in ("enrolled_tags", "left_tags"):
        found += about_tags(service, field, changes.get(field) or ())
    return found
