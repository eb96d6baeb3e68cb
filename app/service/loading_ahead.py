"""Loading a new model version before it is activated, so that no request waits for it."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from threading import Event, Thread

from app.errors import UnavailableError
from app.schedule.worth.tables import tables_of
from app.service.core import Service
from app.store import models

_CHECK_SECONDS = 1.0
_BYTES_PER_SECOND = 10_000_000  # a third of what one core loads
_SMALL_BYTES = 1_000_000


def seconds_to_load(stored_bytes: int) -> float:
    """How long every server may need, from when a version is stored."""
    return 0 if stored_bytes < _SMALL_BYTES else _CHECK_SECONDS + stored_bytes / _BYTES_PER_SECOND


@contextmanager
def loading_ahead(service: Service) -> Iterator[None]:
    stopping = Event()

    def watch() -> None:
        loaded = 0
        while not stopping.wait(_CHECK_SECONDS):
            with suppress(UnavailableError), service.database.read() as connection:
                if (newest := models.newest_version(connection)) != loaded:
                    tables_of(service.model(connection, newest))
                    loaded = newest

    watcher = Thread(target=watch, daemon=True)
    watcher.start()
    try:
        yield
    finally:
        stopping.set()
        watcher.join()
