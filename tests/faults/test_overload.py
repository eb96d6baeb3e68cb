import socket
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import pytest

from app.api.middleware import auth
from app.api.problems import MAX_BODY_BYTES
from app.store.catalog.items import create_items
from app.store.users.accounts import lock_users
from tests.conftest import open_service
from tests.support.events import at, classroom, review
from tests.support.running import ADMIN_KEY, Api, serving, wait_until
from tests.support.traffic import traffic


def unfinished_request(api, size, key=ADMIN_KEY):
    """Its body never comes, so it stays in progress."""
    connection = socket.create_connection(("127.0.0.1", api.port))
    head = f"POST /v1/events HTTP/1.1\r\nHost: x\r\nAuthorization: Bearer {key}\r\n"
    connection.sendall(f"{head}Content-Length: {size}\r\n\r\n".encode())
    return connection


def test_too_many_requests_get_a_503_and_nothing_is_lost(tmp_path):
    with (
        open_service(None, tmp_path, RECALL_MAX_REQUESTS=6) as service,
        serving(service) as api,
        traffic(service.settings.resolved_database_url(), api.port) as flow,
        ExitStack() as held,
    ):
        while not flow.refusals:
            held.enter_context(unfinished_request(api, 10))
            api.get("/healthz").raise_for_status()
        assert "overloaded" in flow.refusals[0]


def test_large_bodies_share_a_budget_that_leaves_room_for_small_ones(tmp_path):
    with open_service(None, tmp_path) as service, serving(service) as api, ExitStack() as held:
        for _ in range(8):
            held.enter_context(unfinished_request(api, MAX_BODY_BYTES))
        wait_until(lambda: api.post("/v1/events/batch", content=b" " * 100_000).status_code == 503)
        assert api.post("/v1/events", json=review()).status_code == 201


def test_a_body_that_does_not_come_loses_its_place(api, monkeypatch):
    monkeypatch.setattr(auth, "_BODY_SECONDS", 0.05)
    with unfinished_request(api, 10) as connection:
        assert connection.recv(12) == b"HTTP/1.1 408"


def test_each_user_has_a_rate_of_their_own(tmp_path):
    with open_service(None, tmp_path, RECALL_TOKEN_RATE=1) as service, serving(service) as api:
        statuses = {}
        for user in "uv":
            with Api(
                api.port, api.post("/v1/tokens", json={"user": user}).json()["token"]
            ) as phone:
                answers = [phone.get("/v1/events", params={"user": user}) for _ in range(20)]
            statuses[user] = [answer.status_code for answer in answers]
    assert all(each[0] == 200 and 429 in each for each in statuses.values())


@pytest.mark.parametrize("database_url", ["postgresql"], indirect=True)
def test_one_busy_user_holds_up_nobody_else(fresh_api, service):
    fresh_api.record_all(classroom(users=1, events=600))
    fresh_api.change("/v1/items/a")  # only those who make items wait for one that is half made
    with ThreadPoolExecutor(21) as pool, service.database.write() as connection:
        create_items(connection, {"half-made": {}})
        lock_users(connection, ["user-0"])
        stuck = pool.submit(fresh_api.record, **review("half-made", user="a third"))
        waiting = [pool.submit(fresh_api.record, **review("a", n, 1, "user-0")) for n in range(20)]
        for n in range(20):
            fresh_api.record(**review("a", n, 1, "another"))
        assert not fresh_api.read("/v1/recall", user="user-0", item="a", at=at(30))["seen"]
        assert not any(request.done() for request in (*waiting, stuck))
    assert len({request.result()["id"] for request in waiting}) == 20
