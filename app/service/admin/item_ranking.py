"""Items by difficulty, with no Python object for each item of a large catalog."""

import numpy as np
from numpy.typing import NDArray
from sqlalchemy import Connection

from app.model.log import Catalog
from app.model.model import Model
from app.model.summaries import first_sight_log_odds
from app.pacing import may_pause
from app.service.core import Service
from app.service.edition import Edition
from app.store import lists

_ALWAYS_FRESH_ITEMS = 20_000
_ITEMS_AT_ONCE = 10_000


def ranked_ids(
    service: Service, connection: Connection, edition: Edition, wanted: lists.ItemFilter
) -> NDArray[np.int64]:
    """Hardest first, and then oldest. In a large catalog, the order may be a minute old."""

    def rank() -> NDArray[np.int64]:
        return _by_difficulty(edition.model, lists.matching_items(connection, wanted))

    newest_id, revision = lists.catalog_state(connection)
    if newest_id <= _ALWAYS_FRESH_ITEMS:
        return rank()
    key = "items", edition.version, revision, repr(wanted)
    return service.cached_summary(key, rank)


def _by_difficulty(model: Model, found: Catalog) -> NDArray[np.int64]:
    log_odds = np.empty(len(found.ids))
    for start in range(0, len(log_odds), _ITEMS_AT_ONCE):
        may_pause()
        rows = slice(start, start + _ITEMS_AT_ONCE)
        log_odds[rows] = first_sight_log_odds(model, Catalog(found.ids[rows], found.tags[rows]))
    return found.ids[np.lexsort((found.ids, log_odds))]
