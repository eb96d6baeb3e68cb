"""The one write path. A POST is a batch of one, an undo is an event, an import is many batches."""

from collections import Counter
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from sqlalchemy import Connection

from app.events.event import Event
from app.events.times import now_us
from app.model.predict import scheduled_curves
from app.schedule.intervals.due import Due, dues_of
from app.schedule.memories.apply import reaches_redraw
from app.schedule.memories.memory_table import STRENGTH_RECALL
from app.service.columns import posted
from app.service.core import Service
from app.service.ingest.dedupe import OnConflict, Outcome, Status, dedupe
from app.service.ingest.earlier_names import settle_ids
from app.service.ingest.meeting import items_of
from app.service.ingest.state import QUICK_REPLAY_EVENTS, advance, checkpoint_is_due, rebuild
from app.service.snapshot import Snapshot, as_learner, is_stale, read_snapshots
from app.service.tokens import require_live_tokens, visible_tags
from app.store.aliases import present_items, present_user
from app.store.early_undos import keep_early_undo
from app.store.events import append_events, earliest_times, history_page, rewrite_events, stored_row
from app.store.users import User, hold_unused_name


class Written(NamedTuple):
    outcomes: list[Outcome]
    changed: list[Snapshot]


class Scheduled(NamedTuple):
    due: Due
    strength_days: float | None  # as its due time rests on it
    model_version: int


class Receipt(NamedTuple):
    outcomes: list[Outcome]
    memories: dict[tuple[str, str], Scheduled]  # by user and item, unless in conflict


def record(
    service: Service, events: Sequence[Event], on_conflict: OnConflict = OnConflict.REFUSE_ALL
) -> Receipt:
    """Store events in one transaction, and say when their memories are due afterwards."""
    with service.writing_to({event.user for event in events}) as (connection, users):
        written = write_events(service, connection, users, events, on_conflict)
        return _receipt(service, connection, events, written, with_strength=False)


def record_each(
    service: Service, events: Sequence[Event], quick: bool
) -> list[tuple[Outcome, Scheduled] | None]:
    """Separate requests' events, in one transaction. Nothing is left to fail after its commit.

    With `quick`, None for each that would wait for a lock or replay a long history.
    """
    with service.writing_to({e.user for e in events}, wait=not quick) as (connection, users):
        free, now = {user.name: user for user in users}, now_us()
        sent = Counter(event.user for event in events)

        def is_quick(event: Event) -> bool:
            if (user := free.get(event.user)) is None:
                return False
            if (event.time_us or now) < (user.last_event_us or 0) or is_stale(user):
                return user.event_count <= QUICK_REPLAY_EVENTS
            if reaches_redraw(as_learner(user), sent[user.name], has_review=True):
                return user.redraw_period <= QUICK_REPLAY_EVENTS
            return not checkpoint_is_due(user, added=sent[user.name])

        rows = [row for row, event in enumerate(events) if not quick or is_quick(event)]
        taken = [events[row] for row in rows]
        if quick:
            users = [free[name] for name in sorted({event.user for event in taken})]
        written = write_events(service, connection, users, taken, OnConflict.REFUSE_ALL)
        outcomes, memories = _receipt(service, connection, taken, written, with_strength=True)
        answers: list[tuple[Outcome, Scheduled] | None] = [None] * len(events)
        for row, event, outcome in zip(rows, taken, outcomes, strict=True):
            answers[row] = outcome, memories[event.user, event.item or ""]
        return answers


def _receipt(
    service: Service,
    connection: Connection,
    events: Sequence[Event],
    written: Written,
    with_strength: bool,
) -> Receipt:
    memories: dict[tuple[str, str], Any] = dict.fromkeys(
        (event.user, event.item)
        for event, outcome in zip(events, written.outcomes, strict=True)
        if event.item is not None and outcome.status is not Status.CONFLICT
    )

    def report(snapshot: Snapshot, pairs: list[tuple[str, str]]) -> None:
        table, version = snapshot.table, snapshot.edition.version
        if len(rows := [row for row, pair in enumerate(pairs) if pair in memories]) < len(pairs):
            table = table.take(np.array(rows, np.intp))
        strengths = [None] * len(rows)
        if with_strength:
            strengths = table.days_until(scheduled_curves(table.states), STRENGTH_RECALL).tolist()
        for row, due, strength_days in zip(rows, dues_of(table.stats), strengths, strict=True):
            memories[pairs[row]] = Scheduled(due, strength_days, version)

    for snapshot in written.changed:
        names = snapshot.table.items.name.tolist()
        report(snapshot, list(zip(snapshot.owner_names(), names, strict=True)))
    # These are repeats, or were sent under an earlier name.
    if rest := [pair for pair, found in memories.items() if found is None]:
        asked = [(user, [item]) for user, item in rest]
        for snapshot, positions in read_snapshots(service, connection, asked):
            report(snapshot, [rest[n] for n in positions])
    return Receipt(written.outcomes, memories)


def write_events(
    service: Service,
    connection: Connection,
    users: Sequence[User],
    events: Sequence[Event],
    on_conflict: OnConflict,
) -> Written:
    """Add events to the log and bring their users, who must be locked, up to date."""
    received_us = now_us()  # read under the locks, so that events stamped "now" are in order
    batch = dedupe(connection, users, events, received_us, on_conflict)
    items = items_of(connection, batch.rewritten + batch.new)
    item_ids = {name: item.id for name, item in items.items()}

    # Events stamped in the future all count from now, so they arrive in the order of their stamps.
    new = sorted(batch.new, key=lambda event: max(event.time_us or 0, received_us))
    counts, rows = {user.name: user.event_count for user in users}, []
    for event in new:
        counts[event.user] = arrival = counts[event.user] + 1
        rows.append(stored_row(event, arrival, received_us, item_ids.get(event.item or "")))
    rewritten = [(event, item_ids.get(event.item or "")) for event in batch.rewritten]
    were_us = earliest_times(connection, [(event.user, event.id) for event in batch.rewritten])
    rewrite_events(connection, rewritten, received_us)
    settle_ids(connection, batch.reclaimed, batch.senders)
    append_events(connection, rows)

    # Users whose past changed are replayed. The rest go on from their stored state.
    live = [event for event in new if not event.undone]
    last_us = {user.name: user.last_event_us for user in users if user.last_event_us is not None}
    since_us = _earliest(live, received_us)
    replayed = {name for name, time_us in since_us.items() if time_us < last_us.get(name, time_us)}
    for name, time_us in _earliest(batch.rewritten, received_us).items():
        since_us[name] = min(time_us, since_us.get(name, time_us), were_us.get(name, time_us))
        replayed.add(name)
    changed = [
        user._replace(event_count=counts[user.name])
        for user in users
        if counts[user.name] > user.event_count or user.name in replayed or is_stale(user)
    ]
    replayed |= {user.name for user in changed if is_stale(user) or checkpoint_is_due(user)}
    columns = posted(live, [item_ids[event.item or ""] for event in live], received_us)
    in_order, by_id = (
        [u for u in changed if u.name not in replayed],
        {i.id: i for i in items.values()},
    )
    after = advance(service, connection, in_order, columns, by_id)
    after += rebuild(service, connection, [u for u in changed if u.name in replayed], since_us)
    return Written(batch.outcomes, after)


def _earliest(events: Sequence[Event], received_us: int) -> dict[str, int]:
    """By user, the earliest time from which one of these counts."""
    earliest: dict[str, int] = {}
    for event in events:
        time_us = received_us if event.time_us is None else event.time_us
        if time_us < earliest.setdefault(event.user, received_us):
            earliest[event.user] = time_us
    return earliest


def undo(service: Service, user: str, event_id: str) -> None:
    """Works before the event has come too: its id is then taken, and it will never count.

    It makes no user, since it may be the last request of one who has been erased.
    """
    while True:
        with service.writing_to({user}, create=False) as (connection, users):
            if users:
                undone = [Event(user, event_id, undone=True)]
                write_events(service, connection, users, undone, OnConflict.REFUSE_ALL)
                return
            if hold_unused_name(connection, user):
                require_live_tokens(connection)
                keep_early_undo(connection, user, event_id, now_us())
                return


def history(
    service: Service, user: str, item: str | None, after: int, limit: int
) -> list[tuple[int, Event]]:
    """A page of a user's events, each with its arrival number."""
    with service.database.read() as connection:
        item = item and present_items(connection, [item]).get(item, item)
        page = history_page(connection, present_user(connection, user), item, after, limit)
        visible = visible_tags(connection, user)
    return [(arrival, event._replace(tags=visible(event.tags or ()))) for arrival, event in page]
