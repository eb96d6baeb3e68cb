"""What has to hold after years of syncs, new models and growth."""

from concurrent.futures import ThreadPoolExecutor
from operator import itemgetter

import pytest

from app.model.model import Model
from app.progress import silent
from app.service.admin import item_ranking
from app.service.training import fit, stored_log, warming
from app.service.training.jobs import fit_now
from app.service.training.versions import activate, overview
from app.service.training.warming import warm_users
from app.store.engine.database import last_id, on_citus, set_last_id
from app.store.tables import items
from app.store.users.accounts import lock_users
from tests.conftest import open_service
from tests.support.events import classroom, review
from tests.support.running import wait_until

LARGE = ("users", "events", "items", "snapshots", "user_aliases", "item_aliases")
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


def test_a_user_who_fails_holds_up_no_fit_and_no_warming(fresh_api, service, monkeypatch):
    def failing(work, name_of):
        def for_one_user(*arguments):
            assert "user-3" not in map(name_of, arguments[-1])
            return work(*arguments)

        return for_one_user

    fresh_api.record_all(classroom(users=6, events=30))
    warm_users(service)
    monkeypatch.setattr(warming, "warm", failing(warming.warm, str))
    monkeypatch.setattr(
        stored_log, "event_columns", failing(stored_log.event_columns, itemgetter(0))
    )
    activate(service, fit_now(service, activate=False).version)
    assert (overview(service).users_waiting, warm_users(service)) == (6, 5)
    assert fresh_api.read("/v1/users/user-3")["model_version"] == 2


@on_postgresql
def test_warming_does_not_wait_for_a_locked_user(fresh_api, service):
    fresh_api.record_all(classroom(users=20, events=10))
    with service.database.write() as connection:
        lock_users(connection, ["user-0"])
        assert warm_users(service) == 19
    assert (warm_users(service), warm_users(service)) == (1, 0)


@on_postgresql
def test_a_plan_made_for_tiny_tables_still_goes_by_the_keys(fresh_api, service):
    """It is kept until the next ANALYZE, however the tables grow."""

    def unkeyed_scans(plan):
        is_whole = plan.get("Relation Name") in LARGE and "Scan" in plan["Node Type"]
        if is_whole and not {"Index Cond", "Recheck Cond"} & plan.keys():
            yield plan["Relation Name"]
        for inner in plan.get("Plans", ()):
            yield from unkeyed_scans(inner)

    fresh_api.record(**review())
    with service.database.read() as connection:
        if on_citus(connection):
            pytest.skip("Citus plans each statement afresh")
        connection.exec_driver_sql("ANALYZE")
    fresh_api.record_all([review("b", 1, id="1"), review("a", 1, user="v")])
    fresh_api.record(user="u", item="a", result=1, id="2")
    fresh_api.undo("u", "1")
    fresh_api.read("/v1/queue", user="u")
    checked = 0
    for way_in in (service.database.read, service.database.write):
        with way_in() as connection:
            listed = "SELECT name, cardinality(parameter_types) FROM pg_prepared_statements"
            for name, count in connection.exec_driver_sql(listed).all():
                explain = f"EXPLAIN (FORMAT JSON) EXECUTE {name}({', '.join(['NULL'] * count)})"
                [plan] = connection.exec_driver_sql(explain).scalar()
                assert list(unkeyed_scans(plan["Plan"])) == []
                checked += 1
    assert checked > 8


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
    with open_service(database_url, tmp_path) as other:
        other.configuration()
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
