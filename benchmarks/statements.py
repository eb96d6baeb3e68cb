"""What each shortcut in the store saves on PostgreSQL, in processor time with it turned off.

python -m benchmarks.statements

Connections are opened on a nearly empty database, which then grows under them.
"""

import sys
import time
from collections.abc import Callable
from contextlib import ExitStack, closing
from typing import Any
from unittest.mock import patch

import psutil

from app.events.event import Event, with_ids
from app.service.core import Service
from app.service.ingest.record import record_each
from app.settings import Settings
from app.store import postgresql, sql
from app.store.database import driver
from app.store.event_columns import event_columns
from app.store.items import items_by_id
from app.store.memories import look_up, memories_of
from benchmarks.workload import empty_recall, write_log

USERS, SECONDS = 100, 0.8
_run_directly = sql._Compiled.run


def _through_core(self: Any, connection: Any, values: dict[str, Any], keep_plan: bool) -> Any:
    """For reads, which are still prepared."""
    if not self.statement.is_select:
        return _run_directly(self, connection, values, keep_plan=keep_plan)
    driver(connection).prepare_threshold = 0
    rows = list(map(tuple, connection.execute(self.statement, values)))
    driver(connection).prepare_threshold = sys.maxsize
    return rows


WITHOUT = {
    "nothing": (sql, "_FETCH_ROWS", sql._FETCH_ROWS),
    "the planner switches": (postgresql, "BY_INDEX", "SET jit = off"),
    "one plan for any keys": (postgresql, "_ONE_PLAN", "SET jit = off"),
    "the clock in a comment": (sql, "_PLAN_SECONDS", 1e9),
    "direct use of the driver": (sql._Compiled, "run", _through_core),
}


def read(service: Service, n: int) -> None:
    with service.database.read() as connection:
        look_up(connection, [(f"user-{n % USERS}", f"item-{7919 * (n % USERS) % 20_000}")])


def write(service: Service, n: int) -> None:
    event = Event(f"user-{n % USERS}", "", f"item-{7919 * (n % USERS) % 20_000}", result=1)
    record_each(service, with_ids([event]), quick=True)


def sweep(service: Service, n: int) -> None:
    """What a roll-out reads, for a few users."""
    names = [f"user-{(n + more) % USERS}" for more in range(3)]
    with service.database.read() as connection:
        items_by_id(connection, {item_id for _, item_id in memories_of(connection, names)})
        event_columns(connection, names)


def cost(call: Callable[[Service, int], None], service: Service) -> str:
    with service.database.read() as connection:
        listed = "SELECT pid FROM pg_stat_activity WHERE backend_type = 'client backend'"
        backends = list(map(psutil.Process, connection.exec_driver_sql(listed).scalars()))

    def spent() -> tuple[float, float]:
        return time.process_time(), sum(sum(each.cpu_times()[:2]) for each in backends)

    before, count = spent(), 0
    while sum(spent()) - sum(before) < SECONDS:
        for n in range(count, count := count + 20):
            call(service, n)
    ours, theirs = (1e6 * (now - then) / count for then, now in zip(before, spent(), strict=True))
    return f"{call.__name__} {ours:5.0f} + {theirs:5.0f}"


def main() -> None:
    with empty_recall("postgresql") as recall, ExitStack() as opened:
        settings, services = Settings(DATABASE_URL=recall.environment["DATABASE_URL"]), {}
        with closing(Service(settings)) as first, first.database.write() as connection:
            write(first, 0)
            for table in ("users", "items", "events", "memories"):  # it comes once a minute
                connection.exec_driver_sql(f"ALTER TABLE {table} SET (autovacuum_enabled = off)")
            connection.exec_driver_sql("ANALYZE")
        for name, change in WITHOUT.items():
            with patch.object(*change):
                services[name] = opened.enter_context(closing(Service(settings)))
                for _ in range(8):
                    write(services[name], 0)
                    read(services[name], 0)
        recall("import", write_log(recall.folder / "log.csv", 1000 * USERS))
        for stage in ("just after an import", "with fresh statistics"):
            print(f"Microseconds in Recall + in PostgreSQL, {stage}, without:")
            for name, change in WITHOUT.items():
                with patch.object(*change):
                    print(
                        f"  {name:26}",
                        *(cost(call, services[name]) for call in (read, write, sweep)),
                    )
            with services["nothing"].database.write() as connection:
                connection.exec_driver_sql("ANALYZE")


if __name__ == "__main__":
    main()
