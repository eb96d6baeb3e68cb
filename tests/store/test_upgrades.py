"""What an earlier release stored opens whole, and its derived state is made again unasked."""

import re
from contextlib import closing
from zlib import crc32

import pytest
from sqlalchemy import func, select, update

from app.schedule.intervals.due import REASONS
from app.service.admin.verify import verify
from app.service.training import versions
from app.service.training.jobs import fit_now
from app.service.training.rollout import roll_out
from app.store.database import Database
from app.store.tables import items, memories, users
from tests.conftest import open_service
from tests.store.specimen import STORED, answers, load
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
        assert {path: found[path] for path in stored} == stored
        recalls = {path: value for path, value in expected.items() if path.endswith("4/recall")}
        assert {path: found[path] for path in recalls} == pytest.approx(recalls, abs=0.2)
        for user in set(names) & set(REASONS) - {"target", "efficient"}:
            assert api.read("/v1/next-review", user=user, item="item-1")["reason"] == user

        api.record(**review("a new item", 200, 1, "user-0"))
        for version in (1, 2):
            checked(api.post(f"/v1/models/{version}/activate"))
            roll_out(service)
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
            roll_out(service)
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


def as_another_release_left_it(service):
    with service.database.write() as connection:
        other = {"state_format": crc32(b"other code"), "generation": users.c.generation + 1}
        connection.execute(update(users).values(learner=b"other", **other))
        connection.execute(update(memories).values(state=b"other", standing=b"other", due_us=None))


def test_every_route_answers_rightly_before_the_worker_has_come(fresh_api, service):
    api = fresh_api
    api.record_all([review("a", 0), review("b", 1), review("a", 3)])
    api.change("/v1/users/u", cohorts=["c"])
    for name, call in FIRST_CALLS.items():
        expected = call(api)
        as_another_release_left_it(service)
        assert api.read("/v1/models")["users_waiting"] == 1
        assert call(api) == expected, name
        assert api.read("/v1/models")["users_waiting"] == 0

    as_another_release_left_it(service)
    assert (roll_out(service), roll_out(service)) == (1, 0)
    as_another_release_left_it(service)
    assert verify(service) == (1, 2, [], 0)
