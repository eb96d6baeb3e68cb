"""Many learners' memories, a few learners at a time, for a class's view and for exports."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from operator import attrgetter

import numpy as np
from numpy.typing import NDArray
from sqlalchemy import Connection

from app.schedule.memories.memory_table import ItemColumns
from app.service.core import Service
from app.service.edition import Edition
from app.service.ingest.replay import by_edition
from app.service.snapshot import Snapshot
from app.service.user_groups import grouped
from app.store.bulk import packed_memories
from app.store.items import items_by_id
from app.store.users import User

_MOST_KEPT_ITEMS = 100_000


class BulkReader:
    """It keeps the items that it has read, since learners mostly share them."""

    def __init__(self, service: Service) -> None:
        self._service, self._items = service, ItemColumns.of([])

    def snapshots(self, connection: Connection, users: Sequence[User]) -> Iterator[Snapshot]:
        """Each learner's rows lie together, in no order."""
        for group in grouped(users, attrgetter("event_count")):
            for edition, own in by_edition(self._service, connection, group):
                yield self._read(connection, edition, own)

    def _read(self, connection: Connection, edition: Edition, users: list[User]) -> Snapshot:
        blank = Snapshot.of(edition, users, [])
        ids, states, standings = zip(
            *(packed_memories(connection, user.name) for user in users), strict=True
        )
        empty = blank.table
        table = replace(
            empty,
            owner=np.repeat(np.arange(len(users)), list(map(len, ids))),
            items=self._items_of(connection, np.concatenate(ids)),
            states=np.frombuffer(bytearray().join(states), empty.states.dtype).reshape(
                -1, empty.states.shape[1]
            ),
            stats=np.frombuffer(bytearray().join(standings), empty.stats.dtype),
        )
        return blank._replace(table=table)

    def _items_of(self, connection: Connection, ids: NDArray[np.int64]) -> ItemColumns:
        kept = self._items  # read once, since threads share it
        kept = kept if len(kept.id) < _MOST_KEPT_ITEMS else ItemColumns.of([])
        if missing := np.unique(ids[~np.isin(ids, kept.id)]).tolist():
            new = ItemColumns.of(list(items_by_id(connection, missing).values()))
            both = ItemColumns._make(map(np.concatenate, zip(kept, new, strict=True)))
            self._items = kept = both.take(both.id.argsort(kind="stable"))
        return kept.take(kept.id.searchsorted(ids))
