import json
import sqlite3
import zipfile
from contextlib import closing

import pytest
import zstandard

from app.errors import InvalidInputError
from app.files.options import ReadOptions
from app.service.ingest.importing import import_events, open_log
from tests.files.reading import read

START_S, DAY_S = 1_700_000_000, 86_400
LEARN, REVIEW, RELEARN, MANUAL, RESCHEDULED = 0, 1, 2, 4, 5


def collection(path, schema, scheduler):
    """Card 1 is in a filtered deck, 2 was reset, 3 is suspended, 4 was deleted."""
    with closing(sqlite3.connect(path)) as db, db:
        db.executescript("""
            CREATE TABLE col (ver, crt, conf, decks);
            CREATE TABLE cards (id, nid, did, odid, mod, type, queue, due, odue);
            CREATE TABLE revlog (id, cid, ease, time, type, factor);
        """)
        settings = {"schedVer": scheduler} if scheduler > 1 else {}
        decks = {10: "French::Nouns", 11: "Cram"}
        if schema == 11:
            as_json = {key: {"name": name} for key, name in decks.items()}
            db.execute(
                "INSERT INTO col VALUES (11, ?, ?, ?)",
                [START_S, json.dumps(settings), json.dumps(as_json)],
            )
        else:
            db.create_collation("unicase", lambda a, b: 0)
            db.executescript(
                "CREATE TABLE config (KEY, val); CREATE TABLE decks (id, name COLLATE unicase)"
            )
            db.execute("INSERT INTO col VALUES (?, ?, '', '')", [schema, START_S])
            db.executemany(
                "INSERT INTO config VALUES (?, ?)",
                [(k, str(v).encode()) for k, v in settings.items()],
            )
            db.executemany(
                "INSERT INTO decks VALUES (?, ?)",
                [(k, v.replace("::", "\x1f")) for k, v in decks.items()],
            )
        changed = START_S + 100
        db.executemany(
            "INSERT INTO cards VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)",
            [
                (1, 50, 11, 10, changed, 2, 2, -100_000, 30),
                (2, 50, 10, 0, changed, 0, 0, 7, 0),
                (3, 51, 10, 0, changed, 1, -1, START_S + 600, 0),
            ],
        )
        entries = [
            (1, 2, LEARN, 0), (1, 3, RELEARN, 2500), (1, 2, REVIEW, 2500), (1, 0, MANUAL, 2500),
            (1, 0, RESCHEDULED, 2500), (2, 0, MANUAL, 0), (2, 1, LEARN, 0), (2, 0, MANUAL, 0),
            (3, 1, LEARN, 0), (4, 4, REVIEW, 2500),
        ]  # fmt: skip
        db.executemany(
            "INSERT INTO revlog VALUES (?, ?, ?, 900, ?, ?)",
            [(1000 * (START_S + n), *entry) for n, entry in enumerate(entries)],
        )
    return path


@pytest.mark.parametrize(
    ("member", "schema", "scheduler"),
    [
        (None, 11, 1),
        (None, 15, 1),
        ("collection.anki2", 11, 1),
        ("collection.anki21", 11, 2),
        ("collection.anki21b", 18, 2),
    ],
)
def test_every_schema_and_package(tmp_path, path, member, schema, scheduler):
    content = collection(tmp_path / "collection", schema, scheduler).read_bytes()
    if member:
        with zipfile.ZipFile(path, "w") as package:
            package.writestr(
                member, zstandard.compress(content) if member.endswith("b") else content
            )
            package.writestr("media" if member.endswith("2") else "collection.anki2", "a stub")
    else:
        path.write_bytes(content)
    events = read(path, user="u")
    learning = [3, 4] if scheduler == 1 else [2, 3]
    assert [(e["item"], e.get("grade") or e["action"]) for e in events] == [
        ("1", learning[0]), ("1", learning[1]), ("1", 2), ("2", 1), ("2", "reset"),
        ("3", 1), ("4", 4), ("3", "suspend"),
    ]  # fmt: skip
    assert (events[0]["tags"], events[0]["item_group"]) == ("French::Nouns", "50")


def test_due_dates_can_be_kept(path):
    events = read(collection(path, 18, 2), user="u", keep_due_dates=True)
    due_s = {e["item"]: e["due_us"] // 10**6 for e in events if e.get("action") == "reschedule"}
    assert due_s == {"1": START_S + 30 * DAY_S, "3": START_S + 600}


def test_a_reset_that_old_versions_did_not_log_is_kept(path):
    with closing(sqlite3.connect(collection(path, 11, 1))) as db, db:
        db.execute("DELETE FROM revlog WHERE ease = 0")
    assert [e["item"] for e in read(path, user="u") if e.get("action") == "reset"] == ["2"]


def test_another_sqlite_file_is_refused(path):
    with closing(sqlite3.connect(path)) as db:
        db.execute("CREATE TABLE notes (text)")
    with pytest.raises(InvalidInputError, match="cannot be read as an Anki collection"):
        read(path, user="u")


def test_a_card_unsuspended_since_the_last_import_is_resumed(fresh_api, service, path):
    def reason_after_import():
        import_events(service, open_log(service, path, ReadOptions(user="u")))
        return fresh_api.read("/v1/next-review", user="u", item="3")["reason"]

    collection(path, 11, 2)
    assert reason_after_import() == "suspended"
    with closing(sqlite3.connect(path)) as db, db:
        db.execute("UPDATE cards SET queue = 1, mod = mod + 9 WHERE id = 3")
    assert reason_after_import() != "suspended"
