"""What has to hold after years of syncs, roll-outs and growth."""

from concurrent.futures import ThreadPoolExecutor
from threading import Barrier

import pytest

from app.model.model import Model
from app.progress import silent
from app.service import user_groups
from app.service.admin import item_ranking
from app.service.admin.verify import verify
from app.service.ingest import upgrade
from app.service.training import fit, rollout, stored_log
from app.service.training.jobs import fit_now
from app.service.training.rollout import roll_out
from app.service.training.versions import activate, overview
from app.store.database import last_id, set_last_id
from app.store.tables import items
from app.store.users import lock_users
from tests.conftest import open_service
from tests.support.events import classroom, review
from tests.support.running import wait_until

on_postgresql = pytest.mark.parametrize("database_url", ["postgresql"], indirect=True)


def test_only_a_new_item_uses_an_id(fresh_api, service):
    for turn in range(3):
        fresh_api.change("/v1/items", items=[{"item": n, "tags": [f"{turn // 2}"]} for n in "abc"])
        fresh_api.record_all([review(n, turn, tags=["t"]) for n in "abcd"])
    with service.database.read() as connection:
        assert last_id(connection, items) == 4


@on_postgresql
def test_with_no_ids_left_only_new_items_are_refused(fresh_api, service):
    with service.database.write() as connection:
        set_last_id(connection, items, 2**31 - 2)
    fresh_api.record(**review("last"))
    refused = fresh_api.post("/v1/events", json=review("one more"))
    assert (refused.status_code, "no ids left" in refused.text) == (409, True)
    fresh_api.change("/v1/items/last", tags=["t"])
    assert fresh_api.read("/v1/recall", user="u", item="last")["seen"]


def test_a_user_who_fails_holds_up_no_fit_and_no_roll_out(fresh_api, service, monkeypatch):
    def failing(work, name_of):
        def for_one_user(*arguments, **options):
            tries.append("user-3" in map(name_of, arguments[-1]))
            assert not tries[-1]
            return work(*arguments, **options)

        return for_one_user

    fresh_api.record_all(classroom(users=6, events=30))
    tries = []
    with monkeypatch.context() as broken:
        broken.setattr(upgrade, "rebuild", failing(upgrade.rebuild, lambda user: user.name))
        broken.setattr(stored_log, "event_columns", failing(stored_log.event_columns, str))
        activate(service, fit_now(service, activate=False).version)
        assert (roll_out(service), overview(service).users_waiting) == (5, 1)
        tries.clear()
        assert (roll_out(service), tries) == (0, [])
    service.postponed["user-3"] = 0, 30  # its time has come
    assert (roll_out(service), service.postponed) == (1, {})


@on_postgresql
def test_workers_share_a_roll_out_and_pass_a_locked_user(
    fresh_api, service, database_url, tmp_path, monkeypatch
):
    def meeting_the_others(*arguments):
        if arguments[-1] and len(arrived) < 4:
            arrived.append(None)
            all_four_threads.wait(60)
        return rebuild(*arguments)

    fresh_api.record_all(classroom(users=20, events=10))
    activate(service, fit_now(service, activate=False).version)
    rebuild, arrived, all_four_threads = upgrade.rebuild, [], Barrier(4)
    monkeypatch.setattr(upgrade, "rebuild", meeting_the_others)
    monkeypatch.setattr(user_groups, "_GROUP_USERS", 2)
    monkeypatch.setattr(rollout, "_PATIENCE_MS", 200)
    with (
        open_service(database_url, tmp_path) as other,
        ThreadPoolExecutor(2) as pool,
        service.database.write() as connection,
    ):
        lock_users(connection, ["user-0"])
        moved = list(pool.map(roll_out, [service, other]))
    assert (sum(moved), min(moved) > 0) == (19, True)
    assert verify(service).differing_users == []


@on_postgresql
def test_activations_do_not_pile_up_old_rows(fresh_api, service, monkeypatch):
    def size():
        with service.database.read() as connection:
            return connection.exec_driver_sql("SELECT pg_relation_size('memories')").scalar()

    fresh_api.record_all(classroom(users=64, items=40, events=40))
    fit_now(service, activate=False)
    if not (before := size()):
        pytest.skip("the rows are on a cluster's workers")
    monkeypatch.setattr(user_groups, "_GROUP_USERS", 4)
    for version in (2, 1) * 3:
        activate(service, version)
        roll_out(service)
    assert size() < 2 * before


def test_a_large_log_is_fitted_on_a_steady_sample_of_whole_histories(
    fresh_api, service, monkeypatch
):
    def sampled():
        stored = stored_log.read_stored_log(service, silent, most_events=200)
        assert 150 < len(stored.log) <= 200 < stored.event_count
        return set(stored.user_names)

    fresh_api.record_all(classroom(users=30, events=20))
    before = sampled()
    fresh_api.record_all(classroom(users=1, events=900, first_user=30))
    assert (len(before), len(before - sampled()) <= 3) == (10, True)
    monkeypatch.setattr(fit, "MOST_FITTED_EVENTS", 200)
    fit_now(service, activate=False)
    assert overview(service).models[-1].events == 1500


def test_a_server_loads_a_version_once_and_before_it_is_activated(
    fresh_api, service, database_url, tmp_path, monkeypatch
):
    fresh_api.record_all(classroom(users=4, events=20))
    with open_service(database_url, tmp_path) as other, other.database.read() as connection:
        other.current_edition(connection)
        loads, from_bytes = [], Model.from_bytes
        monkeypatch.setattr(Model, "from_bytes", lambda data: loads.append(1) or from_bytes(data))
        fit_now(other, activate=False)
    wait_until(lambda: loads)
    activate(service, 2)
    with ThreadPoolExecutor(6) as pool:
        found = pool.map(lambda _: fresh_api.read("/v1/items/item-0")["model_version"], range(6))
        assert (set(found), loads) == ({2}, [1])


def test_a_large_catalogs_order_is_kept_until_an_item_changes(fresh_api, monkeypatch):
    def listed(**query):
        return [each["item"] for each in fresh_api.read("/v1/items", **query)["items"]]

    monkeypatch.setattr(item_ranking, "_ALWAYS_FRESH_ITEMS", 0)
    fresh_api.record_all([review(item) for item in "abc"])
    assert listed(limit=2) + listed(offset=2) == listed(retired=False) == [*"abc"]
    fresh_api.change("/v1/items/b", retired=True)
    assert listed(retired=False) == [*"ac"]
