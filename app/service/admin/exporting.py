"""Writing the event log to a file."""

from collections.abc import Iterator
from pathlib import Path

import polars as pl

from app.errors import NotFoundError
from app.files.convert import from_events
from app.files.write import write_csv
from app.progress import Progress, silent
from app.service.core import Service
from app.service.training.rollout import user_groups
from app.store.events import events_of
from app.store.users import find_users


def export_events(
    service: Service, path: Path, user: str | None = None, progress: Progress = silent
) -> int:
    """Write every event, or one user's, in arrival order. Returns how many."""
    if user is not None:
        with service.database.read() as connection:
            if not find_users(connection, [user]):
                raise NotFoundError("there is no such user")

    def tables() -> Iterator[pl.DataFrame]:
        yield from_events([])  # the header, even when there are no events
        for group in user_groups(service, "Exporting", progress) if user is None else [[user]]:
            with service.database.read() as connection:
                events = events_of(connection, group)
            yield from_events(events)

    return write_csv(path, tables())
