"""Databases that go away, fill up, or sit behind a pooler."""

import resource
import sqlite3
from contextlib import closing, nullcontext

import psutil
import psycopg
import pytest

from app.service.training.jobs import fit_now
from app.service.training.warming import warm_users
from app.store.engine import sqlite
from tests.conftest import lacking, open_service
from tests.support.events import classroom, review
from tests.support.pooler import pooled
from tests.support.running import ADMIN_KEY, Command, serving, wait_until
from tests.support.traffic import traffic


def test_postgresql_crashes_and_comes_back(cluster, tmp_path):
    recall = Command(cluster.url, tmp_path)
    with recall.serving() as api, traffic(cluster.url, api.port) as flow:
        cluster.crash()
        wait_until(lambda: len(flow.refusals) > 10)
        for response in (api.get("/readyz"), api.get("/v1/recall?user=u&item=a")):
            assert (response.status_code, response.headers["Retry-After"]) == (503, "1")
        assert api.get("/healthz").is_success
        assert "recall_database_up 0.0" in api.get("/metrics").text
        cluster.start()
        flow.wait_for(50)
        assert api.put("/v1/policy", json={"target_recall": 0.8}).is_success
        wait_until(lambda: api.get("/v1/models").json().get("users_waiting") == 0)
    for secret in (cluster.password, ADMIN_KEY):
        assert secret not in recall.log() + "".join(flow.refusals)


@pytest.mark.parametrize("through_pooler", [False, True])
def test_two_replicas_take_the_same_users_while_a_model_is_activated(
    cluster, tmp_path, through_pooler
):
    with pooled(cluster) if through_pooler else nullcontext(cluster.url) as url:
        recall = Command(url, tmp_path)
        with (
            recall.serving("--no-worker") as one,
            recall.serving("--no-worker") as other,
            open_service(url, tmp_path) as service,
        ):
            one.record_all(classroom())
            with traffic(cluster.url, one.port, other.port) as flow:
                fit_now(service, activate=False)
                assert other.post("/v1/models/2/activate").status_code == 202
                flow.wait_for(20)
                warm_users(service)
            assert flow.refusals == []
            assert one.read("/v1/users/user-0")["model_version"] == 2
        with psycopg.connect(url) as neighbour:  # nothing was left on the sessions it shares
            assert neighbour.execute("SHOW enable_seqscan").fetchone() == ("on",)


def test_a_full_disk_under_sqlite(local_recall, tmp_path):
    if not hasattr(psutil.Process, "rlimit"):
        lacking("limiting another process's files needs Linux")
    url = f"sqlite:///{tmp_path}/data/recall.db"
    with local_recall.serving("--no-worker") as api, traffic(url, api.port) as flow:
        server = psutil.Process(api.process.pid)
        server.rlimit(
            resource.RLIMIT_FSIZE, (100_000, resource.RLIM_INFINITY)
        )  # writes past it fail
        wait_until(lambda: len(flow.refusals) > 10)
        assert api.read("/v1/recall", user="user-0", item="item-0")["recall"] > 0
        server.rlimit(resource.RLIMIT_FSIZE, (resource.RLIM_INFINITY,) * 2)


def test_a_locked_sqlite_file(tmp_path, monkeypatch):
    monkeypatch.setattr(sqlite, "LOCKED_FILE_SECONDS", 0.1)
    path = tmp_path / "recall.db"
    with (
        open_service(None, tmp_path) as service,
        serving(service) as api,
        traffic(f"sqlite:///{path}", api.port),
        closing(sqlite3.connect(path, timeout=30)) as intruder,
    ):
        intruder.execute("BEGIN IMMEDIATE")
        response = api.post("/v1/events", json=review())
        assert (response.status_code, response.headers["Retry-After"]) == (503, "1")
        assert api.read("/v1/events", user="u")["events"] == []
        intruder.rollback()
        assert api.post("/v1/events", json=review()).status_code == 201
