import json
import sqlite3
import zipfile
from contextlib import closing

import pytest
import zstandard

from app.errors import InvalidInputError
from app.events.times import parse_time
from app.files.options import ReadOptions
from app.service.ingest.importing import import_events, open_log
from app.store.catalog.items import all_names
from tests.files.reading import read

START_S, DAY_S = 1_700_000_000, 86_400
LEARN, REVIEW, RELEARN, MANUAL, RESCHEDULED = 0, 1, 2, 4, 5


def collection(path, schema, scheduler, **more_settings):
    """Card 1 is in a filtered deck, 2 was reset, 3 is suspended, 4 was deleted, 5 is new."""
    with closing(sqlite3.connect(path)) as db, db:
        db.executescript("""
            CREATE TABLE col (ver, crt, conf, decks, mod);
            CREATE TABLE notes (id, sfld);
            INSERT INTO notes VALUES (50, ' le  chat '), (51, 7), (52, 'la lune');
            CREATE TABLE cards (id, nid, did, odid, mod, type, queue, due, odue, ord, ivl);
            CREATE TABLE revlog (id, cid, ease, time, type, factor, lastIvl);
        """)
        settings = ({"schedVer": scheduler} if scheduler > 1 else {}) | more_settings
        decks = {10: "French::Nouns", 11: "Cram"}
        if schema == 11:
            as_json = {key: {"name": name} for key, name in decks.items()}
            db.execute(
                "INSERT INTO col VALUES (11, ?, ?, ?, 0)",
                [START_S, json.dumps(settings), json.dumps(as_json)],
            )
        else:
            db.create_collation("unicase", lambda a, b: 0)
            db.executescript(
                "CREATE TABLE config (KEY, val); CREATE TABLE decks (id, name COLLATE unicase)"
            )
            db.execute("INSERT INTO col VALUES (?, ?, '', '', 0)", [schema, START_S])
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
            "INSERT INTO cards VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, 9)",
            [
                (1, 50, 11, 10, changed, 2, 2, -100_000, 30, 0),
                (2, 50, 10, 0, changed, 0, 0, 7, 0, 1),
                (3, 51, 10, 0, changed, 1, -1, START_S + 600, 0, 0),
                (5, 52, 10, 0, changed, 0, 0, 8, 0, 0),
            ],
        )
        entries = [
            (1, 2, LEARN, 0), (1, 3, RELEARN, 2500), (1, 2, REVIEW, 2500), (1, 0, MANUAL, 2500),
            (1, 0, RESCHEDULED, 2500), (2, 0, MANUAL, 0), (2, 1, LEARN, 0), (2, 0, MANUAL, 0),
            (3, 1, LEARN, 0), (4, 4, REVIEW, 2500),
        ]  # fmt: skip
        db.executemany(
            "INSERT INTO revlog VALUES (?, ?, ?, 900, ?, ?, 20)",
            [(1000 * (START_S + n), *entry) for n, entry in enumerate(entries)],
        )
    return path


def change(path, script):
    with closing(sqlite3.connect(path)) as db, db:
        db.executescript(script)
    return path


def package(path, content, member, *others):
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr(member, zstandard.compress(content) if member.endswith("b") else content)
        for other in others:
            archive.writestr(other, "a stub")
    return path


def load(service, path, user="u", **options):
    return import_events(service, open_log(service, path, ReadOptions(user=user, **options)))


@pytest.mark.parametrize(
    ("members", "schema", "says", "scheduler"),
    [
        ([], 11, 1, 1),
        ([], 15, 1, 1),
        (["collection.anki2", "media"], 11, 1, 1),
        (["collection.anki2", "media"], 11, 2, 1),
        (["collection.anki2"], 11, 2, 2),  # a profile that someone zipped
        (["collection.anki21", "media", "collection.anki2"], 11, 1, 2),
        (["collection.anki21", "media", "collection.anki2", "meta"], 11, 1, 1),
        (["collection.anki21b", "media", "collection.anki2", "meta"], 18, 2, 2),
    ],
)
def test_every_schema_and_package(tmp_path, path, members, schema, says, scheduler):
    source = collection(tmp_path / "collection", schema, says)
    events = read(package(path, source.read_bytes(), *members) if members else source, user="u")
    learning = [3, 4] if scheduler == 1 else [2, 3]
    assert [(e["item"], e.get("grade") or e["action"]) for e in events] == [
        ("1", learning[0]), ("1", learning[1]), ("1", 2), ("2", 1), ("2", "reset"),
        ("3", 1), ("4", 4), ("3", "suspend"), ("4", "suspend"), ("4", "reschedule"),
    ]  # fmt: skip
    assert (events[0]["tags"], events[0]["item_group"]) == ("French::Nouns|French", "50")
    assert (
        events[-1]["due_us"] == events[6]["time_us"] == events[-1]["time_us"] + 20 * DAY_S * 10**6
    )


def test_the_review_log_alone(path):
    rows = [(3, 0, MANUAL), (0, 1, LEARN), (1, 3, LEARN), (2, 2, REVIEW)]
    content = "id,cid,usn,ease,ivl,lastIvl,factor,time,type\n" + "".join(
        f"{1000 * (START_S + n)},7,0,{ease},1,0,2500,900,{kind}\n" for n, ease, kind in rows
    )
    found = [
        (e["item"], e["time_us"] // 10**6 - START_S, e["grade"])
        for e in read(path, content, user="u")
    ]
    assert found == [("7", 0, 1), ("7", 1, 3), ("7", 2, 2)]


# The collection started on 14 November 2023, at 22:13:20 in UTC.
@pytest.mark.parametrize(
    ("settings", "due"),
    [
        ({}, "2023-12-14T22:13:20Z"),
        ({"rollover": 6}, "2023-12-15T00:13:20Z"),
        ({"rollover": 6, "creationOffset": 0}, "2023-12-14T06:00:00Z"),
        ({"rollover": 0, "creationOffset": -180, "localOffset": 300}, "2023-12-15T05:00:00Z"),
    ],
)
def test_due_dates_can_be_kept(path, settings, due):
    events = read(collection(path, 18, 2, **settings), user="u", keep_due_dates=True)
    due_us = {e["item"]: e["due_us"] for e in events if "due_us" in e and e["item"] != "4"}
    assert due_us == {"1": parse_time(due), "3": (START_S + 600) * 10**6}


def test_a_review_card_with_no_answers_counts_as_learnt(path):
    change(collection(path, 18, 2), "UPDATE cards SET type = 2, queue = 2, due = 3 WHERE id = 5")
    [event] = [e for e in read(path, user="u") if e["item"] == "5"]
    assert [(event[k] // 10**6 - START_S) / DAY_S for k in ("time_us", "due_us")] == [-6, 3]


def test_a_queue_has_the_users_own_new_cards_and_no_deleted_ones(fresh_api, service, tmp_path):
    assert load(service, collection(tmp_path / "ours", 18, 2), labels=True) == (8, 0, 0, 0)
    assert load(service, tmp_path / "ours") == (0, 8, 0, 0)
    theirs = change(collection(tmp_path / "theirs", 18, 2), "UPDATE cards SET id = 6 WHERE id = 5")
    load(service, theirs, user="v")
    queue = fresh_api.read("/v1/queue", user="u", limit=50)["items"]
    assert {entry["item"] for entry in queue} & {"4", "5", "6"} == {"5"}
    items = [fresh_api.read(f"/v1/items/{card}") for card in "1235"]
    assert [item["label"] for item in items] == ["le chat", "le chat (card 2)", "7", "la lune"]
    assert items[-1]["tags"][:2] == ["French::Nouns", "French"]


def test_a_deck_exported_without_scheduling_resumes_nothing(service, tmp_path, path):
    deck = change(
        collection(tmp_path / "deck", 11, 2),
        "DELETE FROM revlog; UPDATE cards SET type = 0, queue = 0",
    )
    package(path, deck.read_bytes(), "collection.anki2", "media")
    assert read(path, user="u", suspended_items={"3"}) == []
    assert load(service, path) == (0, 0, 0, 0)
    with service.database.read() as connection:
        assert sorted(all_names(connection).values()) == ["1", "2", "3", "5"]


def test_a_reset_that_old_versions_did_not_log_is_kept(path):
    with closing(sqlite3.connect(collection(path, 11, 1))) as db, db:
        db.execute("DELETE FROM revlog WHERE ease = 0")
    assert [e["item"] for e in read(path, user="u") if e.get("action") == "reset"] == ["2"]


def test_another_sqlite_file_is_refused(path):
    with closing(sqlite3.connect(path)) as db:
        db.execute("CREATE TABLE notes (text)")
    with pytest.raises(InvalidInputError, match="is a SQLite file, but not Anki's"):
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
