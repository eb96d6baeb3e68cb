"""Reading what learners start from, and their events after that."""

from collections.abc import Collection, Mapping, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np
from sqlalchemy import Connection

from app.events.times import now_us
from app.service.configuration import Configuration
from app.service.state.columns import posted, to_columns
from app.service.state.learner import LoadedLearner, Pending
from app.service.state.shared import SharedState
from app.service.state.snapshot import restored
from app.store.derived.snapshots import users_with_snapshots
from app.store.log.columns import EventColumns, event_columns
from app.store.log.events import Logged
from app.store.users.accounts import Head, User, read_heads
from app.store.users.assignments import Assignment, assignments_of
from app.store.users.experiments import memberships


class Appended(NamedTuple):
    """What a write has just added to users' logs, which then need not be read back."""

    events: Mapping[str, Sequence[Logged]]
    generations: Mapping[str, int | None]
    heads: Mapping[str, Head] | None = None  # after it, if the write read them


NOTHING = Appended({}, {})


class ChangedMeanwhileError(Exception):
    """A merge, an undo or an erasure came between two reads."""


class LogReader:
    """One attempt to read some users as far as these heads."""

    def __init__(
        self, connection: Connection, shared: SharedState, heads: dict[str, Head], new: Appended
    ) -> None:
        self._connection, self._heads, self._new = connection, heads, new
        self._revisions = max(head.revisions for head in heads.values())
        self._configuration: Configuration = shared.follow(connection, self._revisions)
        self._items_of = partial(shared.catalog.with_ids, connection)
        self._changes_since = shared.catalog.changes_since

    def count(self, learner: LoadedLearner) -> int:
        return self._heads[learner.user.name].event_count

    def blank(
        self, user: User, arms: Mapping[str, str], assignments: Sequence[Assignment] = ()
    ) -> LoadedLearner:
        revision = self._revisions.catalog
        return LoadedLearner.blank(user, arms, assignments, self._configuration, revision)

    def is_current(self, learner: LoadedLearner) -> bool:
        """Whether nothing has changed but for events that were added."""
        if learner.user.generation != self._heads[learner.user.name].generation:
            return False
        if learner.configuration.number != self._configuration.number:
            return False
        if any(settings["deadline"] <= now_us() for settings in learner.assigned.values()):
            return False
        if (revision := learner.catalog_revision) >= self._revisions.catalog:
            return True
        if (changed := self._changes_since(revision)[1]) is not None:
            return not len(learner.table.items.rows_of(np.array([item.id for item in changed])))
        items = self._items_of(learner.table.items.id.tolist())
        return items is not None and all(item.revision <= revision for item in items)

    def if_still_good(self, copy: LoadedLearner) -> LoadedLearner | None:
        if not self.is_current(copy):
            return None
        if copy.catalog_revision >= self._revisions.catalog:
            return copy
        return copy._replace(catalog_revision=self._revisions.catalog)

    def starts(self, names: Collection[str]) -> tuple[list[LoadedLearner], list[LoadedLearner]]:
        """Those who have a snapshot that can be used, as it has them; and all, before any event."""
        stored = users_with_snapshots(self._connection, names, self._configuration.state_key)
        generations = {name: user.generation for name, (user, _) in stored.items()}
        if generations != {name: self._heads[name].generation for name in names}:
            raise ChangedMeanwhileError
        arms: dict[str, dict[str, str]] = {name: {} for name in names}
        if running := self._configuration.experiments:
            for member in memberships(self._connection, names):
                if member.arm in getattr(running.get(member.experiment), "arms", ()):
                    arms[member.user_name][member.experiment] = member.arm
        cohorts = {name: stored[name][0].profile.get("cohorts", ()) for name in names}
        work = assignments_of(self._connection, set[str]().union(*cohorts.values()))
        blanks = [
            self.blank(stored[n][0], arms[n], [each for each in work if each.cohort in cohorts[n]])
            for n in names
        ]
        saved = (
            restored(blank, snapshot, self._items_of)
            for blank in blanks
            if (snapshot := stored[blank.user.name][1])
        )
        return list(filter(None, saved)), blanks

    def pending(self, starts: Sequence[LoadedLearner]) -> list[Pending]:
        """With their later events, but for those who have one that comes before their last."""
        known = [each for each in starts if self._has_just_written(each)]
        rest = [each for each in starts if not self._has_just_written(each)]
        found = []
        if known:
            new = [row for each in known for row in self._new.events[each.user.name]]
            found.append(self._in_order(known, posted(new)))
        if rest:
            ranges = [(each.user.name, each.event_count, self.count(each)) for each in rest]
            stored = event_columns(self._connection, ranges)
            # Each statement has its own view, so what was not simply added has to be ruled out.
            for name, head in read_heads(self._connection, [name for name, *_ in ranges]).items():
                before = self._heads[name].generation, self._revisions.removal
                if (head.generation, head.revisions.removal) != before:
                    raise ChangedMeanwhileError
            found.append(self._in_order(rest, stored))
        return [pending for pending in found if pending.learners]

    def _has_just_written(self, start: LoadedLearner) -> bool:
        name, head = start.user.name, self._heads[start.user.name]
        new = self._new.events.get(name)
        if not new or self._new.generations[name] != head.generation:
            return False
        return (new[0].arrival, new[-1].arrival) == (start.event_count + 1, head.event_count)

    def _in_order(self, starts: Sequence[LoadedLearner], stored: EventColumns) -> Pending:
        quiz_types: dict[str, int] = {}
        owners = {start.user.name: n for n, start in enumerate(starts)}
        columns = to_columns(stored, owners, quiz_types)
        ids = np.unique(columns.events.item).tolist()
        if (items := self._items_of(ids)) is None:
            raise ChangedMeanwhileError
        pending = Pending(starts, columns, list(quiz_types), dict(zip(ids, items, strict=True)))
        in_order = [
            start
            for start, own in zip(starts, pending.spans(), strict=True)
            if own.start == own.stop or not start.is_after(columns.events.time_us[own.start])
        ]
        return pending if len(in_order) == len(starts) else self._in_order(in_order, stored)
