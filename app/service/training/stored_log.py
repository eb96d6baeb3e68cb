"""The stored log as columns, for fitting and evaluating."""

import heapq
import logging
from hashlib import blake2b
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from app.errors import ConflictError
from app.model.log import Events, Log
from app.progress import Progress
from app.service.core import Service
from app.service.state.columns import Columns, to_columns, to_log
from app.service.user_groups import around_failures, groups_with_progress, user_sizes
from app.store.catalog.items import all_tags
from app.store.log.columns import ALL_ARRIVALS, event_columns
from app.store.users.accounts import count_users

_FEWEST_USERS_SAMPLED = 4

logger = logging.getLogger(__name__)


class StoredLog(NamedTuple):
    log: Log  # with every item in its catalog, under its present tags
    user_names: list[str]
    received_us: NDArray[np.int64]
    event_count: int  # in the whole store, as the users' rows count them, undone events included


def _kept(columns: Columns) -> list[NDArray[Any]]:
    return [*columns.events, columns.received_us]


def _sample(service: Service, most_events: int, most_each: int) -> list[tuple[str, int]]:
    """By a hash of the name, so that one fit and the next see mostly the same users."""
    kept: list[tuple[bytes, str, int]] = []
    events, last_dropped = 0, b""
    for name, count in user_sizes(service):
        if count and (draw := blake2b(name.encode(), digest_size=8).digest()) > last_dropped:
            heapq.heappush(kept, (draw, name, size := min(count, most_each)))
            events += size
        while events > most_events:
            last_dropped, _, size = heapq.heappop(kept)
            events -= size
    return sorted((name, size) for _, name, size in kept)


def read_stored_log(
    service: Service, progress: Progress, most_events: int | None = None
) -> StoredLog:
    """Past `most_events`, a sample of users with their histories from the start.

    A user whose events cannot be read is left out.
    """
    with service.database.read() as connection:
        user_count, event_count = count_users(connection)
        nothing = event_columns(connection, [])
    sizes, most_each, total = user_sizes(service), ALL_ARRIVALS, user_count + event_count
    if most_events is not None and event_count > most_events:
        most_each, total = most_events // _FEWEST_USERS_SAMPLED, most_events
        sizes = iter(_sample(service, most_events, most_each))
    names: list[str] = []
    failures: list[Exception] = []
    quiz_types: dict[str, int] = {}

    def read(group: list[str]) -> Columns:
        with service.database.read() as connection:
            live = event_columns(connection, [(name, 0, most_each) for name in group])
        part = to_columns(live, {name: n for n, name in enumerate(group, len(names))}, quiz_types)
        names.extend(group)
        return part

    # Bytes grow in place, where joining arrays at the end would hold the log twice.
    types = [column.dtype for column in _kept(to_columns(nothing, {}, quiz_types))]
    buffers = [bytearray() for _ in types]
    for group in groups_with_progress(sizes, total, "Reading events", progress):
        for part in around_failures(service, read, group, lambda _, e: failures.append(e)):
            for buffer, column in zip(buffers, _kept(part), strict=True):
                buffer += column.tobytes()
    if len(failures) > len(names):
        raise ConflictError(f"most users' events could not be read: {failures[0]}")
    if failures:
        logger.warning("Left out %d users whose events failed: %s", len(failures), failures[0])
    *events, received_us = map(np.frombuffer, buffers, types)
    with service.database.read() as connection:  # after the events, so it has all their items
        tags = all_tags(connection)
    skills = service.configuration().policies.skills
    log = to_log(Events._make(events), tags, list(quiz_types), len(names), skills)
    return StoredLog(log, names, received_us, event_count)
