"""Erasing a user for good, while everyone else goes on writing."""

from sqlalchemy import Connection

from app.errors import ConflictError
from app.events.times import now_us
from app.service.core import Service
from app.service.ingest.listing import NEW_CARDS_TAG, new_cards_tag
from app.service.ingest.retagging import follow_retagging
from app.service.training.live_items import publish
from app.store import item_use, items, live_items, models, users
from app.store.aliases import earlier_users
from app.store.database import lock_shared_state
from app.store.early_undos import drop_expired_undos


def erase_user(service: Service, name: str) -> None:
    # A user with no row gets one here, which makes a token's first write wait and then fail.
    with service.writing_to({name}, erasing=True) as (connection, [user]):
        if user.name != name:  # as an app tidies guests away
            raise ConflictError(
                f"user: was merged into '{user.name}'; erase that user to erase both"
            )
        own_tags = set(map(new_cards_tag, [name, *earlier_users(connection, name)]))
        met = item_use.items_met_by(connection, name)
        answered = live_items.answered_by(connection, name)
        users.erase_user(connection, name)
        _remove_their_items(connection, own_tags, met)
        # Last, because these lock rows that others share.
        drop_expired_undos(connection, now_us())
        models.count_erased(connection, user.event_count)
    publish(service, answered)
    service.database.wipe_deleted()


def _remove_their_items(connection: Connection, own_tags: set[str], met: set[int]) -> None:
    """Those that they met or imported, unless someone else has met or imported them too."""
    offered = items.ids_with_tags(connection, own_tags)
    unused = item_use.unused_items(connection, met | offered)
    if not (unused or offered):
        return
    lock_shared_state(connection)  # last, since changes to items and models wait for it
    untagged = {
        item.name: {"tags": [tag for tag in item.tags if tag not in own_tags]}
        for item in items.items_by_id(connection, offered).values()
    }
    follow_retagging(connection, items.change_items(connection, untagged, listed=False), untagged)
    theirs_alone = [
        item.id
        for item in items.items_by_id(connection, unused).values()
        if not any(tag.startswith(NEW_CARDS_TAG) for tag in item.tags)
    ]
    item_use.remove_unused_items(connection, theirs_alone)
