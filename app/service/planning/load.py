"""The one loader of a learner's memories for planning.

An app asks for a learner's queue after every answer, so each process keeps its latest learners.
Every request checks the copy against the database, and reads only what has changed since.
"""

from collections.abc import Callable, Collection, Hashable, Sequence
from dataclasses import dataclass, replace
from threading import Lock
from typing import Any, NamedTuple, TypeVar, cast

import numpy as np
from cachetools import LRUCache, TTLCache
from sqlalchemy import Connection

from app.events.times import now_us
from app.model.log import MICROSECONDS_PER_DAY
from app.schedule.memories.memory_table import ItemColumns, MemoryTable
from app.schedule.queue.pace import ANSWER, Pace
from app.service.core import Service
from app.service.edition import Edition
from app.service.ingest.replay import checkpoint_before, history
from app.service.live_effects import catch_up
from app.service.snapshot import Snapshot
from app.store import planning, users
from app.store.aliases import present_user, present_users
from app.store.items import changed_since, items_with_tags
from app.store.planning import Revision, Update
from app.store.users import User

RECENT_EVENTS = 2000
QUICK_ROWS = 5000
"""So few events or items that other requests may wait while they are read and planned."""

_MOST_EVENTS_BEHIND = 100
_MOST_CHANGED_ITEMS = 1000
_CACHED_ROWS = 200_000  # about 150 MB at most, for learners and again for views of them
_ROWS_IN_A_LEARNER = 50  # the same room
# Ids do not commit in order, so the newest id can hide an item that was made at the same instant.
_COURSE_SECONDS = 60

View = TypeVar("View", bound=tuple[Any, ...])
"""Tables and arrays that were worked out from a learner."""


@dataclass(frozen=True)
class LoadedLearner:
    """Shared between threads, so nothing in it is changed."""

    edition: Edition
    user: User
    profile: dict[str, Any]
    table: MemoryTable  # by item id
    pace: Pace
    catalog_revision: int

    def updated(self, update: Update) -> "LoadedLearner":
        new = Snapshot.of(self.edition, [update.user], list(update.memories.values())).table
        table = self.table.joined(new)
        # Reversed, so that the new row is the one kept.
        rows = len(table) - 1 - np.unique(table.items.id[::-1], return_index=True)[1]
        answers = np.concatenate([self.pace.answers, Pace.of(update.answers).answers], dtype=ANSWER)
        pace = Pace(answers[answers["arrival"] > update.user.event_count - RECENT_EVENTS])
        return replace(self, user=update.user, table=table.take(rows), pace=pace)


def read_learner(
    service: Service,
    connection: Connection,
    name: str,
    revision: Revision,
    until_us: int | None = None,
    only: Collection[int] | None = None,
) -> LoadedLearner:
    """From the events up to `until_us`, or as stored. An unknown name is a new learner.

    With `only`, the table may be cut to those item ids and to what counts against today's limits.
    """
    found = users.find_users(connection, [name])
    if not found and revision.generation is not None:  # it may have just been merged
        found = users.find_users(connection, [name := present_user(connection, name)])
    [user] = found or [User.new(name, revision.edition)]
    if until_us is not None:
        checkpoint = checkpoint_before(connection, user, until_us + 1)
        snapshot = history(service, connection, user, checkpoint, until_us, also=None).applied()
        table = snapshot.table.take(np.flatnonzero(snapshot.table.stats["has_events"]))
        snapshot = snapshot._replace(table=table)
        pace = Pace.of(planning.answers_until(connection, name, until_us, RECENT_EVENTS))
    else:
        pace = Pace.of(planning.answers_after(connection, name, user.event_count - RECENT_EVENTS))
        if only is not None:
            lately = pace.answers["time_us"] > now_us() - 2 * MICROSECONDS_PER_DAY
            only = {*only, *pace.answers["item_id"][lately].tolist()}
        rows = planning.memories_with_items(connection, name, only)
        snapshot = Snapshot.of(service.edition(connection, user.edition), [user], rows)
    profile = users.read_profile(connection, name) if found else {}
    edition, [user], table = snapshot
    return LoadedLearner(edition, user, profile, table, pace, revision.catalog)


class _KeptView(NamedTuple):
    source: MemoryTable
    key: Hashable
    view: tuple[Any, ...]

    def size(self) -> int:
        """It may be far larger than its learner, since it can hold a whole course."""
        made = [t for t in self.view if isinstance(t, MemoryTable) and t is not self.source]
        return min(_ROWS_IN_A_LEARNER + sum(map(len, [self.source, *made])), _CACHED_ROWS)


class Loader:
    def __init__(self, service: Service) -> None:
        self.service, self._lock = service, Lock()
        self._learners = LRUCache[str, LoadedLearner](_CACHED_ROWS, _size)
        self._views = LRUCache[tuple[str, str], _KeptView](_CACHED_ROWS, _KeptView.size)
        self._courses: TTLCache[Hashable, ItemColumns] = TTLCache(
            _CACHED_ROWS, _COURSE_SECONDS, getsizeof=lambda items: 1 + len(items.id)
        )

    def learners(
        self, names: Collection[str], quick: bool
    ) -> dict[str, tuple[LoadedLearner, Revision]]:
        """As they are now. With `quick`, without those who would take long to read."""
        with self.service.database.read() as connection:
            revisions = planning.revisions(connection, names)
            unknown = (name for name, now in revisions.items() if now.generation is None)
            present = present_users(connection, unknown)
            kept = {} if present else self._still_good(connection, revisions)
            for learner in kept.values():
                catch_up(connection, learner.edition.model)
        if present:
            now = {name: present.get(name, name) for name in names}
            found = self.learners(set(now.values()), quick)
            return {name: found[now[name]] for name in names if now[name] in found}
        for name in revisions.keys() - kept.keys():
            if not quick or (revisions[name].event_count or 0) <= QUICK_ROWS:
                with self.service.database.snapshot(by_index=True) as connection:
                    kept[name] = read_learner(self.service, connection, name, revisions[name])
        with self._lock:
            for name, learner in kept.items():
                if learner.user.event_count or learner.profile:
                    self._learners[name] = learner
        return {name: (learner, revisions[name]) for name, learner in kept.items()}

    def _still_good(
        self, connection: Connection, revisions: dict[str, Revision]
    ) -> dict[str, LoadedLearner]:
        with self._lock:
            copies = {name: self._learners[name] for name in revisions if name in self._learners}
        kept, behind = dict[str, LoadedLearner](), dict[str, LoadedLearner]()
        for name, learner in copies.items():
            now, count = revisions[name], learner.user.event_count
            new_events = (now.event_count or 0) - count
            if now.generation != learner.user.generation or new_events > _MOST_EVENTS_BEHIND:
                continue
            if now.catalog != learner.catalog_revision:
                ids = changed_since(connection, learner.catalog_revision, _MOST_CHANGED_ITEMS)
                if len(ids) == _MOST_CHANGED_ITEMS or np.isin(ids, learner.table.items.id).any():
                    continue
                learner = replace(learner, catalog_revision=now.catalog)
            (behind if new_events > 0 else kept)[name] = learner
        after = [(name, learner.user.event_count) for name, learner in behind.items()]
        for name, update in planning.updates(connection, after).items():
            if update.user.generation == behind[name].user.generation:
                kept[name] = behind[name].updated(update)
        return kept

    def view(
        self, learner: LoadedLearner, name: str, key: Hashable, make: Callable[[], View]
    ) -> View:
        """Kept until the learner changes, or until it is asked for with another key."""
        with self._lock:
            kept = self._views.get((learner.user.name, name))
        if kept is None or kept.source is not learner.table or kept.key != key:
            kept = _KeptView(learner.table, key, make())
            with self._lock:
                self._views[learner.user.name, name] = kept
        return cast(View, kept.view)

    def course(
        self, tag_sets: Sequence[Collection[str]], limit: int, revision: Revision, quick: bool
    ) -> ItemColumns | None:
        """The oldest items with a tag from each set. With `quick`, None if they are many."""
        key = (*map(frozenset, tag_sets), limit, revision.catalog, revision.newest_tagged_item)
        with self._lock:
            items = self._courses.get(key)
        if items is None:
            with self.service.database.snapshot() as connection:
                found = items_with_tags(connection, tag_sets, QUICK_ROWS + 1 if quick else limit)
            if quick and len(found) > QUICK_ROWS:
                return None
            items = ItemColumns.of(found)
            with self._lock:
                self._courses[key] = items
        return items


def _size(learner: LoadedLearner) -> int:
    rows = _ROWS_IN_A_LEARNER + len(learner.table) + len(learner.pace.answers) // 10
    return min(rows, _CACHED_ROWS)
