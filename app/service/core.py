"""An open Recall: its database, and the editions that users are served by."""

from collections.abc import Callable, Hashable, Iterator, Set
from contextlib import contextmanager, suppress
from dataclasses import replace
from operator import attrgetter
from threading import Condition
from typing import Any, TypeVar, cast

from cachetools import LRUCache, TTLCache, cachedmethod
from sqlalchemy import Connection

from app.events.event import Event
from app.events.times import now_us
from app.model.model import Model, default_model
from app.schedule.policies.policy import Policy
from app.schedule.policies.rules import SharedPolicies
from app.service.edition import STATE_FORMAT, Edition
from app.service.experiments.members import create_users
from app.service.live_effects import LiveEffectsCopy, catch_up
from app.service.tokens import require_live_tokens
from app.settings import Settings
from app.store import models, users
from app.store.aliases import present_users
from app.store.database import Database, lock_shared_state
from app.store.early_undos import take_early_undos
from app.store.events import append_events, stored_row
from app.store.migrate import migrate
from app.store.users import User

_Summary = TypeVar("_Summary")

_QUICK_LOCK_MS = 20
_SUMMARY_SECONDS = 60
_making = attrgetter("_making")


def current(connection: Connection) -> users.Current:
    return users.Current(models.current_edition(connection).number, STATE_FORMAT)


def users_waiting(connection: Connection) -> int:
    """How many are still to be moved to the current edition, or rebuilt by this release."""
    return users.count_users(connection, behind=current(connection))[0]


class _MergedError(Exception):
    """Takes back the making of users whose names turn out to be earlier ones."""


def _with_early_undos(connection: Connection, locked: list[User]) -> list[User]:
    """Users who have just been made start with the undos that came before them."""
    by_name, now, rows = {user.name: user for user in locked}, now_us(), []
    new = [user.name for user in locked if not user.event_count]
    for name, event_id in (undos := take_early_undos(connection, new, now)):
        by_name[name] = user = by_name[name]._replace(event_count=by_name[name].event_count + 1)
        rows.append(stored_row(Event(name, event_id, undone=True), user.event_count, now, None))
    append_events(connection, rows)
    users.save_states(connection, [by_name[name] for name in {name for name, _ in undos}])
    return [*by_name.values()]


class Service:
    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self.database = Database(settings.resolved_database_url())
        self._editions = LRUCache[int, Edition](8)
        self._models = LRUCache[int, Model](4)
        self._summaries: TTLCache[Hashable, Any] = TTLCache(8, _SUMMARY_SECONDS)
        self._making = Condition()  # so that what many ask for at once is made once
        self.postponed: dict[str, tuple[float, float]] = {}
        """Users whose update failed: when to try again, and the delay so far."""
        try:
            migrate(self.database)
            self._store_default_model()
        except BaseException:
            self.close()
            raise

    def close(self) -> None:
        self.database.close()

    @cachedmethod(lambda self: self._models, lambda _, __, n: n, condition=_making)
    def model(self, connection: Connection, version: int) -> Model:
        stored = Model.from_bytes(models.read_parameters(connection, version))
        return replace(stored, live=LiveEffectsCopy(version))

    def edition(self, connection: Connection, number: int) -> Edition:
        edition = self._edition(connection, number)
        catch_up(connection, edition.model)
        return edition

    @cachedmethod(lambda self: self._editions, lambda _, __, n: n, condition=_making)
    def _edition(self, connection: Connection, number: int) -> Edition:
        row = models.read_edition(connection, number)
        model = self.model(connection, row.model_version)
        policy = Policy(model.quiz_type).overridden(row.policy)
        policies = SharedPolicies(policy, row.tag_policies, "quiz_type" not in row.policy)
        until_us = models.read_version(connection, row.model_version).received_until_us
        return Edition(number, row.model_version, model, policies, until_us)

    def current_edition(self, connection: Connection) -> Edition:
        return self.edition(connection, models.current_edition(connection).number)

    def cached_summary(self, key: Hashable, make: Callable[[], _Summary]) -> _Summary:
        """A summary of a large store, which everyone is shown for a minute."""
        return cast(_Summary, self._summary(key, make))

    @cachedmethod(lambda self: self._summaries, lambda _, key, __: key, condition=_making)
    def _summary(self, key: Hashable, make: Callable[[], Any]) -> Any:
        return make()

    @contextmanager
    def writing_to(
        self, names: Set[str], *, wait: bool = True, create: bool = True, erasing: bool = False
    ) -> Iterator[tuple[Connection, list[User]]]:
        """A transaction that holds these users' locks, or without `wait` those that are free.

        With `create`, new users are made inside it. An earlier name locks the user that it was
        merged into.
        """
        absent: Set[str] = set()
        patience_ms = None if wait else _QUICK_LOCK_MS
        while True:  # making a user while holding locks could deadlock, so a miss starts afresh
            write = self.database.write(erasing=erasing, patience_ms=patience_ms)
            with suppress(_MergedError), write as connection:
                if absent:
                    create_users(connection, absent)
                    # Asked afterwards, since making a user waits for any merge of that name.
                    if present := present_users(connection, absent):
                        names, absent = {present.get(name, name) for name in names}, set()
                        raise _MergedError
                locked = users.lock_users(connection, names, wait=wait)
                if absent:
                    locked = _with_early_undos(connection, locked)
                absent = names - {user.name for user in locked}
                if absent and not wait:
                    absent -= {user.name for user in users.find_users(connection, absent)}
                if not create and (present := present_users(connection, absent)):
                    names, absent = {present.get(name, name) for name in names}, set()
                elif not (absent and create):
                    require_live_tokens(connection)
                    yield connection, locked
                    return

    @contextmanager
    def writing_shared(self) -> Iterator[Connection]:
        """A transaction that alone may change models, editions and fits."""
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
                models.add_edition(connection, models.EditionRow(1, first.version, {}, {}))
