"""The whole stored log as columns, for fitting and evaluating."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from app.model.log import Events, Log
from app.progress import Progress
from app.service.columns import Columns, to_columns, to_log
from app.service.core import Service
from app.service.training.rollout import user_groups
from app.store.event_columns import event_columns
from app.store.items import all_tags
from app.store.users import count_users


class StoredLog(NamedTuple):
    log: Log  # with every item in its catalog, under its present tags
    user_names: list[str]
    received_us: NDArray[np.int64]
    event_count: int  # as the users' rows count them, undone events included


def _kept(columns: Columns) -> list[NDArray[Any]]:
    return [*columns.events, columns.received_us]


def read_stored_log(service: Service, progress: Progress) -> StoredLog:
    with service.database.read() as connection:
        _, event_count = count_users(connection)
        nothing = event_columns(connection, [])
    names: list[str] = []
    quiz_types: dict[str, int] = {}
    # Bytes grow in place, where joining arrays at the end would hold the log twice.
    types = [column.dtype for column in _kept(to_columns(nothing, {}, quiz_types))]
    buffers = [bytearray() for _ in types]
    for group in user_groups(service, "Reading events", progress):
        with service.database.read() as connection:
            live = event_columns(connection, group)
        part = to_columns(live, {name: n for n, name in enumerate(group, len(names))}, quiz_types)
        names += group
        for buffer, column in zip(buffers, _kept(part), strict=True):
            buffer += column.tobytes()
    *events, received_us = map(np.frombuffer, buffers, types)
    with service.database.read() as connection:  # after the events, so it has all their items
        tags = all_tags(connection)
    log = to_log(Events._make(events), tags, list(quiz_types), len(names))
    return StoredLog(log, names, received_us, event_count)
