"""An Anki collection. Cards are items, decks are tags, and notes are groups."""

import json
import shutil
import sqlite3
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

import polars as pl

from app.events.fields import TAG_SEPARATOR, shortened
from app.events.times import format_time
from app.files.options import Reading
from app.files.table import CHUNK_ROWS, Chunks, numbered

# Anki's own constants, from its `revlog` and `cards` tables.
_LEARNING_ENTRIES, _MANUAL_ENTRY = (0, 2), 4
_NEW_CARD, _SUSPENDED_QUEUE = 0, -1
_FIRST_SCHEMA_WITH_TABLES = 15  # before it, decks and settings were JSON in `col`
_SMALLEST_TIMESTAMP = 1_000_000_000  # a smaller due value counts days from the collection's start


class _Card(NamedTuple):
    note: int
    deck: int
    changed_s: int
    type: int
    queue: int
    due: int


class _Entry(NamedTuple):
    card: int
    time_ms: int
    grade: int | None = None
    duration_ms: int | None = None
    action: str | None = None
    due_s: int | None = None


def read_anki(path: Path, reading: Reading) -> Chunks:
    try:
        # A copy, with its write-ahead log: Anki locks a collection that it has open.
        with TemporaryDirectory(prefix="recall-") as folder:
            for suffix in ("", "-wal"):
                if (source := path.with_name(path.name + suffix)).exists():
                    shutil.copyfile(source, Path(folder, f"collection{suffix}"))
            with closing(sqlite3.connect(Path(folder, "collection"))) as collection:
                rows = _read(collection, reading)
    except (sqlite3.Error, ValueError, TypeError, KeyError, OverflowError) as error:
        raise reading.refusal(f"cannot be read as an Anki collection ({error})") from None
    return lambda: iter(rows.iter_slices(CHUNK_ROWS) if len(rows) else [rows])


def _read(collection: sqlite3.Connection, reading: Reading) -> pl.DataFrame:
    # A view can run without end, and no real collection has one.
    if collection.execute("SELECT 1 FROM sqlite_master WHERE type = 'view'").fetchone():
        raise ValueError("it has views")
    collection.create_collation("unicase", lambda a, b: (a > b) - (a < b))
    schema, started_s, settings, decks = collection.execute(
        "SELECT ver, crt, conf, decks FROM col"
    ).fetchone()
    if schema < _FIRST_SCHEMA_WITH_TABLES:
        scheduler = json.loads(settings).get("schedVer", 1)
        names = {int(key): deck["name"] for key, deck in json.loads(decks).items()}
    else:
        setting = collection.execute("SELECT val FROM config WHERE key = 'schedVer'").fetchone()
        scheduler = json.loads(setting[0]) if setting else 1
        names = dict(collection.execute("SELECT id, replace(name, char(31), '::') FROM decks"))
    tags = {deck: shortened(name.replace(TAG_SEPARATOR, "/")) for deck, name in names.items()}

    # A card in a filtered deck keeps its own deck and due value in `odid` and `odue`.
    cards = {
        row[0]: _Card._make(row[1:])
        for row in collection.execute(
            "SELECT id, nid, iif(odid, odid, did), mod, type, queue,"
            " iif(odid AND odue, odue, due) FROM cards"
        )
    }
    learnt: set[int] = set()
    entries = list(_history(collection, scheduler, learnt))
    latest_ms = {entry.card: entry.time_ms for entry in entries}
    for card_id, card in cards.items():
        now_ms = max(1000 * card.changed_s, latest_ms.get(card_id, 0))
        if card.type == _NEW_CARD and card_id in learnt:  # old versions did not log a reset
            entries.append(_Entry(card_id, now_ms, action="reset"))
        if card.type != _NEW_CARD and reading.options.keep_due_dates:
            due_s = card.due if card.due >= _SMALLEST_TIMESTAMP else started_s + 86_400 * card.due
            entries.append(_Entry(card_id, now_ms, action="reschedule", due_s=due_s))
        if card.queue == _SUSPENDED_QUEUE:
            entries.append(_Entry(card_id, now_ms, action="suspend"))
        elif str(card_id) in reading.options.suspended_items:
            entries.append(_Entry(card_id, now_ms, action="resume"))

    actions = sum(entry.action is not None for entry in entries)
    reading.note(
        f"Anki: {len(entries) - actions:,} answers; {actions:,} resets, suspensions or due dates."
    )
    owners = [cards.get(entry.card) for entry in entries]  # a deleted card keeps its history
    columns: dict[str, list[Any]] = {
        "item": [entry.card for entry in entries],
        "timestamp": [format_time(1000 * entry.time_ms) for entry in entries],
        "grade": [entry.grade for entry in entries],
        "duration_ms": [entry.duration_ms for entry in entries],
        "action": [entry.action for entry in entries],
        "due_at": [entry.due_s and format_time(1_000_000 * entry.due_s) for entry in entries],
        "tags": [card and tags.get(card.deck) for card in owners],
        "item_group": [card and card.note for card in owners],
    }
    return numbered(
        pl.DataFrame(columns, schema=dict.fromkeys(columns, pl.String), strict=False), 1
    )


def _history(collection: sqlite3.Connection, scheduler: int, learnt: set[int]) -> Iterator[_Entry]:
    """Answers and resets. `learnt` ends as the cards answered since their last reset."""
    query = "SELECT id, cid, ease, time, type, factor FROM revlog ORDER BY id"
    for time_ms, card, button, taken_ms, kind, factor in collection.execute(query):
        if button and kind < _MANUAL_ENTRY:
            # The first scheduler showed three buttons while learning: again, good and easy.
            three_buttons = scheduler == 1 and kind in _LEARNING_ENTRIES and button in (2, 3)
            # Previews in a filtered deck leave a card new, which must not look like a reset.
            if factor or kind in _LEARNING_ENTRIES:
                learnt.add(card)
            yield _Entry(card, time_ms, button + three_buttons, taken_ms if taken_ms > 0 else None)
        elif kind == _MANUAL_ENTRY and factor == 0 and card in learnt:
            learnt.remove(card)
            yield _Entry(card, time_ms, action="reset")
