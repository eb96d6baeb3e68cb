import asyncio
import inspect
import json
import os
import socket
import stat
import subprocess
import sys
import threading
from contextlib import nullcontext, suppress
from datetime import UTC, datetime
from pathlib import Path

import httpx
import pytest
from jsonschema_rs import validate

import generate
import recall_client
from recall_client import AsyncRecall, Outbox, Recall
from tests.support.events import classroom, review
from tests.support.postgres import free_port
from tests.support.running import ADMIN_KEY

EXAMPLES = Path(__file__).parents[2] / "examples"
on_sqlite = pytest.mark.parametrize("api", ["sqlite"], indirect=True)


class Awaited:
    """An async client behind the sync one's interface, so that each test runs on both."""

    def __init__(self, client, runner):
        self.client, self.runner = client, runner

    def __getattr__(self, name):
        async def finished(started):
            return (
                [entry async for entry in started] if inspect.isasyncgen(started) else await started
            )

        return lambda *a, **k: self.runner.run(finished(getattr(self.client, name)(*a, **k)))


@pytest.fixture(params=["sync", "async"])
def connect(request, api):
    def opened(key=ADMIN_KEY, **options):
        options = {"url": str(api.base_url), **options, "key": key}
        options |= {"trust_env": False, "verify": False}
        is_sync = request.param == "sync"
        clients.append(Recall(**options) if is_sync else Awaited(AsyncRecall(**options), runner))
        return clients[-1]

    clients = []
    with asyncio.Runner() as runner:
        yield opened
        for client in clients:
            client.close() if request.param == "sync" else client.aclose()


@pytest.fixture
def waits(monkeypatch):
    """The seconds that clients meant to wait, and did not."""
    asked = []

    class Clock:
        sleep = staticmethod(asked.append)

    class AsyncClock:
        @staticmethod
        async def sleep(seconds):
            asked.append(seconds)

    monkeypatch.setattr(recall_client.clients, "time", Clock)
    monkeypatch.setattr(recall_client.clients, "asyncio", AsyncClock)
    return asked


def spoiling(api, *faults):
    """Passes requests on, but gives these in place of the first answers."""
    left = list(faults)

    def handle(request):
        sent = {"content": request.content, "headers": request.headers}
        answer = api.request(request.method, request.url, **sent)
        fault = left.pop(0) if left else None
        if isinstance(fault, Exception):
            raise fault
        return fault or httpx.Response(
            answer.status_code, headers=answer.headers, content=answer.content
        )

    return httpx.MockTransport(handle)


@on_sqlite
def test_the_client_has_every_route_and_field_of_the_openapi_document(api):
    for name, source in generate.sources(api.read("/openapi.json")).items():
        assert (generate.PACKAGE / name).read_text() == source, "run: make client"


@pytest.mark.parametrize("database_url", ["sqlite"], indirect=True)
def test_every_method_reaches_its_route(fresh_api):
    document = fresh_api.read("/openapi.json")
    operations = [
        (method, operation)
        for each in document["paths"].values()
        for method, operation in each.items()
    ]
    order = ["put", "post", "get", "delete"]
    with Recall(str(fresh_api.base_url), ADMIN_KEY, trust_env=False) as client:
        client.put_user("learner-1", cohorts=["7b", "pilot"])
        for _, operation in sorted(operations, key=lambda pair: order.index(pair[0])):
            name = operation["operationId"]
            given = {
                p["name"]: p["example"] for p in operation.get("parameters", ()) if "example" in p
            }
            if "requestBody" in operation:
                example = operation["requestBody"]["content"]["application/json"]["example"]
                given |= {name.partition("_")[2]: example} if "statement" in name else example
            if name == "get_readiness":
                given = {"user": "learner-1", "tag": {"french"}}
            answer = getattr(client, name)(**given)
            content = next(iter(operation["responses"].values())).get("content", {})
            if "application/json" in content:
                schema = content["application/json"]["schema"]
                validate(schema | {"components": document["components"]}, answer)
            else:
                assert isinstance(answer, str if content else type(None))


@on_sqlite
def test_names_times_and_nulls_arrive_as_given(connect, user):
    client = connect()
    for name in (f"{user}/a?b#c%20 é", ".."):
        assert client.put_user(name, timezone="Asia/Tokyo", rollover_hour=2)["user"] == name
    changed = client.put_user(name, timezone=None)
    assert (changed["timezone"], changed["rollover_hour"]) == ("UTC", 2)
    when = datetime.fromisoformat("2025-03-01T10:00:00+01:00")
    for _ in range(2):
        client.record_event(user, "a", result=True, timestamp=when)
    [event] = client.iter_events(user)
    assert (datetime.fromisoformat(event["timestamp"]), event["result"]) == (when, 1)
    assert (
        datetime.fromisoformat(client.get_curve(user, "a", from_=when)["points"][0]["at"]) == when
    )


@on_sqlite
def test_cursors_are_followed(connect, user):
    client = connect()
    client.record_batch([event | {"user": user} for event in classroom(users=1, events=25)])
    assert list(client.iter_events(user, limit=5)) == client.list_events(user)["events"]
    assert len(list(client.iter_events(user, limit=7))) == 25


@on_sqlite
def test_errors_name_the_field(connect, user):
    client = connect()
    with pytest.raises(recall_client.InvalidError, match=r"events\[1\].result: must be") as raised:
        client.record_batch([review(user=user), review(user=user, result=2)])
    assert (raised.value.status, raised.value.field) == (422, "events[1].result")
    with pytest.raises(recall_client.InvalidError, match="timestamp"):
        client.record_event(user, "a", result=1, timestamp=datetime.now(UTC).replace(tzinfo=None))
    with pytest.raises(recall_client.NotFoundError):
        client.get_user(user)
    client.record_event(user, "a", id="1", result=1)
    with pytest.raises(recall_client.ConflictError, match="id: already"):
        client.record_event(user, "a", id="1", result=0)
    with pytest.raises(recall_client.AccessError):
        connect(key="").get_user(user)
    with pytest.raises(TypeError, match="reslt"):
        client.record_event(user, "a", reslt=1)


@on_sqlite
def test_a_retry_stores_nothing_twice(connect, api, user, waits):
    busy = [httpx.Response(status, headers={"Retry-After": "3"}) for status in (429, 503)]
    faults = [*busy, httpx.ReadTimeout("lost")]
    connect(transport=spoiling(api, *faults)).record_event(user, "a", result=1)
    assert [round(seconds // 1.01) for seconds in waits] == [3, 3, 0]
    connect(transport=spoiling(api, *faults)).record_batch(
        [{"user": user, "item": "a", "grade": 3}] * 2
    )
    assert len(api.read("/v1/events", user=user)["events"]) == 3


@on_sqlite
def test_retries_end_and_leave_out_what_could_happen_twice(connect, waits):
    def attempts(answer, call):
        sent = []
        client = connect(transport=httpx.MockTransport(lambda r: sent.append(r) or answer))
        with pytest.raises(recall_client.RecallError):
            getattr(client, call)()
        return len(sent)

    assert attempts(httpx.Response(503), "get_policy") == 5
    assert attempts(httpx.Response(429), "start_fit") == 5
    assert attempts(httpx.Response(503), "start_fit") == 1
    assert attempts(httpx.Response(500), "get_policy") == 1
    assert attempts(httpx.Response(503, headers={"Retry-After": "3600"}), "get_policy") == 1
    assert attempts(httpx.Response(200, html="<p>Sign in to this network</p>"), "get_policy") == 1


@on_sqlite
@pytest.mark.parametrize("at_once", [0, 70], ids=["head", "body"])
def test_the_timeout_is_for_a_whole_attempt(connect, at_once):
    answer = b"HTTP/1.1 200 OK\r\nContent-Type: application/json\r\nContent-Length: 102\r\n\r\n{}"
    answer, given_up = answer + b" " * 100, threading.Event()

    def trickle():
        with server.accept()[0] as connection, suppress(OSError):
            connection.sendall(answer[:at_once])
            for byte in answer[at_once:]:
                connection.sendall(bytes([byte]))
                given_up.wait(0.05)

    with socket.create_server(("127.0.0.1", 0)) as server:
        (serving := threading.Thread(target=trickle)).start()
        client = connect(url=f"http://127.0.0.1:{server.getsockname()[1]}", timeout=0.3, retries=0)
        with pytest.raises(recall_client.UnavailableError, match="Timeout"):
            client.get_policy()
        given_up.set()
        serving.join()


@on_sqlite
def test_a_date_in_retry_after_is_by_the_servers_clock(connect, api, waits):
    day = "Sat, 01 Mar 2025 09:00:0{} GMT".format
    asked = [{"Retry-After": day(7), "Date": day(2)}, {"Retry-After": day(7)}, {"Retry-After": "?"}]
    connect(transport=spoiling(api, *(httpx.Response(503, headers=h) for h in asked))).get_policy()
    assert [round(seconds // 1.01) for seconds in waits] == [5, 0, 0]


@on_sqlite
def test_a_removal_whose_answer_was_lost_has_succeeded(connect, api, user, waits):
    arms = {"a": {"policy": {}}, "b": {"policy": {"target_recall": 0.8}}}
    connect().put_experiment(user, arms=arms, cohort=user)
    connect().put_user(user)
    for remove in ("delete_experiment", "erase_user"):
        getattr(connect(transport=spoiling(api, httpx.ReadError("cut"))), remove)(user)
    with pytest.raises(recall_client.NotFoundError):
        connect(transport=spoiling(api, httpx.ConnectError("down"))).delete_experiment(user)


@on_sqlite
def test_a_list_too_long_for_a_url_is_named(connect, user):
    with pytest.raises(recall_client.InvalidError, match="tag: is too long for a URL"):
        connect().get_queue(user, tag=["x" * 200] * 400)


@on_sqlite
def test_no_event_holds_up_an_outbox(connect, api, user, tmp_path):
    outbox, token = Outbox(tmp_path / "outbox.db"), connect().issue_token(user)["token"]
    odd = [{"item": "x" * 9_000_000}, {"tags": ["t"]}, {"result": float("nan")}]
    for changed in [*odd, {"user": f"{user}-other"}]:
        outbox.add(**{"user": user, "item": "odd", "result": 1} | changed)
        outbox.add(user=user, item="a", result=1)
    with pytest.raises(recall_client.AccessError, match="another user"):
        connect(token).flush(outbox)
    assert [event["item"] for event in api.read("/v1/events", user=user)["events"]] == ["a"] * 4
    assert [each.errors[0]["field"] for each in outbox.refused()] == ["body", "tags", "result"]
    assert [event["user"] for event in outbox.waiting()] == [f"{user}-other"]
    outbox.retry_refused()
    sent, refused = connect().flush(outbox)
    assert (sent, len(refused), outbox.waiting()) == (2, 2, [])


@on_sqlite
@pytest.mark.parametrize(("status", "set_aside"), [(413, 1), (400, 0), (403, 0), (500, 0)])
def test_an_event_that_fails_on_the_way_is_kept(connect, api, user, tmp_path, status, set_aside):
    def proxy(request):
        is_passed = b"awkward" not in request.content
        return spoiling(api).handler(request) if is_passed else httpx.Response(status)

    outbox = Outbox(tmp_path / "outbox.db")
    for item in ("a", "awkward", "b"):
        outbox.add(user=user, item=item, result=1)
    with nullcontext() if set_aside else pytest.raises(recall_client.RecallError):
        connect(transport=httpx.MockTransport(proxy)).flush(outbox)
    assert [event["item"] for event in api.read("/v1/events", user=user)["events"]] == ["a", "b"]
    assert (len(outbox.refused()), len(outbox.waiting())) == (set_aside, 1 - set_aside)


@on_sqlite
def test_an_outbox_loses_nothing_and_sets_aside_what_is_refused(connect, api, user, tmp_path):
    outbox = Outbox(tmp_path / "outbox.db")
    ids = [outbox.add(user=user, item="a", result=result) for result in (1, 7, False)]
    outbox.add(user=f"{user}-other", item="a", result=1)
    assert stat.S_IMODE(outbox.path.stat().st_mode) == 0o600
    with pytest.raises(recall_client.UnavailableError):
        connect(transport=spoiling(api, httpx.ReadError("cut")), retries=0).flush(outbox, user)

    outbox = Outbox(outbox.path)
    stamps = [event["timestamp"] for event in outbox.waiting(user)]
    sent, [refused] = connect(connect().issue_token(user)["token"]).flush(outbox, user)
    assert (sent, refused.event["id"], refused.errors[0]["field"]) == (2, ids[1], "result")
    stored = api.read("/v1/events", user=user)["events"]
    assert [event["id"] for event in stored] == ids[::2]
    assert datetime.fromisoformat(stored[0]["timestamp"]) == datetime.fromisoformat(stamps[0])
    assert (connect().flush(outbox), outbox.refused()) == ((1, []), [refused])
    outbox.clear_refused()
    assert outbox.refused() == outbox.waiting() == []


@on_sqlite
def test_the_flashcard_app_works_offline_and_syncs_later(api, user, tmp_path):
    def sitting(url, typed):
        command = [sys.executable, EXAMPLES / "flashcards.py", EXAMPLES / "french.csv"]
        return subprocess.run(
            [*command, "--user", user, "--url", str(url), "--new", "2"],
            input=typed,
            cwd=tmp_path,
            env=os.environ | {"RECALL_KEY": ADMIN_KEY, "PYTHONPATH": str(generate.PACKAGE.parent)},
            stdout=subprocess.PIPE,
            text=True,
            check=True,
        ).stdout

    assert "Offline" in sitting(f"http://127.0.0.1:{free_port()}", "sea\nmoon\n")
    assert "Synced 2 answers" in sitting(api.base_url, "bread\n")
    events = api.read("/v1/events", user=user)["events"]
    answers = [(event["item"], event["result"]) for event in events]
    assert answers == [("la mer", 1), ("le ciel", 0), ("le pain", 1)]

    api.change(f"/v1/users/{user}", policy={"target_recall": 0.6})  # moves due times with no event
    sitting(api.base_url, "")
    due = {m["item"]: m["due_at"] for m in api.read("/v1/memories", user=user)["memories"]}
    assert json.loads((tmp_path / "flashcards" / f"{user}.json").read_text()) == due


@on_sqlite
def test_the_times_tables_app_places_a_learner_and_teaches_what_comes_next(api, user):
    def sitting(known):
        """Types the right answer to the tables that are known, and gives all that was printed."""
        command = [sys.executable, EXAMPLES / "times_tables.py", "--user", user]
        with subprocess.Popen(
            [*command, "--url", str(api.base_url)],
            env=os.environ | {"RECALL_KEY": ADMIN_KEY, "PYTHONPATH": str(generate.PACKAGE.parent)},
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
        ) as process:
            printed = ""
            while letter := process.stdout.read(1):
                printed += letter
                if letter == "=":
                    n, _, table, _ = printed.split()[-4:]
                    typed = int(n) * int(table) * (int(table) in known)
                    print(typed, file=process.stdin, flush=True)
        assert process.returncode == 0
        return printed

    printed = sitting({2, 5, 3, 4})
    statuses = [line.split()[-1] for line in printed.splitlines()[-10:]]
    assert statuses == ["skipped"] * 3 + ["learnt", "learning"] + ["locked"] * 5
    events = api.read("/v1/events", user=user)["events"]
    assert {event["item"].split()[-1] for event in events if not event["placement"]} == {*"64"}
    assert "a short test" in printed
    assert "a short test" not in sitting(())
