"""The one way to get a learner: this process's copy, or else their snapshot, or else nothing; and
then the events after it. Whichever it starts from, the result is the same to the last bit.
"""

from collections.abc import Callable, Collection, Sequence
from contextlib import suppress
from threading import Lock
from typing import TypeVar

from cachetools import LRUCache
from sqlalchemy import Connection

from app.errors import UnavailableError
from app.service.state.groups import grouped
from app.service.state.learner import NO_USER, LoadedLearner, Pending
from app.service.state.reader import NOTHING, Appended, ChangedMeanwhileError, LogReader
from app.service.state.saving import SnapshotSaver, is_far_past_snapshot
from app.service.state.shared import SharedState
from app.store.engine.database import Database
from app.store.users.accounts import User, read_heads
from app.store.users.aliases import canonical_user, canonical_users

_Result = TypeVar("_Result")

QUICK_SIZE = 5000
"""So few events or items that other users' requests may wait while they are worked through."""

_CACHED_ROWS = 150_000  # about 80 MB
_ROWS_IN_A_LEARNER, _ANSWERS_IN_A_ROW = 30, 20  # the same room
_MOST_TRIES = 10


class Loader:
    def __init__(self, database: Database, shared: SharedState) -> None:
        self._database, self._shared, self._lock = database, shared, Lock()
        self._copies = LRUCache[str, LoadedLearner](_CACHED_ROWS, _size)
        self.saver = SnapshotSaver(database)

    def one(self, name: str) -> LoadedLearner:
        return self.load([name])[name]

    def load(
        self,
        names: Collection[str],
        appended: Appended = NOTHING,
        *,
        quick: bool = False,
        keep: bool = True,
    ) -> dict[str, LoadedLearner]:
        """As they are now, all on one configuration. An unknown name is a new learner.

        With `quick`, those who would take long are left out. A job that goes through many users
        does not `keep` them, which would push out those in a sitting.
        """
        if not names:
            return {}
        first_try = iter([appended])
        return self._steadily(lambda c: self._load(c, names, next(first_try, NOTHING), quick, keep))

    def _steadily(self, read: Callable[[Connection], _Result]) -> _Result:
        for _ in range(_MOST_TRIES):
            with suppress(ChangedMeanwhileError), self._database.read() as connection:
                return read(connection)
        raise UnavailableError("a user keeps changing while they are read")

    def _load(
        self, connection: Connection, names: Collection[str], new: Appended, quick: bool, keep: bool
    ) -> dict[str, LoadedLearner]:
        heads = new.heads or read_heads(connection, names)
        unknown = [name for name in names if heads[name].generation is None]
        if canonical := canonical_users(connection, unknown):
            found = self._load(connection, {canonical.get(n, n) for n in names}, new, quick, keep)
            return {n: found[now] for n in names if (now := canonical.get(n, n)) in found}

        read = LogReader(connection, self._shared, {name: heads[name] for name in names}, new)
        with self._lock:
            copies = list(filter(None, map(self._copies.get, names)))
        if quick:  # to check a copy against changed items may mean reading all of its own
            revision = self._shared.catalog.revision
            copies = [
                c for c in copies if len(c.table) <= QUICK_SIZE or c.catalog_revision >= revision
            ]
        good = filter(None, map(read.if_still_good, copies))
        copies = [copy for copy in good if not is_far_past_snapshot(copy)]
        if quick:
            copies = [c for c in copies if read.count(c) - c.event_count <= QUICK_SIZE]
        found = self._continued(read, copies, from_copies=True)
        left = {*names} - {*found, *unknown}
        sizes = ((name, heads[name].event_count) for name in left)
        for group in grouped((n, size) for n, size in sizes if not quick or size <= QUICK_SIZE):
            saved, blanks = read.starts(group)
            saved = [each if each.saved_count else self.saver.keep(each) for each in saved]
            found |= self._continued(read, saved)
            found |= self._continued(read, [each for each in blanks if each.user.name not in found])
        with self._lock:
            for name in unknown:
                self._copies.pop(name, None)
            if keep:
                self._copies.update(found)
        for name in unknown:
            found[name] = read.blank(User(name, NO_USER, 0, None, {}, {}), {})
        return found

    def _continued(
        self, read: LogReader, starts: Sequence[LoadedLearner], from_copies: bool = False
    ) -> dict[str, LoadedLearner]:
        """But for those who have a late event, which belongs before their start."""
        found = {each.user.name: each for each in starts if each.event_count >= read.count(each)}
        for pending in read.pending([each for each in starts if each.user.name not in found]):
            counts = list(map(read.count, pending.learners))
            found |= {e.user.name: e for e in self.saver.applied(pending, counts, from_copies)}
        return found

    def history(self, learner: LoadedLearner, from_us: int) -> Pending:
        """The learner as they were no later than this time, with all of their events since."""

        def earlier(connection: Connection) -> Pending:
            name = canonical_user(connection, learner.user.name)
            read = LogReader(connection, self._shared, read_heads(connection, [name]), NOTHING)
            saved, blanks = read.starts([name])
            found = read.pending([start for start in saved if not start.is_after(from_us)])
            return (found or read.pending(blanks))[0]

        return self._steadily(earlier)

    def replayed(self, learners: Sequence[LoadedLearner]) -> dict[str, LoadedLearner]:
        """From their events alone, to check them by. Those who have changed since are left out."""

        def from_nothing(connection: Connection) -> list[Pending]:
            heads = read_heads(connection, counts)
            heads = {name: head._replace(event_count=counts[name]) for name, head in heads.items()}
            read = LogReader(connection, self._shared, heads, NOTHING)
            return read.pending(
                [read.blank(e.user, e.arms, e.assignments) for e in learners if read.is_current(e)]
            )

        counts = {learner.user.name: learner.event_count for learner in learners}
        return {
            learner.user.name: learner
            for pending in self._steadily(from_nothing)
            for learner in pending.applied([counts[each.user.name] for each in pending.learners])
        }


def _size(learner: LoadedLearner) -> int:
    answers = len(learner.pace.answers) // _ANSWERS_IN_A_ROW
    return min(_ROWS_IN_A_LEARNER + len(learner.table) + answers, _CACHED_ROWS)
