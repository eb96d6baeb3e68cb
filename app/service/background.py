"""What a server does between requests, so that none waits for it."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from threading import Event, Thread

from app.errors import UnavailableError
from app.schedule.worth.tables import tables_of
from app.service.admin.auth import KeyChecker
from app.service.core import Service
from app.store.training import models

_CHECK_SECONDS = 0.5  # less than a key is trusted for
_BYTES_PER_SECOND = 10_000_000  # a third of what one core loads
_SMALL_BYTES = 1_000_000

logger = logging.getLogger(__name__)


def seconds_to_load(stored_bytes: int) -> float:
    """How long every server may need, from when a version is stored."""
    return 0 if stored_bytes < _SMALL_BYTES else _CHECK_SECONDS + stored_bytes / _BYTES_PER_SECOND


@contextmanager
def in_background(service: Service, keys: KeyChecker) -> Iterator[None]:
    """Check keys, store snapshots, and load a new model version before it is activated."""
    stopping = Event()

    def work() -> None:
        loaded = 0
        while not stopping.wait(_CHECK_SECONDS):
            try:
                with service.database.read() as connection:
                    keys.renew(connection)
                    if (newest := models.newest_version(connection)) != loaded:
                        loaded = newest
                        tables_of(service.shared.model(connection, newest))
                service.learners.saver.save()
            except UnavailableError:
                pass  # requests report it
            except Exception:
                logger.exception("Could not save snapshots or load a model")

    thread = Thread(target=work, daemon=True)
    thread.start()
    try:
        yield
    finally:
        stopping.set()
        thread.join()
