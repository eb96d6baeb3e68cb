"""Publishes live item effects, from the first answers that are stored with users' memories."""

import time
from collections.abc import Collection, Sequence
from itertools import chain, islice

import numpy as np
from sqlalchemy import Connection

from app.events.times import MICROSECONDS_PER_SECOND, now_us
from app.model.first_answers import MOST_ANSWERS, live_effects
from app.model.kernels.compiled import width
from app.model.live_effects import LIVE_EFFECT
from app.schedule.memories.review_stats import REVIEW_STATS
from app.service.core import Service, users_waiting
from app.service.edition import STATE_FORMAT
from app.store import live_items, models
from app.store.live_items import Effect

# An answer is stamped before its transaction commits, so each round looks back this far.
_OVERLAP_US = 10 * MICROSECONDS_PER_SECOND
_ITEMS_PER_ROUND, _ITEMS_PER_PAGE = 5_000, 500
_SWEEP_TIME_SHARE = 0.02
_NONE: Effect = (0.0,) * width(LIVE_EFFECT)


def _work_out(connection: Connection, version: int, ids: Sequence[int]) -> dict[int, Effect]:
    """These items' effects under a model version, from the stored first answers."""
    found = live_items.latest_first_answers(connection, ids, MOST_ANSWERS, version, STATE_FORMAT)
    stored = [found.get(item_id, []) for item_id in ids]
    stats = np.frombuffer(b"".join(chain.from_iterable(stored)), REVIEW_STATS)
    bounds = np.cumsum([0, *map(len, stored)], dtype=np.int64)
    effects = live_effects(stats["first_answer"].copy(), bounds[:-1], bounds[1:])
    return dict(zip(ids, effects.tolist(), strict=True))


def _behind(connection: Connection, ids: Sequence[int]) -> tuple[int, dict[int, Effect]]:
    """The active version, and those of these items' effects that differ from what is published."""
    version = models.current_edition(connection).model_version
    before, after = (
        live_items.published(connection, version, ids),
        _work_out(connection, version, ids),
    )
    return version, {n: effect for n, effect in after.items() if effect != before.get(n, _NONE)}


def publish(service: Service, item_ids: Collection[int]) -> int:
    """Bring these items' effects up to date. Returns how many changed."""
    ids, changed = sorted(item_ids), 0
    for start in range(0, len(ids), _ITEMS_PER_PAGE):
        with service.database.snapshot(by_index=True) as connection:
            version, changes = _behind(connection, ids[start : start + _ITEMS_PER_PAGE])
        if changes:
            with service.writing_shared() as connection:
                live_items.save(connection, version, changes)
            changed += len(changes)
    return changed


def verify_published(service: Service, *, repair: bool) -> int:
    """How many items' published effects are not what their stored first answers give."""
    count, last = 0, 0
    while True:
        with service.database.snapshot(by_index=True) as connection:
            if not (ids := live_items.items_after(connection, last, _ITEMS_PER_PAGE)):
                return count
            _, changes = _behind(connection, ids)
        count, last = count + len(changes), ids[-1]
        publish(service, changes if repair else ())


class Publisher:
    """The work of a round grows with recent traffic, and not with the size of the store."""

    def __init__(self, service: Service) -> None:
        self._service, self._since_us, self._swept_to = service, 0, 0
        self._waiting: dict[int, None] = {}  # item ids, the latest answered last
        self._rolled_out: int | None = None
        self._next_sweep = 0.0

    def round(self) -> int:
        """Returns how many effects changed."""
        return self._publish_answered() + self._sweep()

    def _publish_answered(self) -> int:
        began_us = now_us()
        with self._service.database.read() as connection:
            version = models.current_edition(connection).model_version
            if version != self._rolled_out and not users_waiting(connection):
                self._rolled_out, self._since_us = version, 0  # every answer was predicted anew
            for item_id in live_items.answered_since(connection, self._since_us):
                self._waiting[item_id] = self._waiting.pop(item_id, None)
        self._since_us = began_us - _OVERLAP_US
        latest = list(islice(reversed(self._waiting), _ITEMS_PER_ROUND))
        changed = publish(self._service, latest)
        for item_id in latest:
            del self._waiting[item_id]
        return changed

    def _sweep(self) -> int:
        """A page of all items in turn, for what leaves no new answer behind, such as an undo."""
        if (began := time.monotonic()) < self._next_sweep:
            return 0
        with self._service.database.read() as connection:
            ids = live_items.items_after(connection, self._swept_to, _ITEMS_PER_PAGE)
        changed = publish(self._service, ids)
        self._swept_to = ids[-1] if len(ids) == _ITEMS_PER_PAGE else 0
        self._next_sweep = began + (time.monotonic() - began) / _SWEEP_TIME_SHARE
        return changed
