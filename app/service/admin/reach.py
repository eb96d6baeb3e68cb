"""What a token may name. What is hidden and what does not exist are refused alike."""

import re
from collections.abc import Sequence

from app.events.event import Event
from app.events.times import now_us
from app.model.log import MICROSECONDS_PER_DAY
from app.service.admin.auth import Caller
from app.service.core import Service
from app.service.state.context import Context
from app.service.tokens import tokens_in_use
from app.store import lists
from app.store.users.aliases import canonical_users

OFFLINE_DAYS = 30
_UNSTORABLE = re.compile(r"[\0\ud800-\udfff]")


def out_of_reach(
    service: Service, caller: Caller, users: set[str], tags: set[str], items: set[str]
) -> str | None:
    """Why the token may not ask about these, if so."""
    # They are yet to be validated, and PostgreSQL takes neither NUL nor half a character.
    names = [_UNSTORABLE.sub("\ufffd", name) for name in users]
    if not (teacher := caller.teacher):
        with service.database.read() as connection:
            present = canonical_users(connection, names)
        if any(present.get(name) != caller.user for name in users):
            return "user: this token is for another user"
        if tags and tags - Context.now(service, service.learners.one(caller.user or "")).own_tags():
            return "tag: a token may name only those that its user is enrolled in"
        return None
    learners = service.learners.load(names).values()
    if any({*each.profile.get("cohorts", ())}.isdisjoint(teacher.cohorts) for each in learners):
        return "user: is in none of this token's cohorts"
    if items.difference(*(each.table.items.name.tolist() for each in learners)):
        return "item: a teacher's token may name only those that the user has met"
    with service.database.read() as connection:
        if tags and tags - {*teacher.tags} - lists.tags_of(connection, teacher.cohorts):
            return "tag: this token's cohorts have nothing with it"
    return None


def is_doubted(event: Event) -> bool:
    """Whether it is a token's, and too old to have waited offline."""
    if event.time_us is None or not tokens_in_use.get():
        return False
    return event.time_us < now_us() - OFFLINE_DAYS * MICROSECONDS_PER_DAY


def back_dated(service: Service, events: Sequence[Event]) -> list[bool]:
    """Which of one request's events are doubted, and on items that their user is assigned."""
    if not any(map(is_doubted, events)):
        return []
    tags = {tag for work in service.learners.one(events[0].user).assignments for tag in work.tags}
    items = service.shared.catalog.named(event.item or "" for event in events)
    return [is_doubted(e) and not tags.isdisjoint(items[e.item or ""].tags) for e in events]
