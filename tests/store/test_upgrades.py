"""What an earlier release stored opens whole, and its derived state is made again unasked."""

import re
from contextlib import closing

import pytest
from sqlalchemy import func, inspect, select, update

from app.schedule.intervals.due import REASONS
from app.service.admin.verify import verify
from app.service.ingest.event_ids import id_under
from app.service.training import versions
from app.service.training.jobs import fit_now
from app.service.training.warming import warm_users
from app.store.engine.database import Database
from app.store.tables import items, snapshots
from tests.conftest import open_service
from tests.store.specimen import AFTER_MERGE, BEFORE_MERGE, STORED, answers, load
from tests.support.events import at, review
from tests.support.running import Command, checked, serving

KEPT = sorted(path.name.removesuffix(".json.gz") for path in STORED.glob("*.json.gz"))
RELEASED_REASONS = [
    *("target", "efficient", "out_of_reach", "growth_limit", "spread", "deadline", "retry"),
    *("min_interval", "max_interval", "rescheduled", "suspended", "new"),
]
# What the model and the scheduler work out. Everything else was stored, and must not change.
DERIVED = re.compile(
    r"/(ability|mastery|difficulty|recall|expected_recall|strength_days|half_life_days|reason"
    r"|model_version|users_waiting|memories/\d+/due_at|policy/quiz_type|[34]/quiz_type)\b|tags/topic-0/quiz_type"
)


def opened(database_url, name):
    with closing(Database(database_url)) as database:
        return load(database, STORED / f"{name}.json.gz")


@pytest.mark.parametrize("name", KEPT)
def test_a_kept_database_opens_whole_and_goes_on_working(database_url, tmp_path, name):
    key, expected = opened(database_url, name)
    names = RELEASED_REASONS if "/retry/0/user" in expected else ["user-0", "user-1"]
    with open_service(database_url, tmp_path) as service, serving(service) as api:
        found = answers(api.port, key, names)
        stored = {path: value for path, value in expected.items() if not DERIVED.search(path)}
        for path in [path for path, value in stored.items() if str(value).startswith("2~")]:
            stored[path] = id_under("guest", "2")  # its suffix was random, and is now its sender's
        assert {path: found[path] for path in stored} == stored
        was_served_by = expected[
            f"/{names[0]}/4/model_version"
        ]  # the roll-out had not reached them
        checked(api.post(f"/v1/models/{was_served_by}/activate"))
        found = answers(api.port, key, names)
        recalls = {path: value for path, value in expected.items() if path.endswith("4/recall")}
        assert {path: found[path] for path in recalls} == pytest.approx(recalls, abs=0.2)
        for user in set(names) & set(REASONS) - {"target", "efficient", "spread"}:
            assert api.read("/v1/next-review", user=user, item="item-1")["reason"] == user

        api.record(**review("a new item", 200, 1, "user-0"))
        for version in (1, 2):
            checked(api.post(f"/v1/models/{version}/activate"))
            warm_users(service)
            assert api.read("/v1/recall", user="user-0", item="item-1")["model_version"] == version
        assert fit_now(service, activate=False).version > 2
        assert verify(service).differing_users == []
        with service.database.read() as connection:
            assert connection.scalar(select(func.max(items.c.id))) > 100  # none is used again


def test_versions_that_the_first_release_stored_are_never_pruned(tmp_path, monkeypatch):
    monkeypatch.setattr(versions, "VERSIONS_KEPT", 1)
    opened(url := f"sqlite:///{tmp_path}/kept.db", "0001-due-times-sqlite")
    with open_service(url, tmp_path) as service:
        for _ in range(3):
            versions.activate(service, fit_now(service, activate=False).version)
            warm_users(service)
        fit_now(service, activate=False)
        assert [model.version for model in versions.overview(service).models if model.pruned] == [3]


def test_a_model_with_a_term_fewer_can_be_evaluated(tmp_path):
    url = f"sqlite:///{tmp_path}/kept.db"
    opened(url, "0001-a-term-fewer")
    assert (
        0
        < Command(url, tmp_path).json("evaluate", "--version", 2)["scores"]["all"]["recall"][
            "log_loss"
        ]
        < 1
    )


ASKED = {"user": "u", "item": "a", "at": at(50)}
FIRST_CALLS = {
    "recall": lambda api: api.read("/v1/recall", **ASKED),
    "batch": lambda api: checked(
        api.post("/v1/recall/batch", json={"user": "u", "items": ["a"], "at": at(50)})
    ),
    "next-review": lambda api: api.read("/v1/next-review", user="u", item="a"),
    "preview": lambda api: api.read("/v1/preview", **ASKED),
    "curve": lambda api: api.read("/v1/curve", user="u", item="a", to=at(50)),
    "queue": lambda api: api.read("/v1/queue", user="u", at=at(50)),
    "memories": lambda api: api.read("/v1/memories", user="u", at=at(50)),
    "activity": lambda api: api.read("/v1/activity", user="u", at=at(50)),
    "class": lambda api: api.read("/v1/cohorts/c")["members"][0]["items_seen"],
    "cohort": lambda api: api.read(
        "/v1/readiness", cohort="c", item="a", at="2999-01-01T00:00:00Z"
    ),
    "due": lambda api: api.read("/v1/due", at=at(50)),
    "user": lambda api: api.read("/v1/users/u"),
    "users": lambda api: api.read("/v1/users"),
    "repeat": lambda api: api.record(**review("a", 3)),
}


@pytest.mark.parametrize(
    "damage",
    [{"state_key": 1}, {"state": b""}, {"state": b"\0" * 64}, {"state": b"cut short"}],
    ids=["another release", "empty", "zeros", "cut"],
)
def test_a_snapshot_that_cannot_be_used_is_thrown_away(fresh_api, service, damage):
    api = fresh_api
    api.record_all([review("a", 0), review("b", 1), review("a", 3)])
    api.change("/v1/users/u", cohorts=["c"])
    for name, call in FIRST_CALLS.items():
        expected = call(api)
        warm_users(service)
        with service.database.write() as connection:
            assert connection.execute(update(snapshots).values(damage)).rowcount == 1
        service.learners._copies.clear()
        assert call(api) == expected, name
    assert verify(service)[:3] == (1, 2, [])


@pytest.mark.parametrize("name", [name for name in KEPT if name.startswith("0007")])
def test_ids_that_clashed_in_a_released_merge_still_work(database_url, tmp_path, name):
    def live(api):
        events = api.read("/v1/events", user="user-0")["events"]
        return {(e["item"], e["timestamp"][:10]) for e in events if not e["undone"]}

    opened(database_url, name)
    sent = BEFORE_MERGE + AFTER_MERGE
    with open_service(database_url, tmp_path) as service, serving(service) as api:
        assert api.read("/v1/models")["users_waiting"] == 6
        checked(api.post("/v1/models/2/activate"))
        kept, untouched = (
            api.read("/v1/recall", user="new", item=i) for i in ("item-10", "unknown")
        )
        assert kept["recall"] < untouched["recall"] - 0.05  # by its live effect
        assert api.record_all(sent)["duplicates"] == len(sent)
        for event in (each for each in sent if each.get("id", "both") != "both"):
            before = live(api)
            api.undo(event["user"], event["id"])
            assert before - live(api) == {(event["item"], event["timestamp"][:10])}


def test_an_earlier_release_that_is_left_running_cannot_write(service):
    """Each of its writes to users, items or policies read this table."""
    with service.database.read() as connection:
        assert "editions" not in inspect(connection).get_table_names()


def test_a_process_that_meets_a_newer_schema_is_not_ready(fresh_api, service):
    assert fresh_api.is_ready()
    with service.database.write() as connection:
        connection.exec_driver_sql("UPDATE alembic_version SET version_num = '9999'")
    assert fresh_api.get("/readyz").status_code == 503
