"""An event's id is unique under the name that it was sent with, also after a merge.

So a merged user's ids are stored with a suffix made from their name. Long ids, such as UUIDs, do
not meet by chance, so they stay as they are. So do a renamed user's, unless they do clash.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from hashlib import blake2b
from itertools import product

from sqlalchemy import Connection

from app.events.event import DEFAULT_QUIZ_TYPE, LONG_ID, Event, RandomId, derived_id
from app.store.catalog.aliases import canonical_items, item_aliases_of

_SUFFIXED = re.compile(r"~[0-9a-f]{16}\Z")
_DERIVED = re.compile(r"[0-9a-f]{24}")


def id_under(name: str, event_id: str) -> str:
    """Stored events rely on this never changing."""
    digest = blake2b(f"{name}\0{event_id}".encode(), digest_size=8).hexdigest()
    return f"{event_id[:200]}~{digest}"


def stored_id(id_name: str | None, event_id: str) -> str:
    is_shared = id_name is None or len(event_id) >= LONG_ID or _SUFFIXED.search(event_id)
    return event_id if is_shared else id_under(id_name or "", event_id)


def may_be_derived(event: Event) -> bool:
    """Whether its id may have been made from its names and time, for want of one."""
    is_timed = event.time_us is not None and type(event.id) is not RandomId
    return is_timed and _DERIVED.fullmatch(event.id) is not None


def ids_under_other_names(
    connection: Connection, events: Sequence[Event], user_names: dict[str, list[str]]
) -> dict[int, list[str]]:
    """By position: the ids that events with none would have got under their aliases."""
    derived = {n: event for n, event in enumerate(events) if may_be_derived(event)}
    item_names = _all_names(connection, {event.item or "" for event in derived.values()})
    found, seen = {}, Counter[tuple[object, ...]]()
    for n, event in derived.items() if item_names or user_names else ():
        user, item = event.user, event.item or ""
        rest = event.time_us or 0, event.quiz_type or DEFAULT_QUIZ_TYPE, event.action
        nth = seen[user, item, rest]
        seen[user, item, rest] += 1
        if derived_id(user, item, *rest, nth) == event.id:
            names = product(user_names.get(user, [user]), item_names.get(item, [item]))
            found[n] = [derived_id(u, i, *rest, nth) for u, i in names]
    return found


def _all_names(connection: Connection, sent: set[str]) -> dict[str, list[str]]:
    if not sent:
        return {}
    canonical = canonical_items(connection, sent)
    return name_groups(item_aliases_of(connection, {canonical.get(n, n) for n in sent}))


def name_groups(aliases: Iterable[Sequence[str | None]]) -> dict[str, list[str]]:
    """From aliases with their present names: for each name, all that stand for the same."""
    groups = defaultdict(list)
    for alias, present, *_ in aliases:
        groups[str(present)].append(str(alias))
    return {name: [present, *own] for present, own in groups.items() for name in (present, *own)}
