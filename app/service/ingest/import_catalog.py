"""Storing the items and users that an import brings."""

from collections.abc import Iterator
from hashlib import blake2b

import polars as pl

from app.cells import counted
from app.events.fields import MAX_TAGS, split_tags
from app.files.lists import Settings
from app.files.options import Reading
from app.files.table import batched
from app.service.core import Service
from app.service.ingest.ensure_items import ensure_items
from app.service.query.items import change_items
from app.service.query.users import change_user
from app.store.catalog.items import find_items
from app.store.users.accounts import find_users
from app.store.users.aliases import canonical_user

_BATCH_ITEMS = 10_000
NEW_CARDS_TAG = "new-cards-"


def _batches(settings: Settings) -> Iterator[Settings]:
    return map(dict, batched(settings.items(), _BATCH_ITEMS))


def store_lists(service: Service, items: Settings, users: Settings) -> None:
    for batch in _batches(items):
        change_items(service, batch)
    for user, changes in users.items():
        change_user(service, user, changes)


def store_met_items(
    service: Service, met: pl.DataFrame, reading: Reading, table: Settings, *, replace: bool
) -> None:
    """Make a log's items. Stored ones keep all settings but the label, unless told to replace."""
    names = "tags", "group", "label", "retired"
    own: Settings = {
        item: {k: value for k, value in zip(names, (split_tags(tags), *rest), strict=True) if value}
        for item, tags, *rest in met.iter_rows()
    }
    own |= {item: own.get(item, {}) | more for item, more in reading.item_settings.items()}
    for batch in _batches({item: given | table.get(item, {}) for item, given in own.items()}):
        with service.database.write() as connection:
            stored = ensure_items(connection, batch)
        changes: Settings = {}
        for item, given in batch.items():
            if replace and "tags" in given:
                offers = [tag for tag in stored[item].tags if tag.startswith(NEW_CARDS_TAG)]
                given["tags"] = tuple(dict.fromkeys([*given["tags"], *offers]))[:MAX_TAGS]
            open_to_change = given.keys() if replace else given.keys() & {"label"}
            if new := {k: given[k] for k in open_to_change if given[k] != getattr(stored[item], k)}:
                changes[item] = new
        if changes:
            change_items(service, changes, listed=False)


def new_cards_tag(user: str) -> str:
    return NEW_CARDS_TAG + blake2b(user.encode(), digest_size=6).hexdigest()


def offer_unstudied(service: Service, reading: Reading, *, dry_run: bool) -> None:
    """Bring the cards that a user has yet to study into their queue.

    They get a tag of the user's own. Enrolled in a deck such as `Default`, the user would be
    offered the cards of everyone else who has a deck of that name.
    """
    user, cards = reading.options.user, reading.unstudied_items
    if not (user and cards):
        return
    tag = new_cards_tag(user)
    reading.note(
        f"{counted(len(cards), 'card')} never studied will be offered as new, by the tag {tag}."
    )
    if dry_run:
        return
    for batch in batched(cards, _BATCH_ITEMS):
        with service.database.read() as connection:
            untagged = {i for i in find_items(connection, batch).values() if tag not in i.tags}
        changes = {i.name: {"tags": (*i.tags, tag)} for i in untagged if len(i.tags) < MAX_TAGS}
        if changes:
            change_items(service, changes, listed=False)
        if len(changes) < len(untagged):
            reading.note(
                "Some have no room for that tag; enrol the user in their deck to offer them."
            )
    with service.database.read() as connection:
        found = find_users(connection, [canonical_user(connection, user)])
    profile = found[0].profile if found else {}
    if tag not in (enrolled := profile.get("enrolled_tags", [])):
        change_user(service, user, {"enrolled_tags": [*enrolled, tag]})
