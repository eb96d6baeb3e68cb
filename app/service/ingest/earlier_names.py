"""Events that meet a merge on their way in. Only a miss or a conflict leads here."""

import secrets
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from sqlalchemy import Connection

from app.events.event import Event, RandomId
from app.service.ingest.merged_ids import BORROWED, id_under
from app.store import merges
from app.store.aliases import present_items
from app.store.events import EventKey, find_events


class Renamed(NamedTuple):
    events: Sequence[Event]
    senders: dict[EventKey, str]  # the earlier name, of each that keeps the id that it came with


def differences_of(connection: Connection, event: Event, other: Event) -> list[str]:
    """An item's earlier name is no difference."""
    differences = event.differences(other)
    if "item" in differences:
        names = event.item or "", other.item or ""
        present = present_items(connection, names)
        if len({present.get(name, name) for name in names}) == 1:
            differences.remove("item")
    return differences


def under_present_users(
    connection: Connection, events: Sequence[Event], present: Mapping[str, str], corrects: bool
) -> Renamed:
    """An earlier name has ids of its own, which may clash with those of the user that it joined."""
    sent = [(present[e.user], e) for e in events if e.user in present]
    keys = [(user, each) for user, e in sent for each in (e.id, id_under(e.user, e.id))]
    taken = find_events(connection, keys)
    taken |= {(e.user, e.id): e for e in events if e.user not in present and e.item is not None}
    senders: dict[EventKey, str] = {}

    def moved(event: Event) -> Event:
        user, own_id = present[event.user], id_under(event.user, event.id)
        if (user, own_id) not in taken:
            other = taken.setdefault((user, event.id), event)
            if other is event and type(event.id) is not RandomId:
                senders[user, event.id] = event.user
            if other.user == event.user or corrects or not differences_of(connection, event, other):
                return event._replace(user=user)
            taken[user, own_id] = event
        return event._replace(user=user, id=own_id)

    return Renamed([moved(event) if event.user in present else event for event in events], senders)


def may_reclaim_id(
    connection: Connection, event: Event, stored: Event, differences: Sequence[str]
) -> bool:
    """Whether this is another event altogether, whose id an event from a merged user has taken."""
    if stored.id != event.id or (event.time_us == stored.time_us and "item" not in differences):
        return False
    found = find_events(connection, [(stored.user, id_under(BORROWED, stored.id))])
    return [event.id for event in found.values()] == [stored.id]


def settle_ids(
    connection: Connection, reclaimed: Sequence[EventKey], senders: Mapping[EventKey, str]
) -> None:
    """Free the borrowed ids that their users now want, and note those that are newly borrowed."""
    for user, event_id in reclaimed:
        new_id = id_under(secrets.token_hex(), event_id)
        merges.change_event_id(connection, user, event_id, new_id, id_under(BORROWED, event_id))
    aliases: dict[str, dict[str, str]] = {}
    for (user, event_id), sender in senders.items():
        own = aliases.setdefault(user, {})
        own[id_under(sender, event_id)] = own[id_under(BORROWED, event_id)] = event_id
    merges.save_other_ids(connection, aliases)
