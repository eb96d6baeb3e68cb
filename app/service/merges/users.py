"""Joining one user's history to another's."""

import secrets
from collections.abc import Mapping, Sequence
from heapq import merge
from itertools import accumulate
from operator import itemgetter
from typing import Any

from sqlalchemy import Connection

from app.errors import ConflictError
from app.events.times import now_us
from app.schedule.policies.policy import merged_policy
from app.service.core import Service
from app.service.experiments.members import carry_arms, create_users, join_experiments
from app.service.ingest.event_ids import id_under, stored_id
from app.service.merges.copies import copies
from app.service.state.courses import with_courses_settled
from app.store.log import events
from app.store.log.events import Logged
from app.store.log.xapi_statements import move_statements
from app.store.users import accounts, aliases
from app.store.users.aliases import Alias
from app.store.users.removals import note_removals


def merge_users(service: Service, source: str, into: str) -> tuple[str, int | None]:
    """Returns the name now, and how many events moved: None if nothing was stored of the source."""
    with service.writing_to({source, into}) as (connection, _):
        canonical = aliases.canonical_users(connection, [source, into])
        target = canonical.get(into, into)
        if source in canonical:
            if canonical[source] != target:
                raise ConflictError(f"user: was already merged into '{canonical[source]}'")
            return target, 0
        if target == source:  # to an earlier name
            target = into
            aliases.drop_alias(connection, target)
            create_users(connection, [target])
        by_name = {user.name: user for user in accounts.lock_users(connection, [source, target])}
        giver, taker = by_name[source], by_name[target]
        # A rename leaves one account, whose names share their ids. A freed name may come again.
        id_name = f"{source[:200]} {secrets.token_hex(8)}" if taker.event_count else None

        carry_arms(connection, source, taker)
        event_count = _join_events(connection, source, target, id_name)
        move_statements(connection, source, target)
        names = [Alias(source, source, None), *aliases.aliases_of(connection, [source])]
        accounts.erase_user(connection, source)  # its tokens were never meant to open the target
        moved = [Alias(name, target, own or id_name) for name, _, own in names]
        aliases.add_aliases(connection, moved, now_us())
        note_removals(connection, [source, target], now_us())

        times_us = [user.last_event_us for user in (giver, taker) if user.last_event_us is not None]
        joined = taker._replace(event_count=event_count, last_event_us=max(times_us, default=None))
        accounts.save_counts(connection, [joined])
        accounts.note_changes(connection, {target: 0})
        policy = merged_policy(giver.policy, taker.policy) if giver.policy else taker.policy
        profile = _joined_profile(giver.profile, taker.profile)
        accounts.save_settings(connection, target, policy, profile)
        join_experiments(connection, [target])
    return target, giver.event_count if giver.event_count or giver.policy or giver.profile else None


def free_user_name(service: Service, name: str) -> None:
    with service.writing_to({name}, create=False) as (connection, users):
        if users and users[0].name == name:
            raise ConflictError("user: is a present name, not an earlier one")
        aliases.drop_alias(connection, name)


def _join_events(connection: Connection, source: str, target: str, id_name: str | None) -> int:
    """Returns how many the target then has. One that both have stays once."""
    before, given = (events.user_events(connection, name) for name in (target, source))
    kept, moved = {row.event.id: row for row in before}, {row.event.id: row for row in given}
    for row, twin in copies(before, [row for row in given if row.event.item is not None]):
        del moved[row.event.id]
        kept[twin.event.id] = _undone(twin) if row.event.undone else twin
    added = []
    for row in moved.values():
        own = kept.get(event_id := stored_id(id_name, row.event.id))
        if own and row.event.item is None:  # an undo that came first, under the other name
            kept[event_id] = _undone(own)
            continue
        if own and own.event.item is None:
            row = _undone(row)
            del kept[event_id]
        elif own:
            event_id = id_under(id_name or source, event_id)
        added.append(row._replace(event=row.event._replace(user=target, id=event_id)))

    arrivals = merge(_by_receipt([*kept.values()]), _by_receipt(added), key=itemgetter(0))
    after = [row._replace(arrival=n) for n, (_, row) in enumerate(arrivals, 1)]
    same = next((n for n, row in enumerate(before) if row != after[n]), len(before))
    events.remove_events_after(connection, target, same)
    events.append_events(connection, after[same:])
    return len(after)


def _undone(row: Logged) -> Logged:
    return row._replace(event=row.event._replace(undone=True))


def _by_receipt(rows: Sequence[Logged]) -> list[tuple[int, Logged]]:
    """Each with when it first came. An undo renews a row's time, so later rows' times cap it."""
    times_us = accumulate((row.received_us for row in reversed(rows)), min)
    return list(zip(times_us, reversed(rows), strict=True))[::-1]


def _joined_profile(given: Mapping[str, Any], own: Mapping[str, Any]) -> dict[str, Any]:
    """Lists are joined. Otherwise the target's settings win."""
    lists = {
        name: list(dict.fromkeys([*own.get(name, ()), *values]))
        for name, values in given.items()
        if isinstance(values, list)
    }
    return with_courses_settled({**given, **own, **lists}, own)
