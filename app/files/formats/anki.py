"""An Anki collection. Cards are items, decks are tags, and notes are groups."""

import json
import shutil
import sqlite3
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from app.cells import counted
from app.events.fields import MAX_NAME_LENGTH, TAG_SEPARATOR
from app.files.formats.anki_cards import NEW, Calendar, Card, card_entries, deck_tags
from app.files.formats.anki_history import SIGNATURE, Entry, as_rows, history
from app.files.options import Reading
from app.files.table import Chunks, in_chunks
from app.files.unpack import ANKI_MEDIA_LIST, ANKI_VERSION_FILE

_FIRST_SCHEMA_WITH_TABLES = 15  # before it, decks and settings were JSON in `col`
_SETTINGS = ("schedVer", "rollover", "creationOffset", "localOffset")
_DAMAGE = (sqlite3.Error, ValueError, TypeError, KeyError, OverflowError, AttributeError)


def read_anki(path: Path, reading: Reading) -> Chunks:
    reading.row_word = "entry"
    # A copy, with its write-ahead log: Anki locks a collection that it has open.
    with (
        reading.refusing("an Anki collection", *_DAMAGE),
        TemporaryDirectory(prefix="recall-") as folder,
    ):
        for suffix in ("", "-wal"):
            if (source := path.with_name(path.name + suffix)).exists():
                shutil.copyfile(source, Path(folder, f"collection{suffix}"))
        with closing(sqlite3.connect(Path(folder, "collection"))) as collection:
            return _read(collection, path, reading)


def _read(collection: sqlite3.Connection, path: Path, reading: Reading) -> Chunks:
    kinds = dict(collection.execute("SELECT name, type FROM sqlite_master"))
    if not kinds.keys() >= {"col", "cards", "revlog"}:
        raise reading.refusal("is a SQLite file, but not Anki's; save its reviews as CSV")
    if "view" in kinds.values():  # a view can run without end, and no real collection has one
        raise ValueError("it has views")
    collection.create_collation("unicase", lambda a, b: (a > b) - (a < b))
    started_s, changed_ms = collection.execute("SELECT crt, mod FROM col").fetchone()
    settings, decks = _settings_and_decks(collection)
    # A card in a filtered deck keeps its own deck and due value in `odid` and `odue`.
    columns = "id, nid, iif(odid, odid, did), mod, type, queue, iif(odid AND odue, odue, due), ivl"
    found = collection.execute(f"SELECT {columns} FROM cards")
    cards = {row[0]: Card._make(row[1:]) for row in found}
    first_scheduler = _is_first_scheduler(collection, path, settings)
    if first_scheduler:
        settings.pop("rollover", None)
    learnt: set[int] = set()
    revlog = collection.execute(f"SELECT {', '.join(SIGNATURE)} FROM revlog ORDER BY id")
    entries = list(history(enumerate(revlog, start=1), learnt, three_buttons=first_scheduler))
    latest_ms = {entry.card: entry.time_ms for entry in entries}

    # A deck exported without scheduling shows every card as new and none as suspended.
    is_package = path.with_name(ANKI_MEDIA_LIST).exists()
    if entries or not is_package or any(card.queue for card in cards.values()):
        calendar = Calendar(started_s, settings, reading.options.timezone)
        line = entries[-1].line + 1 if entries else 1
        entries += card_entries(cards, latest_ms, learnt, calendar, line, reading)
    listed = [entry for entry in entries if entry.line > 0]
    actions = sum(entry.action is not None for entry in listed)
    others = f"{actions:,} resets, suspensions or due dates"
    reading.note(f"Anki: {len(listed) - actions:,} answers; {others}.")
    entries += _deletions(cards, latest_ms, changed_ms, reading)
    if not reading.options.for_storing:
        entries = listed

    tags = {deck: deck_tags(name) for deck, name in decks.items()}
    labels = dict(_labels(collection)) if reading.options.labels else {}
    for card_id, card in cards.items():
        own = {"tags": tags.get(card.deck), "group": str(card.note), "label": labels.get(card_id)}
        reading.item_settings[str(card_id)] = {name: value for name, value in own.items() if value}
        if card.type == NEW and card_id not in latest_ms:
            reading.unstudied_items.append(str(card_id))
    joined = {deck: TAG_SEPARATOR.join(names) for deck, names in tags.items()}
    owners = [cards.get(entry.card) for entry in entries]
    of_decks = [card and joined.get(card.deck) for card in owners]
    return in_chunks(as_rows(entries, tags=of_decks, item_group=[c and c.note for c in owners]))


def _settings_and_decks(collection: sqlite3.Connection) -> tuple[dict[str, Any], dict[int, str]]:
    schema, settings, decks = collection.execute("SELECT ver, conf, decks FROM col").fetchone()
    if schema < _FIRST_SCHEMA_WITH_TABLES:
        names = {int(key): deck["name"] for key, deck in json.loads(decks).items()}
        return json.loads(settings), names
    stored = collection.execute("SELECT key, val FROM config")
    names = dict(collection.execute("SELECT id, replace(name, char(31), '::') FROM decks"))
    return {key: json.loads(value) for key, value in stored if key in _SETTINGS}, names


def _is_first_scheduler(
    collection: sqlite3.Connection, path: Path, settings: dict[str, Any]
) -> bool:
    """The old exporter copied a deck into a fresh collection, whose `schedVer` is only a default.

    It named the file in the package by the scheduler, and Anki's own importer went by that name.
    """
    says_first: bool = settings.get("schedVer", 1) == 1
    if path.with_name(ANKI_VERSION_FILE).exists():  # from the new exporter
        return says_first
    if path.suffix == ".anki21":
        return False
    if path.suffix == ".anki2" and path.with_name(ANKI_MEDIA_LIST).exists() and not says_first:
        fourth_button = "SELECT 1 FROM revlog WHERE ease = 4 AND type IN (0, 2)"
        return not collection.execute(fourth_button).fetchone()  # other programs write packages too
    return says_first


def _deletions(
    cards: dict[int, Card], latest_ms: dict[int, int], changed_ms: int, reading: Reading
) -> Iterator[Entry]:
    """A deleted card is suspended, not retired: others who share the deck may still have it."""
    deleted = sorted(latest_ms.keys() - cards.keys())
    if deleted:
        how_many = counted(len(deleted), "deleted card")
        reading.note(f"{how_many} will not be offered; history is kept.")
    for card in deleted:
        if str(card) not in reading.options.suspended_items:
            yield Entry(-1, card, max(changed_ms, latest_ms[card]), action="suspend")


def _labels(collection: sqlite3.Connection) -> Iterator[tuple[int, str]]:
    query = "SELECT cards.id, ord, CAST(sfld AS TEXT) FROM cards JOIN notes ON notes.id = nid"
    for card, position, sort_field in collection.execute(query):
        which = f" (card {position + 1})" if position else ""  # a note's cards share the field
        text = " ".join(sort_field.replace("\0", "").split())
        yield card, text and text[: MAX_NAME_LENGTH - len(which)] + which
