"""kill -9 at the worst moments."""

import psutil
from sqlalchemy import func, select

from app.service.admin.verify import verify
from app.service.training.versions import overview
from app.service.training.warming import warm_users
from app.store.tables import events
from tests.support.events import classroom, write_events
from tests.support.running import wait_until
from tests.support.traffic import traffic


def test_the_api_under_load(recall, database_url):
    with recall.serving("--no-worker") as first, traffic(database_url, first.port) as flow:
        first.process.kill()
        first.process.wait()
        with recall.serving("--no-worker", port=first.port):
            flow.wait_for(50)
            flow.stopping.set()


def test_the_worker_during_a_fit_and_during_an_activation(recall, fresh_api, service, database_url):
    fresh_api.record_all(classroom(users=2500, events=4))
    warm_users(service)
    recall.environment["RECALL_AUTO_FIT"] = "false"
    fresh_api.post("/v1/models")
    with traffic(database_url, fresh_api.port, users=["user-0", "user-998", "user-999"]):
        with recall.running("worker") as worker:
            wait_until(lambda: overview(service).fits[0].state == "running")
            worker.kill()
        with service.database.write() as connection:  # rather than wait for the lease to lapse
            connection.exec_driver_sql("UPDATE fits SET lease_until_us = 1")
        with recall.running("worker") as worker:
            wait_until(lambda: 0 < overview(service).users_waiting < 2400, pause=0)
            worker.kill()
        assert overview(service).users_waiting > 0
        assert verify(service).differing_users == []
        with recall.running("worker"):
            wait_until(lambda: overview(service).users_waiting == 0)
    listing = overview(service)
    assert (len(listing.fits), len(listing.models), listing.active_version) == (1, 2, 2)


def test_an_import(recall, service, tmp_path):
    def stored():
        with service.database.read() as connection:
            return connection.scalar(select(func.count()).select_from(events))

    log = write_events(tmp_path / "log.csv", classroom(users=600, events=100))
    with recall.running("import", log) as importer:
        wait_until(stored, pause=0.005)
        importer.kill()
    assert verify(service).differing_users == []
    summary = recall.json("import", log)
    assert summary["imported"] > 0 < summary["duplicates"]
    assert summary["imported"] + summary["duplicates"] == stored() == 60_000
    assert verify(service).differing_users == []


def test_a_clean_shutdown_finishes_what_it_acknowledged(local_recall, tmp_path):
    url = f"sqlite:///{tmp_path}/data/recall.db"
    with local_recall.serving("--workers", 2) as api, traffic(url, api.port) as flow:
        assert 'route="/v1/events"' in api.get("/metrics").text
        children = psutil.Process(api.process.pid).children()
        api.process.terminate()
        assert api.process.wait() == 0
        flow.stopping.set()
    wait_until(lambda: all(not c.is_running() or c.status() == "zombie" for c in children))
    assert "Traceback" not in local_recall.log()
