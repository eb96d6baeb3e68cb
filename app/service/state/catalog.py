"""The items and courses that a process has lately needed, kept true by one revision."""

from bisect import bisect
from collections.abc import Collection, Iterable, Sequence
from operator import attrgetter
from threading import Lock

import numpy as np
from cachetools import LRUCache
from sqlalchemy import Connection

from app.schedule.memories.memory_table import ItemColumns
from app.store.catalog import items
from app.store.catalog.items import Item
from app.store.engine.database import Database
from app.store.revisions import Revisions

MOST_COURSE_ITEMS = 100_000
_MOST_ITEMS = 100_000  # about 40 MB, and as much again for courses
_MOST_CHANGES = 1000  # past which it is quicker to start again

_revision = attrgetter("revision")


class CatalogCache:
    """All that it holds is at least as new as the revision that it last followed."""

    def __init__(self, database: Database) -> None:
        self._database, self._lock, self.revision = database, Lock(), 0
        self._by_id, self._by_name = dict[int, Item](), dict[str, Item]()
        self._courses = LRUCache[frozenset[str], ItemColumns](2 * MOST_COURSE_ITEMS, _size)
        self._changes: tuple[int, list[Item]] = 0, []  # all that were made after that revision

    def changes_since(self, revision: int) -> tuple[int, list[Item] | None]:
        """The items by id, and the revision that they lead to. None if they are no longer known."""
        if revision >= self.revision:
            return revision, []
        with self._lock:
            now, (start, changes) = self.revision, self._changes
        if revision < start:
            return now, None
        later = {item.id: item for item in changes[bisect(changes, revision, key=_revision) :]}
        return max(now, changes[-1].revision if changes else 0), sorted(later.values())

    def follow(self, connection: Connection, revisions: Revisions) -> None:
        while (known := self.revision) < revisions.catalog:
            changed = None
            if known and revisions.removal <= known:
                changed = items.changed_since(connection, known, _MOST_CHANGES)
            with self._lock:
                if self.revision == known:
                    self._take_in(changed, revisions.catalog)
                    self.revision = revisions.catalog

    def _take_in(self, changed: list[Item] | None, revision: int) -> None:
        if changed is None or len(changed) == _MOST_CHANGES:
            self._by_id, self._by_name = {}, {}
            self._courses.clear()
            self._changes = revision, []
            return
        start, changes = self._changes[0], sorted([*self._changes[1], *changed], key=_revision)
        dropped = changes[:-_MOST_CHANGES]
        self._changes = dropped[-1].revision if dropped else start, changes[-_MOST_CHANGES:]
        self._keep(changed)
        ids = np.array([item.id for item in changed], np.int64)
        for tags, course in list(self._courses.items()):
            added = [item for item in changed if not (item.retired or tags.isdisjoint(item.tags))]
            if len(gone := course.rows_of(ids)) or added:
                del self._courses[tags]
                if len(course.id) + len(added) < MOST_COURSE_ITEMS:
                    kept = course.take(np.delete(np.arange(len(course.id)), gone))
                    both = ItemColumns.joined([kept, ItemColumns.of(added)])
                    self._courses[tags] = both.take(both.id.argsort(kind="stable"))

    def _keep(self, found: Collection[Item]) -> None:
        if len(self._by_id) + len(found) > _MOST_ITEMS:
            self._by_id, self._by_name = {}, {}
        for item in found:
            self._by_id[item.id] = self._by_name[item.name] = item

    def _keep_unless_outdated(self, revision: int, found: Collection[Item]) -> None:
        """Another thread may have followed a change to them since they were read."""
        with self._lock:
            if self.revision == revision:
                self._keep(found)

    def with_ids(self, connection: Connection, ids: Sequence[int]) -> list[Item] | None:
        """In that order. None if any has been merged away or removed."""
        revision, kept = self.revision, list(map(self._by_id.get, ids))
        if missing := [n for n, item in zip(ids, kept, strict=True) if item is None]:
            found = items.items_by_id(connection, set(missing))
            self._keep_unless_outdated(revision, found.values())
            kept = [item or found.get(n) for n, item in zip(ids, kept, strict=True)]
        present = list(filter(None, kept))
        return present if len(present) == len(ids) else None

    def named(self, names: Iterable[str]) -> dict[str, Item]:
        """By the name asked for, which may be an alias. One that no item has is a new item."""
        revision, known = self.revision, self._by_name
        kept = {name: known.get(name) for name in names}
        found = {}
        if missing := [name for name, item in kept.items() if item is None]:
            with self._database.read() as connection:
                found = items.find_items(connection, missing)
            self._keep_unless_outdated(revision, found.values())
        return {
            name: item or found.get(name) or Item(items.UNKNOWN_ITEM, name, ())
            for name, item in kept.items()
        }

    def course(self, tags: Collection[str], most: int) -> ItemColumns | None:
        """The oldest items with one of these tags. None if over `most` would have to be read."""
        key = frozenset(tags)
        with self._lock:
            revision, course = self.revision, self._courses.get(key)
        if course is None:
            with self._database.snapshot() as connection:
                found = items.items_with_tags(connection, key, min(most + 1, MOST_COURSE_ITEMS))
            if len(found) > most:
                return None
            course = ItemColumns.of(found)
            with self._lock:
                if self.revision == revision:
                    self._courses[key] = course
        return course


def _size(course: ItemColumns) -> int:
    return 20 + len(course.id)
