"""Moving every user to the current edition and state format, a few at a time."""

import logging
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import partial
from threading import Event, Lock

from app.errors import UnavailableError
from app.events.times import now_us
from app.model.log import MICROSECONDS_PER_DAY
from app.progress import Progress, silent
from app.service.core import Service, current
from app.service.ingest.upgrade import bring_up_to_date
from app.service.user_groups import around_failures, in_groups, sized_groups, user_sizes
from app.store import users
from app.store.tables import DERIVED_TABLES

_STAGE = "Updating users"
_MOST_FAILURES = 20  # in one roll-out, after which fits get their turn
_FIRST_DELAY_SECONDS, _LONGEST_DELAY_SECONDS = 30.0, 3600.0
_ACTIVE_US = MICROSECONDS_PER_DAY
_PATIENCE_MS = 5000
_VACUUMS_PER_ROLL_OUT = 8

logger = logging.getLogger(__name__)


def roll_out(service: Service, progress: Progress = silent) -> int:
    """Returns how many users it moved. Any number of processes may share the work.

    A user who fails stays as they are, and is tried again by a later call.
    """
    with service.database.read() as connection:
        behind = current(connection)
        if not users.count_users(connection, behind)[0]:
            return 0
        run = _RollOut(service, behind, users.count_users(connection)[1])
    with ThreadPoolExecutor(1) as pool:
        # PostgreSQL does half of the work, so a second thread keeps two cores busy.
        second = None if service.database.is_sqlite else pool.submit(run.move_free_users, silent)
        try:
            run.move_free_users(progress)
        except BaseException:
            run.stopping.set()
            raise
        if second:
            second.result()
    run.move_the_rest()
    return run.moved


class _RollOut:
    def __init__(self, service: Service, behind: users.Current, all_events: int) -> None:
        self._service, self._behind, self._all_events = service, behind, all_events
        self.stopping, self._lock = Event(), Lock()
        self.moved = self._failures = self._rewritten = 0

    def move_free_users(self, progress: Progress) -> None:
        """Those who are locked are passed over: another process is moving them, or they write."""
        active = user_sizes(self._service, self._behind, now_us() - _ACTIVE_US)
        for group in in_groups(active, 0, _STAGE, silent):  # first, as they are the ones who ask
            self._move(group, patience_ms=0)
        for group in sized_groups(self._service, _STAGE, progress, self._behind):
            self._move(group, patience_ms=0)

    def move_the_rest(self) -> None:
        """One by one, so that nobody is kept locked while another is waited for."""
        for group in sized_groups(self._service, _STAGE, silent, self._behind):
            for name, size in group.items():
                self._move({name: size}, _PATIENCE_MS)

    def _move(self, sizes: dict[str, int], patience_ms: int) -> None:
        service, now = self._service, time.monotonic()
        names = [name for name in sizes if service.postponed.get(name, (0, 0))[0] <= now]
        if not names or self.stopping.is_set():
            return
        work = partial(bring_up_to_date, service, patience_ms=patience_ms)
        for moved in around_failures(service, work, names, self._postpone):
            self._note(moved, sum(sizes[name] for name in moved))
        service.database.give_way()

    def _postpone(self, name: str, error: Exception) -> None:
        _, delay = self._service.postponed.get(name, (0, _FIRST_DELAY_SECONDS / 2))
        delay = min(2 * delay, _LONGEST_DELAY_SECONDS)
        self._service.postponed[name] = time.monotonic() + delay, delay
        logger.warning("One user could not be updated; next try in %d s", delay, exc_info=error)
        self._failures += 1
        if self._failures >= _MOST_FAILURES:
            self.stopping.set()

    def _note(self, moved: list[str], events: int) -> None:
        """Autovacuum would come only once the tables had doubled, and they never shrink."""
        with self._lock:
            for name in moved:
                self._service.postponed.pop(name, None)
            self.moved, self._rewritten = self.moved + len(moved), self._rewritten + events
            if is_due := self._rewritten * _VACUUMS_PER_ROLL_OUT > self._all_events:
                self._rewritten = 0
        if is_due:
            with suppress(UnavailableError):  # past a statement timeout, say
                self._service.database.free_old_rows(*DERIVED_TABLES)
