"""The one write path. A POST is a batch of one, an undo is an event, an import is many batches."""

from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress

from sqlalchemy import Connection

from app.errors import BusyError, UnavailableError
from app.events.event import Event
from app.events.times import EARLIEST_US, now_us
from app.service.core import Service
from app.service.ingest.dedupe import OnConflict, Outcome, Status, dedupe
from app.service.ingest.ensure_items import items_of
from app.service.ingest.event_ids import may_be_derived
from app.service.state.reader import Appended
from app.service.tokens import require_live_tokens
from app.store.engine.database import DUPLICATE_KEY, on_citus
from app.store.log.append import append_at_once
from app.store.log.early_undos import keep_early_undo
from app.store.log.events import Logged, append_events, rewrite_events
from app.store.users import accounts
from app.store.users.accounts import User

_MANY_EVENTS_EACH = 10


def record(
    service: Service, events: Sequence[Event], on_conflict: OnConflict = OnConflict.REFUSE_ALL
) -> tuple[list[Outcome], Appended]:
    """Store events in one transaction."""
    names = {event.user for event in events}
    if len(events) > _MANY_EVENTS_EACH * len(names):
        # The unique index catches a repeat that the sample misses, but Citus does not say so.
        with suppress(*DUPLICATE_KEY), service.writing_to(names) as (connection, users):
            return write_events(connection, users, events, on_conflict, not on_citus(connection))
    with service.writing_to(names) as (connection, users):
        return write_events(connection, users, events, on_conflict)


def record_without_waiting(
    service: Service, events: Sequence[Event]
) -> tuple[list[Outcome | None], Appended]:
    """Separate requests' events. Those that would wait for a lock are passed over, and get None."""
    outcomes: list[Outcome | None] = [None] * len(events)
    received_us, firsts = now_us(), {e.user: n for n, e in reversed([*enumerate(events)])}
    # An id that was made from names has to be sought under their aliases too.
    usual = {n: events[n].completed(received_us) for n in firsts.values()}
    usual = {n: event for n, event in usual.items() if not may_be_derived(events[n])}
    with service.database.read() as connection:
        require_live_tokens(connection)
        taken = append_at_once(connection, [*usual.values()], received_us)
    new, heads = dict[str, Sequence[Logged]](), {user: head for user, (head, _) in taken.items()}
    for user, (head, item_id) in taken.items():
        new[user] = [Logged(usual[firsts[user]], head.event_count, received_us, item_id)]
        outcomes[firsts[user]] = Outcome(Status.CREATED, undone=False)
    generations = {user: head.generation for user, head in heads.items()}
    if not (rest := {n: e for n, e in enumerate(events) if outcomes[n] is None}):
        return outcomes, Appended(new, generations, heads)

    try:
        names = {event.user for event in rest.values()}
        with service.writing_to(names, wait=False) as (connection, users):
            free = {user.name for user in users}
            rest = {n: event for n, event in rest.items() if event.user in free}
            later, more = write_events(connection, users, [*rest.values()], OnConflict.SKIP)
    except Exception as error:  # those that are stored must not be tried again with the rest
        if isinstance(error, UnavailableError) and not isinstance(error, BusyError):
            raise
        return outcomes, Appended(new, generations)
    for n, outcome in zip(rest, later, strict=True):
        outcomes[n] = outcome
    return outcomes, Appended({**new, **more.events}, {**generations, **more.generations})


def write_events(
    connection: Connection,
    users: Sequence[User],
    events: Sequence[Event],
    on_conflict: OnConflict,
    sampling: bool = False,
) -> tuple[list[Outcome], Appended]:
    """Number events and add them to the log. Their users must be locked."""
    received_us = now_us()  # read under the locks, so that events stamped "now" are in order
    outcomes, new, rewritten = dedupe(connection, users, events, received_us, on_conflict, sampling)
    items = items_of(connection, [row.event for row in rewritten] + new)
    item_ids = {name: item.id for name, item in items.items()}

    # Events stamped in the future all count from now, so they arrive in the order of their stamps.
    new.sort(key=lambda event: max(event.time_us or 0, received_us))
    counts, added = {user.name: user.event_count for user in users}, defaultdict(list)
    for event in new:
        counts[event.user] = arrival = counts[event.user] + 1
        item_id = item_ids.get(event.item or "")
        added[event.user].append(Logged(event, arrival, received_us, item_id))
    append_events(connection, [row for own in added.values() for row in own])

    rewritten = [
        row._replace(item_id=row.item_id or item_ids.get(row.event.item or "")) for row in rewritten
    ]
    rewrite_events(connection, rewritten, received_us)
    changed = defaultdict(list)
    for row in rewritten:
        changed[row.event.user].append(row)
    firsts = {name: min(row.arrival for row in own) for name, own in changed.items()}
    accounts.note_changes(connection, firsts)

    accounts.save_counts(
        connection,
        [
            user._replace(event_count=counts[user.name], last_event_us=_latest_us(user, own))
            for user in users
            if (own := added.get(user.name, []) + changed.get(user.name, []))
        ],
    )
    return outcomes, Appended(added, {user.name: user.generation for user in users})


def _latest_us(user: User, rows: Sequence[Logged]) -> int | None:
    stamps_us = [row.event.time_us for row in rows if row.event.time_us is not None]
    if not stamps_us:
        return user.last_event_us
    counted_us = min(max(stamps_us), now_us())
    return max(counted_us, EARLIEST_US if user.last_event_us is None else user.last_event_us)


def undo(service: Service, user: str, event_id: str) -> None:
    """Works before the event has come too: its id is then taken, and it will never count.

    It makes no user, since it may be the last request of one who has been erased.
    """
    while True:
        with service.writing_to({user}, create=False) as (connection, users):
            if users:
                undone = [Event(user, event_id, undone=True)]
                write_events(connection, users, undone, OnConflict.REFUSE_ALL)
                return
            if accounts.hold_unused_name(connection, user):
                require_live_tokens(connection)
                keep_early_undo(connection, user, event_id, now_us())
                return
