"""Joining one user's history to another's."""

from collections.abc import Mapping, Sequence
from heapq import merge
from itertools import accumulate
from operator import itemgetter
from typing import Any

from sqlalchemy import Connection

from app.errors import ConflictError
from app.schedule.policies.policy import merged_policy
from app.service.core import Service
from app.service.experiments.members import carry_arms, create_users, follow_experiments
from app.service.ingest.merged_ids import MergedIds
from app.service.ingest.state import rebuild
from app.service.planning.courses import with_courses_settled
from app.store import merges, users
from app.store.aliases import present_users


def merge_users(service: Service, source: str, into: str) -> tuple[str, int | None]:
    """Returns the name now, and how many events moved: None if nothing was stored of the source."""
    with service.writing_to({source, into}) as (connection, _):
        present = present_users(connection, [source, into])
        target = present.get(into, into)
        if source in present:
            if present[source] != target:
                raise ConflictError(f"user: was already merged into '{present[source]}'")
            return target, 0
        if target == source:  # back to an earlier name
            merges.drop_user_alias(connection, target := into)
            create_users(connection, [target])
        by_name = {user.name: user for user in users.lock_users(connection, [source, target])}
        giver, taker = by_name[source], by_name[target]
        given, own = (users.read_profile(connection, name) for name in (source, target))

        carry_arms(connection, source, target)
        event_count = _join_events(connection, source, target)
        merges.give_up_user(connection, source, target)
        policy = merged_policy(giver.policy, taker.policy) if giver.policy else taker.policy
        users.save_settings(connection, target, policy, _joined_profile(given, own))
        rebuild(service, connection, [taker._replace(event_count=event_count, policy=policy)])
        follow_experiments(connection, [target])
    return target, giver.event_count if giver.event_count or giver.policy or given else None


def _join_events(connection: Connection, source: str, target: str) -> int:
    """Returns how many the target then has."""
    aliases = merges.other_ids(connection, [source, target])
    before = merges.events_of_user(connection, target)
    ids = MergedIds(before, aliases[target])
    added = ids.take_in(MergedIds(merges.events_of_user(connection, source), aliases[source]))
    copies = {row.id for row in ids.derive_again(added, user=target)}
    added = [row._replace(undone=True) if row.id in copies else row for row in added]

    kept = [ids.rows[row.id] for row in before]
    arrivals = merge(_by_receipt(kept), _by_receipt(added), key=itemgetter(0))
    after = [row._replace(user_name=target, arrival=n) for n, (_, row) in enumerate(arrivals, 1)]
    same = next((n for n, row in enumerate(before) if row != after[n]), len(before))
    merges.replace_events_after(connection, target, same, after[same:])
    merges.save_other_ids(connection, {target: dict(ids.aliases.items() - aliases[target].items())})
    return len(after)


def _by_receipt(rows: Sequence[Any]) -> list[tuple[int, Any]]:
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
