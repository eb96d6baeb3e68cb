"""Every request gets an answer, whatever has stopped. benchmarks/soak.py does this for longer."""

from contextlib import contextmanager

import psutil
import pytest

from app.api.routes import health
from app.errors import UnavailableError
from app.store.engine.database import Waits, driver
from app.store.users.accounts import lock_users
from tests.conftest import open_service
from tests.support.events import at, review
from tests.support.pooler import pooled
from tests.support.running import Command, serving, wait_until
from tests.support.soak import soak


@contextmanager
def frozen(processes):
    for process in processes:
        process.suspend()
    try:
        yield
    finally:
        for process in processes:
            process.resume()


def test_many_clients_and_a_frozen_replica_behind_a_small_pool(cluster, tmp_path):
    with pooled(cluster, sessions=5) as url:
        found = soak(Command(url, tmp_path), cluster.url, clients=12, freezes=1, frozen_seconds=2)
    assert (found.unanswered, found.lost, found.differing) == (0, 0, [])
    assert found.statuses.keys() <= {200, 201, 503}


def test_a_write_that_stalls_holds_up_only_its_user_and_only_for_a_while(cluster, tmp_path):
    with open_service(cluster.url, tmp_path) as service, serving(service) as api:
        api.record_all([review(item, user=user) for user in ("held", "other") for item in "ab"])
        service.database.waits = service.database.waits._replace(lock=0.2)
        stalled = service.database.write(waits=Waits(1, None, idle=4))
        lock_users(stalled.__enter__(), ["held"])
        refused = api.post("/v1/events", json=review("a", 1, user="held"))
        assert (refused.status_code, refused.headers["Retry-After"]) == (503, "1")
        assert api.post("/v1/merges", json={"item": "a", "into": "b"}).is_success
        assert api.post("/v1/merges", json={"item": "b", "into": "c"}).is_success
        arms = {"one": {"external": True}, "other": {"policy": {}}}
        assert api.put("/v1/experiments/e", json={"arms": arms, "cohort": "none"}).is_success
        api.record_all([review("new", 1, user=user) for user in ("other", "newcomer")])
        assert api.read("/v1/recall", user="held", item="c")["seen"]
        wait_until(lambda: api.post("/v1/events", json=review("a", 1, user="held")).is_success)
        with pytest.raises(UnavailableError):  # the server has ended it
            stalled.__exit__(None, None, None)


def test_a_write_that_stalls_within_a_copy_is_ended_by_those_it_holds_up(cluster, tmp_path):
    with open_service(cluster.url, tmp_path) as service, serving(service) as api:
        api.record(**review(user="held"))
        service.database.waits = service.database.waits._replace(lock=0.2, idle=2)
        stalled = service.database.write()
        lock_users(connection := stalled.__enter__(), ["held"])
        driver(connection).pgconn.exec_(b"COPY events FROM STDIN")
        assert api.post("/v1/events", json=review("a", 1, user="held")).status_code == 503
        wait_until(lambda: api.post("/v1/events", json=review("a", 1, user="held")).is_success)
        with pytest.raises(UnavailableError):
            stalled.__exit__(None, None, None)


def test_a_database_that_stops_answering(cluster, tmp_path, monkeypatch):
    monkeypatch.setattr(health, "_ANSWER_SECONDS", 0.2)
    with (
        open_service(f"{cluster.url}?connect_timeout=2", tmp_path) as service,
        serving(service) as api,
    ):
        api.record(**review())
        service.database.waits = service.database.waits._replace(answer=0.3)
        server = psutil.Process(
            int((cluster.folder / "data/postmaster.pid").read_text().split()[0])
        )
        with frozen([server, *server.children()]):
            assert api.get("/readyz").status_code == 503
            assert api.get("/v1/queue?user=u").status_code == 503
            assert api.post("/v1/events/batch", json={"events": [review("b")]}).status_code == 503
        wait_until(api.is_ready)
        assert api.read("/v1/recall", user="u", item="a")["seen"]


def test_a_queue_weighs_only_a_users_latest_quiz_types(api, user):
    api.record_all([review(f"{n}", n / 1e4, 0, user, quiz_type=f"type-{n}") for n in range(100)])
    assert len(api.service.learners.one(user).pace.quiz_types) == 20
    assert api.read("/v1/queue", user=user, at=at(2), limit=5000)["items"]
