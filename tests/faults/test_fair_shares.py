"""One user's costly requests leave room for everyone else. benchmarks/flood.py has the timings."""

import socket
import time
from contextlib import ExitStack
from datetime import UTC, datetime, timedelta
from threading import Event
from urllib.parse import urlencode

import pytest

from app.api import threads
from app.api.routes import planning, recall
from app.errors import NotFoundError
from app.pacing import may_pause
from tests.api.test_tokens import token_client
from tests.conftest import open_service
from tests.faults.test_overload import unfinished_request
from tests.support.events import review
from tests.support.running import ADMIN_KEY, serving, wait_until


class EndlessCurves:
    """In place of `chart`: waits until told to stop, and notes whose it is working on."""

    def __init__(self):
        self.running, self.begun, self.stopping = [], 0, Event()

    def __call__(self, _service, query):
        self.begun += 1
        self.running.append(query.user)
        try:
            while not self.stopping.wait(0.01):
                may_pause()
            raise NotFoundError("stopped")
        finally:
            self.running.remove(query.user)


@pytest.fixture
def small_api(tmp_path):
    with open_service(None, tmp_path, RECALL_MAX_REQUESTS=80) as service, serving(service) as api:
        yield api


@pytest.fixture
def curves(small_api, monkeypatch):
    monkeypatch.setattr(recall, "chart", endless := EndlessCurves())
    yield endless
    endless.stopping.set()


def ask_for_curve(api, user):
    connection = socket.create_connection(("127.0.0.1", api.port))
    head = f"GET /v1/curve?{urlencode({'user': user, 'item': 'a'})} HTTP/1.1\r\nHost: x\r\n"
    connection.sendall(f"{head}Authorization: Bearer {ADMIN_KEY}\r\n\r\n".encode())
    return connection


def assert_others_are_served(api):
    assert api.is_ready()
    assert api.record_all([{"user": "other", "item": "a", "result": 1}])["created"]
    assert api.read("/v1/events", user="other")["events"]
    assert api.read("/v1/forecast", user="other", plan=True, days=2)["days"]


def test_one_user_gets_one_thread_and_no_work_is_begun_for_a_caller_who_has_gone(small_api, curves):
    assert_others_are_served(small_api)
    with ExitStack() as flood:
        for _ in range(20):
            flood.enter_context(ask_for_curve(small_api, "greedy"))
        wait_until(lambda: curves.running)
        assert_others_are_served(small_api)
        assert small_api.get("/v1/curve?user=greedy&item=a").status_code == 429
        assert (curves.running, curves.begun) == (["greedy"], 1)
        assert small_api.delete("/v1/users/greedy").status_code == 204
    time.sleep(0.2)  # for the server to see that they have gone
    curves.stopping.set()
    wait_until(lambda: small_api.get("/v1/events?user=greedy").is_success)
    assert (curves.running, curves.begun) == ([], 1)


def test_long_reads_of_many_users_hold_up_no_sitting(small_api, curves):
    assert_others_are_served(small_api)
    with ExitStack() as flood:
        asked = [flood.enter_context(ask_for_curve(small_api, f"user-{n}")) for n in range(12)]
        wait_until(lambda: len(curves.running) == 4)
        assert small_api.is_ready()
        assert small_api.record_all([review(user="a newcomer")])["created"]
        assert small_api.read("/v1/queue", user="a newcomer")["items"]
        curves.stopping.set()
        assert {each.recv(12) for each in asked} == {b"HTTP/1.1 404"}


def test_a_token_cannot_fill_the_process_with_unfinished_requests(small_api):
    with token_client(small_api, "u") as phone, ExitStack() as held:
        token = phone.headers["Authorization"].removeprefix("Bearer ")
        for _ in range(60):
            held.enter_context(unfinished_request(small_api, 10, token))
        wait_until(lambda: phone.get("/v1/events?user=u").status_code == 429)
        assert_others_are_served(small_api)


def test_a_large_question_leaves_the_shared_lane(small_api, monkeypatch):
    def noting(context, query):
        answer = queue(context, query)
        shared[query.limit] = context.quick
        return answer

    queue, shared = planning.queue, {}
    monkeypatch.setattr(planning, "queue", noting)
    for limit in (20, 5000):
        small_api.read("/v1/queue", user="u", limit=limit)
    assert shared == {20: True, 5000: False}


def test_many_users_long_reads_leave_room_for_short_ones(small_api, curves, monkeypatch):
    monkeypatch.setattr(threads, "LONG_SECONDS", 0)
    with ExitStack() as flood:
        for n in range(8):
            flood.enter_context(ask_for_curve(small_api, f"greedy {n}"))
        wait_until(lambda: len(curves.running) == 8)
        assert small_api.read("/v1/events", user="a newcomer")["events"] == []


def test_a_plan_that_takes_too_long_is_stopped(small_api, monkeypatch):
    small_api.change("/v1/users/u", policy={"max_interval_days": 1})
    small_api.record(**review())
    monkeypatch.setattr(threads, "MOST_READ_SECONDS", 0.05)
    far = (datetime.now(UTC) + timedelta(days=4900)).isoformat()
    response = small_api.get("/v1/readiness", params={"user": "u", "item": "a", "at": far})
    assert (response.status_code, "too long" in response.text) == (422, True)
