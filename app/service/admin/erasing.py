"""Erasing a user for good, while everyone else goes on writing."""

from sqlalchemy import Connection

from app.errors import ConflictError
from app.events.times import now_us
from app.service.core import Service
from app.service.ingest.import_catalog import NEW_CARDS_TAG, new_cards_tag
from app.service.training.live_items import publish
from app.store.catalog import item_use, items
from app.store.derived import first_answers
from app.store.engine.database import lock_shared_state
from app.store.log.early_undos import drop_expired_undos
from app.store.training import models
from app.store.users import accounts, removals
from app.store.users.aliases import aliases_of


def erase_user(service: Service, name: str) -> None:
    # A user with no row gets one here, which makes a token's first write wait and then fail.
    with service.writing_to({name}, erasing=True) as (connection, [user]):
        if user.name != name:  # as an app tidies guests away
            raise ConflictError(
                f"user: was merged into '{user.name}'; erase that user to erase both"
            )
        names = [name, *(alias.name for alias in aliases_of(connection, [name]))]
        own_tags = set(map(new_cards_tag, names))
        met = item_use.items_met_by(connection, name)
        answered = first_answers.answers_of(connection, [name])
        accounts.erase_user(connection, name)
        _remove_their_items(connection, own_tags, met)
        if answered:
            lock_shared_state(connection)
            first_answers.replace_answers(connection, answered, set())
        # Last, because these lock rows that others share.
        drop_expired_undos(connection, now_us())
        removals.note_removals(connection, names if user.event_count else (), now_us())
        models.count_erased(connection, user.event_count)
    publish(service, sorted(answer[1] for answer in answered))
    service.database.wipe_deleted()


def _remove_their_items(connection: Connection, own_tags: set[str], met: set[int]) -> None:
    """Those that they met or imported, unless someone else has met or imported them too."""
    offered = items.ids_with_tags(connection, own_tags)
    unused = (met | offered) - item_use.used_items(connection, met | offered)
    if not (unused or offered):
        return
    lock_shared_state(connection)  # last, since changes to items and models wait for it
    untagged = {
        item.name: {"tags": [tag for tag in item.tags if tag not in own_tags]}
        for item in items.items_by_id(connection, offered).values()
    }
    items.change_items(connection, untagged, listed=False)
    theirs_alone = [
        item.id
        for item in items.items_by_id(connection, unused).values()
        if not any(tag.startswith(NEW_CARDS_TAG) for tag in item.tags)
    ]
    item_use.remove_unused_items(connection, theirs_alone)
