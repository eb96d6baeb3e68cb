import json
from dataclasses import replace
from hashlib import sha256

import polars as pl
import pytest
from typer.testing import CliRunner

from app.cli.main import cli
from app.events.times import format_time, now_us
from app.files.lists import read_users
from app.files.options import ReadOptions
from app.files.read import LogFile
from app.service import user_groups
from app.service.admin.exporting import export_events, export_memories, export_users
from app.service.ingest.importing import import_events
from app.service.query.items import describe_item
from app.service.state import groups
from app.store.log import events
from tests.conftest import open_service
from tests.support.events import classroom, read_rows, review


@pytest.mark.parametrize("name", ["log.csv", "log.parquet"])
def test_events_cross_pages_and_carry_their_items_settings(
    fresh_api, service, tmp_path, monkeypatch, name
):
    monkeypatch.setattr(events, "_PAGE_EVENTS", 7)
    fresh_api.record_all([*classroom(users=3, events=10), review("old", user="guest")])
    fresh_api.change("/v1/items/old", label="=Old", retired=True)
    fresh_api.post("/v1/merges", json={"user": "guest", "into": "user-1"})
    assert export_events(service, tmp_path / name, "guest") == 11
    assert export_events(service, tmp_path / name) == 31
    with open_service(None, tmp_path / "copy") as copy:
        assert import_events(copy, LogFile(tmp_path / name)).imported == 31
        described = describe_item(service, "old")  # a default position follows the order of import
        assert replace(describe_item(copy, "old"), position=described.position) == described
        export_events(copy, tmp_path / "theirs.csv")
    export_events(service, tmp_path / "ours.csv")
    assert read_rows(tmp_path / "theirs.csv") == read_rows(tmp_path / "ours.csv")


def test_since_goes_by_receipt_and_shows_undos(fresh_api, database_url, tmp_path):
    fresh_api.record_all([review(id="kept"), review(id="undone")])
    since = format_time(now_us())
    fresh_api.record(**review(days=-900, id="late"))
    fresh_api.undo("u", "undone")
    command = ["export", str(tmp_path / "new.csv"), "--since", since]
    output = CliRunner().invoke(cli, command, env={"DATABASE_URL": database_url}).stdout
    assert "Exported 2 events. Next time, give --since 2" in output
    rows = read_rows(tmp_path / "new.csv")
    assert [(row["id"], row["undone"]) for row in rows] == [("undone", "true"), ("late", "false")]


def test_a_copy_can_follow_merges_and_erasures(fresh_api, service, tmp_path):
    def rows(name):
        return {(row["user"], row["id"]): row for row in read_rows(tmp_path / name)}

    api = fresh_api
    names = ["guest", "ada", "leaving", "back again", "untouched", "on a renamed item"]
    api.record_all([review(f"{name}'s", n, user=name, id="1") for n, name in enumerate(names)])
    export_events(service, tmp_path / "all.csv")
    copy, since_us = rows("all.csv"), now_us()
    for body in (
        {"user": "guest", "into": "ada"},
        {"item": "on a renamed item's", "into": "renamed"},
        {"item": "ada's", "into": "guest's"},
    ):
        api.post("/v1/merges", json=body)
    for name in ("leaving", "back again"):
        api.delete(f"/v1/users/{name}")
    api.record(**review(user="back again", id="2"))

    export_events(service, tmp_path / "new.csv", None, since_us, removed=tmp_path / "gone.csv")
    gone = {row["user_sha256"] for row in read_rows(tmp_path / "gone.csv")}
    copy = {
        key: row for key, row in copy.items() if sha256(key[0].encode()).hexdigest() not in gone
    }
    export_events(service, tmp_path / "all.csv")
    assert copy | rows("new.csv") == rows("all.csv")
    assert ("untouched", "1") not in rows("new.csv")


@pytest.mark.parametrize("export", [export_memories, export_users])
def test_nobody_is_left_out_for_being_renamed_meanwhile(
    fresh_api, service, tmp_path, export, monkeypatch
):
    def rename_the_last(*_):
        fresh_api.post("/v1/merges", json={"user": "z", "into": "a"})

    for module in (groups, user_groups):
        monkeypatch.setattr(module, "GROUP_USERS", 1)
    fresh_api.record_all([review(user=name) for name in "mnz"])
    export(service, tmp_path / "out.csv", progress=rename_the_last)
    assert [row["user"] for row in read_rows(tmp_path / "out.csv")] == [*"mnz"]
    assert fresh_api.read("/v1/users/z")["user"] == "a"


def test_exported_memories_are_those_that_the_api_gives(fresh_api, service, tmp_path):
    assert export_memories(service, tmp_path / "none.parquet") == 0
    fresh_api.record_all(classroom(users=3, events=30))
    fresh_api.record(user="user-1", item="unseen", action="suspend")
    fresh_api.change("/v1/users/user-2", policy={"quiz_type": "recognition"})
    fresh_api.change("/v1/users/idle")
    fresh_api.post("/v1/merges", json={"item": "item-1", "into": "item-2"})
    count = export_memories(service, tmp_path / "out.parquet")
    times = pl.col(pl.Datetime).dt.strftime("%Y-%m-%dT%H:%M:%S%.6fZ")
    exported = pl.read_parquet(tmp_path / "out.parquet").with_columns(times)
    served = [
        {"user": user, "at": exported["at"][0], **memory}
        for user in ("user-0", "user-1", "user-2")
        for memory in fresh_api.read("/v1/memories", user=user, at=exported["at"][0])["memories"]
    ]
    assert count == len(served)
    assert {"recall", "due_at", "strength_days"} < {*exported.columns}
    assert exported.sort("user", "item").equals(
        pl.DataFrame(served, exported.schema).sort("user", "item")
    )


def test_users_come_with_their_settings_arms_and_earlier_names(fresh_api, service, tmp_path):
    fresh_api.record(**review(user="guest"))
    settings = {"timezone": "Asia/Tokyo", "rollover_hour": 2, "cohorts": ["7b", "choir"]}
    settings |= {"enrolled_tags": ["french"], "left_tags": ["latin"]}
    fresh_api.change("/v1/users/ana", **settings)
    fresh_api.post("/v1/merges", json={"user": "guest", "into": "ana"})
    fresh_api.change("/v1/experiments/e", arms={"a": {"external": True}, "b": {"policy": {}}})
    path = tmp_path / "users.csv"
    assert export_users(service, path) == 1
    [row] = read_rows(path)
    assert json.loads(row["experiments"]) == fresh_api.read("/v1/users/ana")["experiments"] != {}
    assert json.loads(row["earlier_names"]) == ["guest"]
    assert read_users(path, ReadOptions()) == {"ana": settings}
