"""Load or compile the model's code before the first request, so that nobody waits for it."""

import numpy as np

from app.events.event import Event
from app.model.predict import explain, recall_at
from app.service.core import Service
from app.service.ingest.state import DerivedState, advance
from app.service.planning.queue import forecast
from app.service.query.snapshot import STRENGTH_RECALL, Snapshot
from app.store.event_columns import EventColumns
from app.store.events import stored_row
from app.store.items import Item
from app.store.memories import UNKNOWN_ITEM, UserItem
from app.store.users import User


def warm_up(service: Service) -> None:
    event = Event("user", "id", "item", result=1).completed(now_us=0)
    row = stored_row(event, arrival=1, received_us=0, item_id=UNKNOWN_ITEM)
    item = Item(UNKNOWN_ITEM, "item", (), (), None)
    with service.database.read() as connection:
        edition = service.current_edition(connection)
        start = DerivedState([User(event.user, edition.number, 0, None, None, {})], {})
        [user], memories = advance(
            service, connection, start, EventColumns.of_rows([row]), {UNKNOWN_ITEM: item}
        )
    subject = UserItem("item", UNKNOWN_ITEM, (), memories[event.user, UNKNOWN_ITEM])
    present = Snapshot.stored(edition, user, [subject])
    present.days_until(STRENGTH_RECALL)
    for read in (recall_at, explain):
        read(edition.model, present.curves, np.zeros(1, np.int64), present.quiz_types[0])
    forecast(service, event.user, None, None, days=1, plan=False)
