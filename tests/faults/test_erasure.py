"""Erasure is final, and keeps nobody else waiting."""

from concurrent.futures import ThreadPoolExecutor
from threading import Event

import pytest
from sqlalchemy import select

from app.service import core
from app.service.admin import erasing
from app.service.admin.verify import verify
from app.service.ingest import receipts, record
from app.service.ingest.import_catalog import new_cards_tag
from app.service.query.items import change_items
from app.service.training import worker
from app.store.engine import sqlite
from app.store.log import early_undos
from app.store.tables import metadata
from tests.api.test_tokens import token_client
from tests.conftest import open_service
from tests.support.events import classroom, review
from tests.support.running import serving

on_postgresql = pytest.mark.parametrize("database_url", ["postgresql"], indirect=True)


def everything_stored(service):
    with service.database.read() as connection:
        tables = metadata.tables.values()
        return repr([tuple(row) for table in tables for row in connection.execute(select(table))])


def stop_once_at(monkeypatch, owner, name):
    """The first call waits until `go` is set."""
    reached, go, original = Event(), Event(), getattr(owner, name)

    def stopping(*arguments, **options):
        if not reached.is_set():
            reached.set()
            assert go.wait(60)
        return original(*arguments, **options)

    monkeypatch.setattr(owner, name, stopping)
    return reached, go


WRITES = {
    "event": lambda phone, user: phone.post("/v1/events", json=review(user, user=user)),
    "batch": lambda phone, user: phone.post(
        "/v1/events/batch", json={"events": [review(user, user=user)]}
    ),
    "undo": lambda phone, user: phone.delete("/v1/events", params={"user": user, "id": user}),
    "settings": lambda phone, user: phone.put(f"/v1/users/{user}", json={"rollover_hour": 1}),
}


@pytest.mark.parametrize("write", WRITES)
def test_a_token_that_passed_its_check_cannot_bring_its_user_back(api, user, write, monkeypatch):
    api.record(**review(user=user))
    with token_client(api, user) as phone, ThreadPoolExecutor(1) as pool:
        first_step = (
            (receipts, "record_without_waiting")
            if write == "event"
            else (core.Service, "writing_to")
        )
        reached, go = stop_once_at(monkeypatch, *first_step)
        late = pool.submit(WRITES[write], phone, user)
        assert reached.wait(60)
        assert api.delete(f"/v1/users/{user}").status_code == 204
        go.set()
        assert late.result().status_code == 401
    assert user not in everything_stored(api.service)


def test_an_undo_makes_no_user_and_still_meets_its_event(api, user):
    ids = [f"{user}-é-{n}" for n in range(2)]
    for event_id in (*ids, ids[0]):
        api.undo(user, event_id)
    assert api.get(f"/v1/users/{user}").status_code == 404
    assert user not in everything_stored(api.service)
    assert not api.record(**review(user=user, id="another"))["undone"]
    assert all(api.record(**review("b", user=user, id=each))["undone"] for each in ids)
    assert not api.read("/v1/recall", user=user, item="b")["seen"]


def test_such_an_undo_goes_with_time_or_with_an_erasure(fresh_api, service, monkeypatch):
    fresh_api.undo("erased", "e")
    fresh_api.delete("/v1/users/erased")
    monkeypatch.setattr(early_undos, "KEPT_US", 0)
    for user in ("forgotten", "late"):
        fresh_api.undo(user, "e")
    for user in ("erased", "late"):
        assert not fresh_api.record(**review(user=user, id="e"))["undone"]
    with service.database.read() as connection:
        assert connection.execute(select(metadata.tables["early_undos"])).all() == []


@pytest.mark.parametrize("is_large", [False, True])
def test_no_sqlite_file_keeps_an_erased_name(tmp_path, monkeypatch, is_large):
    if is_large:
        monkeypatch.setattr(sqlite, "_MOST_REWRITTEN_BYTES", 0)
    with open_service(None, tmp_path) as service, serving(service) as api:
        log = [e | {"user": f"<{e['user']}>"} for e in classroom(users=30, events=40)]
        log.sort(key=lambda event: event["timestamp"])  # so that rows move between pages
        for start in range(0, len(log), 200):
            api.record_all(log[start : start + 200])
        erased = [f"<user-{n}>" for n in range(0, 30, 2)]
        for user in erased:
            api.record(**review(f"{user}'s own", user=user))
            assert api.delete(f"/v1/users/{user}").status_code == 204
            api.undo(user, f"{user}'s answer")
        assert service.database.awaits_wiping() == is_large
        monkeypatch.setattr(worker, "_WIPING_TIME_SHARE", 1)
        worker._wipe(service)
        assert not service.database.awaits_wiping()
        stored = b"".join(path.read_bytes() for path in tmp_path.glob("recall.db*"))
    assert b"<user-1>" in stored
    assert [user for user in erased if user.encode() in stored] == []


def test_imported_cards_that_were_never_studied_go_too(api, user):
    own, others = new_cards_tag(user), new_cards_tag(f"not {user}")
    cards = {"theirs": [own], "shared": [own, others], "studied": [others]}
    settings = {user + card: {"tags": tags, "label": card} for card, tags in cards.items()}
    change_items(api.service, settings, listed=False)
    api.record(**review(f"{user}studied", user=user))
    api.delete(f"/v1/users/{user}")
    found = [api.get(f"/v1/items/{user}{card}").json().get("tags") for card in cards]
    assert found == [None, [others], [others]]


@on_postgresql
def test_others_write_during_an_erasure(fresh_api, service, monkeypatch):
    fresh_api.record_all([review(item, user="leaving") for item in ("met", "private")])
    reached, go = stop_once_at(monkeypatch, erasing, "lock_shared_state")
    with ThreadPoolExecutor(1) as pool:
        erased = pool.submit(fresh_api.delete, "/v1/users/leaving")
        assert reached.wait(60)
        fresh_api.record(**review("met", user="staying"))
        fresh_api.change("/v1/items/new", tags=["t"])
        go.set()
        assert erased.result().status_code == 204
    assert [fresh_api.get(f"/v1/items/{n}").status_code for n in ("met", "private")] == [200, 404]


@on_postgresql
@pytest.mark.parametrize("erasure_is_first", [False, True])
def test_an_item_is_kept_for_a_write_that_has_yet_to_commit(
    fresh_api, service, monkeypatch, erasure_is_first
):
    fresh_api.record(**review("met", user="leaving"))
    at_items, to_items = stop_once_at(monkeypatch, erasing, "lock_shared_state")
    writing, to_write = stop_once_at(monkeypatch, record, "append_events")
    with ThreadPoolExecutor(2) as pool:
        if erasure_is_first:
            erased = pool.submit(fresh_api.delete, "/v1/users/leaving")
            assert at_items.wait(60)
        posted = pool.submit(fresh_api.record_all, [review("met", user="staying")])
        assert writing.wait(60)
        if not erasure_is_first:
            erased = pool.submit(fresh_api.delete, "/v1/users/leaving")
        to_items.set()
        with pytest.raises(TimeoutError):
            erased.result(timeout=0.5)
        to_write.set()
        assert (posted.result()["created"], erased.result().status_code) == (1, 204)
    assert fresh_api.read("/v1/recall", user="staying", item="met")["seen"]
    assert verify(service).differing_users == []
