"""A process's copy of one model version's live item effects."""

import time
from threading import Lock

import numpy as np
from sqlalchemy import Connection

from app.model.live_effects import LIVE_EFFECT, LiveEffects
from app.model.model import Model
from app.store.live_items import published_since

CHECK_SECONDS = 0.5


class LiveEffectsCopy(LiveEffects):
    """Checked by the clock, so that it costs two statements a second however busy the process."""

    def __init__(self, version: int) -> None:
        super().__init__()
        self._version, self._revision = version, 0
        self._next_check, self._lock = 0.0, Lock()

    def catch_up(self, connection: Connection) -> None:
        if time.monotonic() < self._next_check:
            return
        with self._lock:
            if time.monotonic() < self._next_check:
                return
            if rows := published_since(connection, self._version, self._revision):
                effects = np.array([tuple(row[2:]) for row in rows], LIVE_EFFECT)
                self.update(np.array([row.item_id for row in rows], np.int64), effects)
                self._revision = max(row.revision for row in rows)
            self._next_check = time.monotonic() + CHECK_SECONDS


def catch_up(connection: Connection, model: Model) -> None:
    if isinstance(model.live, LiveEffectsCopy):
        model.live.catch_up(connection)
