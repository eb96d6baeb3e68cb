"""Items by difficulty, with no Python object for each item of a large catalog."""

import numpy as np
from numpy.typing import NDArray
from sqlalchemy import Connection

from app.model.log import Catalog
from app.model.model import Model
from app.model.summaries import first_sight_log_odds
from app.pacing import may_pause
from app.service.configuration import Configuration
from app.service.core import Service
from app.store import lists
from app.store.engine.database import last_id
from app.store.revisions import read_revisions
from app.store.tables import items

_ALWAYS_FRESH_ITEMS = 20_000
_ITEMS_AT_ONCE = 10_000


def ranked_ids(
    service: Service, connection: Connection, configuration: Configuration, wanted: lists.ItemFilter
) -> NDArray[np.int64]:
    """Hardest first, and then oldest. In a large catalog, the order may be a minute old."""

    def rank() -> NDArray[np.int64]:
        return _by_difficulty(configuration.model, lists.matching_items(connection, wanted))

    if last_id(connection, items) <= _ALWAYS_FRESH_ITEMS:
        return rank()
    key = "items", configuration.version, read_revisions(connection).catalog, repr(wanted)
    return service.cached_summary(key, rank)


def _by_difficulty(model: Model, found: Catalog) -> NDArray[np.int64]:
    log_odds = np.empty(len(found.ids))
    for start in range(0, len(log_odds), _ITEMS_AT_ONCE):
        may_pause()
        rows = slice(start, start + _ITEMS_AT_ONCE)
        log_odds[rows] = first_sight_log_odds(model, Catalog(found.ids[rows], found.tags[rows]))
    return found.ids[np.lexsort((found.ids, log_odds))]
