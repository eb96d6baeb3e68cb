"""Telling new events from repeats and conflicts."""

from collections.abc import Mapping, Sequence
from enum import Enum, StrEnum, auto
from typing import NamedTuple

from sqlalchemy import Connection

from app.errors import ConflictError
from app.events.event import LONG_ID, Event, RandomId
from app.service.ingest.event_ids import id_under, ids_under_other_names, name_groups, stored_id
from app.store.catalog.aliases import canonical_items
from app.store.log.events import Logged, find_events
from app.store.users.accounts import User
from app.store.users.aliases import Alias, aliases_of


class OnConflict(Enum):
    """What to do with an event whose id is stored with other content."""

    REFUSE_ALL = auto()
    SKIP = auto()
    REPLACE = auto()


class Status(StrEnum):
    CREATED = "created"
    DUPLICATE = "duplicate"
    CONFLICT = "conflict"


class Outcome(NamedTuple):
    status: Status
    undone: bool
    differences: Sequence[str] = ()

    @property
    def cause(self) -> str:
        return f"already belongs to an event with another {' and '.join(self.differences)}"


class EventConflictError(ConflictError):
    def __init__(self, position: int, outcome: Outcome) -> None:
        super().__init__(outcome.cause)
        self.position = position


class Deduped(NamedTuple):
    """What a batch would do to the log."""

    outcomes: list[Outcome]
    new: list[Event]
    rewritten: list[Logged]  # stored events, as they are once undone or corrected


class _Places(NamedTuple):
    """The ids that an event which has met a merge may be stored under."""

    own: list[str]  # whatever has one of these ids is the event, or in conflict with it
    usual: str  # where it goes
    is_shared: bool  # whether another name's event may be there, so that it goes to its own
    others: list[str]  # where it is if it was also sent under another name


_CREATED = {undone: Outcome(Status.CREATED, undone) for undone in (False, True)}


def dedupe(
    connection: Connection,
    users: Sequence[User],
    events: Sequence[Event],
    received_us: int,
    on_conflict: OnConflict,
    sampling: bool = False,
) -> Deduped:
    """As if the events came one by one. Each names one of the users, or an alias of one.

    With `sampling`, if the first and last id of each user are new, so are all taken to be.
    """
    corrects = on_conflict is OnConflict.REPLACE
    merged = [user.name for user in users if user.merged_us is not None]
    aliases = {alias.name: alias for alias in aliases_of(connection, merged)}
    places = _places(connection, events, merged, aliases)
    if aliases:
        events = [e._replace(user=aliases[e.user].user) if e.user in aliases else e for e in events]
    with_history = {user.name for user in users if user.event_count}
    keys = [(e.user, e.id) for e in events if e.user in with_history and type(e.id) is not RandomId]
    if sampling:
        firsts, lasts = dict(reversed(keys)), dict(keys)
        if not find_events(connection, list(firsts.items() | lasts.items())):
            keys = []
    keys += [(events[n].user, i) for n, p in places.items() for i in (*p.own, p.usual, *p.others)]
    stored = find_events(connection, keys)
    known, new, outcomes = {key: row.event for key, row in stored.items()}, [], list[Outcome]()

    def differences_of(event: Event, other: Event) -> list[str]:
        """An item's alias is no difference."""
        if "item" in (differences := event.differences(other)):
            names = event.item or "", other.item or ""
            canonical = canonical_items(connection, names)
            if len({canonical.get(name, name) for name in names}) == 1:
                differences.remove("item")
        return differences

    def placed(event: Event, own: list[str], usual: str, is_shared: bool, others: list[str]) -> str:
        if taken := [each for each in own if (event.user, each) in known]:
            return taken[0]
        if other := known.get((event.user, usual)):
            may_be_another = is_shared and not corrects
            if may_be_another and {"item", "timestamp"} & {*differences_of(event, other)}:
                return own[0]
            return usual
        for other_id in others if event.time_us is not None else ():
            twin = stored.get((event.user, other_id))
            if twin and twin.event.item and not differences_of(event, twin.event):
                return other_id
        return usual

    for position, event in enumerate(events):
        if position in places:
            event = event._replace(id=placed(event, *places[position]))
        if (earlier := known.get(key := (event.user, event.id))) is None:
            known[key] = event.completed(received_us)
            new.append(key)
            outcomes.append(_CREATED[event.undone])
            continue
        if (differences := differences_of(event, earlier)) and corrects:
            known[key] = event.correcting(earlier)
        if event.undone and (not differences or corrects):
            known[key] = known[key]._replace(undone=True)
        status = Status.CONFLICT if differences else Status.DUPLICATE
        outcomes.append(Outcome(status, known[key].undone, differences))
        if differences and on_conflict is OnConflict.REFUSE_ALL:
            raise EventConflictError(position, outcomes[-1])
    rewritten = [
        row._replace(event=now, item_id=row.item_id if now.item == row.event.item else None)
        for key, row in stored.items()
        if (now := known[key]) != row.event
    ]
    return Deduped(outcomes, [known[key] for key in new], rewritten)


def _places(
    connection: Connection, events: Sequence[Event], merged: list[str], aliases: Mapping[str, Alias]
) -> dict[int, _Places]:
    """By position, for the events of users and items that have been merged."""
    names = {name: [name] for name in merged} | name_groups(aliases.values())
    derived = ids_under_other_names(connection, events, names)
    places = {
        n: _Places([events[n].id], events[n].id, False, others) for n, others in derived.items()
    }
    for n, event in enumerate(events) if names else ():
        if event.user in names:
            id_names = {name: aliases[name].id_name for name in names[event.user][1:]}
            id_name = id_names.get(event.user)
            usual = stored_id(id_name, event.id)
            suffixed = (id_under(name, event.id) for name in (event.user, id_name) if name)
            own = [each for each in suffixed if each != usual]
            others = [id_under(id_names.get(name) or name, event.id) for name in names[event.user]]
            is_shared = len(event.id) < LONG_ID and [None, *id_names.values()].count(id_name) > 1
            places[n] = _Places(own, usual, is_shared, [event.id, *others, *derived.get(n, [])])
    return places
