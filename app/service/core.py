"""An open Recall: its database, what it has cached, and the transactions that write to it."""

from collections.abc import Callable, Hashable, Iterator, Set
from contextlib import contextmanager, suppress
from copy import copy
from threading import Lock
from typing import Any, Self, TypeVar

from cachetools import TTLCache, cached
from sqlalchemy import Connection

from app.events.event import Event
from app.events.times import now_us
from app.model.model import default_model
from app.service.configuration import Configuration
from app.service.experiments.members import create_users
from app.service.state.loader import Loader
from app.service.state.shared import SharedState
from app.service.tokens import require_live_tokens
from app.settings import Settings
from app.store.engine.database import Database, lock_shared_state
from app.store.engine.migrate import migrate
from app.store.log.early_undos import take_early_undos
from app.store.log.events import Logged, append_events
from app.store.revisions import read_revisions
from app.store.training import models
from app.store.users import accounts
from app.store.users.accounts import User
from app.store.users.aliases import canonical_users

_Summary = TypeVar("_Summary")

_QUICK_LOCK_SECONDS = 0.02
_SUMMARY_SECONDS = 60


class _MergedError(Exception):
    """Takes back the making of users whose names turn out to be earlier ones."""


def _with_early_undos(connection: Connection, locked: list[User]) -> list[User]:
    """Users who have just been made start with the undos that came before them."""
    by_name, now, rows = {user.name: user for user in locked}, now_us(), []
    new = [user.name for user in locked if not user.event_count]
    undos = take_early_undos(connection, new, now)
    for name, event_id in undos:
        by_name[name] = user = by_name[name]._replace(event_count=by_name[name].event_count + 1)
        rows.append(Logged(Event(name, event_id, undone=True), user.event_count, now))
    append_events(connection, rows)
    accounts.save_counts(connection, [by_name[name] for name in {name for name, _ in undos}])
    return [*by_name.values()]


class Service:
    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self._read_from(Database(settings.resolved_database_url()))
        self._summaries: TTLCache[Hashable, Any] = TTLCache(8, _SUMMARY_SECONDS)
        self._summaries_lock = Lock()
        try:
            migrate(self.database)
            self._store_default_model()
        except BaseException:
            self.close()
            raise

    def _read_from(self, database: Database) -> None:
        self.database, self.shared = database, SharedState(database)
        self.learners = Loader(database, self.shared)

    @contextmanager
    def at_one_moment(self) -> Iterator[Self]:
        """For a long read on one thread, during which nothing is to change."""
        with self.database.at_one_moment() as database:
            view = copy(self)
            view._read_from(database)
            yield view

    def close(self) -> None:
        self.database.close()

    def configuration(self) -> Configuration:
        """The present one. It also brings the catalogue and the live effects up to date."""
        with self.database.read() as connection:
            return self.shared.follow(connection, read_revisions(connection))

    def cached_summary(self, key: Hashable, make: Callable[[], _Summary]) -> _Summary:
        """A summary of a large store, which everyone is shown for a minute."""
        return cached(self._summaries, lambda: key, self._summaries_lock)(make)()

    @contextmanager
    def writing_to(
        self, names: Set[str], *, wait: bool = True, create: bool = True, erasing: bool = False
    ) -> Iterator[tuple[Connection, list[User]]]:
        """A transaction that holds these users' locks, or without `wait` those that are free.

        With `create`, new users are made inside it. An earlier name locks the user that it was
        merged into.
        """
        absent: Set[str] = set()
        waits = None if wait else self.database.waits._replace(lock=_QUICK_LOCK_SECONDS)
        while True:  # making a user while holding locks could deadlock, so a miss starts afresh
            write = self.database.write(erasing=erasing, waits=waits)
            with suppress(_MergedError), write as connection:
                if absent:
                    create_users(connection, absent)
                    # Asked afterwards, since making a user waits for any merge of that name.
                    if present := canonical_users(connection, absent):
                        names, absent = {present.get(name, name) for name in names}, set()
                        raise _MergedError
                locked = accounts.lock_users(connection, names, wait=wait)
                if absent:
                    locked = _with_early_undos(connection, locked)
                absent = names - {user.name for user in locked}
                if absent and not wait:
                    absent -= {user.name for user in accounts.find_users(connection, absent)}
                if not create and (present := canonical_users(connection, absent)):
                    names, absent = {present.get(name, name) for name in names}, set()
                elif not (absent and create):
                    require_live_tokens(connection)
                    yield connection, locked
                    return

    @contextmanager
    def writing_shared(self) -> Iterator[Connection]:
        """A transaction that alone may change models, configurations and fits."""
        with self.database.write() as connection:
            lock_shared_state(connection)
            yield connection

    def _store_default_model(self) -> None:
        # Stored, so that a release with other defaults does not move anyone's answers.
        with self.database.read() as connection:
            if models.newest_version(connection):
                return
        with self.writing_shared() as connection:
            if not models.newest_version(connection):
                first = models.Version(1, now_us(), event_count=0, received_until_us=0, scores={})
                models.add_version(connection, first, default_model().to_bytes())
                models.add_configuration(connection, models.ConfigurationRow(0, 1, {}, {}))
