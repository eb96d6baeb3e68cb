"""The time of each route for users of three sizes. `benchmarks.scale` runs it."""

import itertools
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime
from statistics import median

import httpx
import polars as pl
import psutil

from benchmarks.workload import write_log
from tests.support.running import Api, Command

SIZES = (100, 10_000, 500_000)
MOST_MEMORIES = 20_000
MID_HISTORY, FIRST_DAY = "2021-03-01T00:00:00Z", "2020-09-13T00:00:00Z"

Call = Callable[[], httpx.Response]


def add_users(recall: Command) -> None:
    for size in SIZES:
        log = write_log(recall.folder / "log.csv", size, size, max(5, size // MOST_MEMORIES))
        pl.read_csv(log).drop("user").write_csv(log)
        recall("import", log, "--user", size)


def calls_about(api: Api, user: str) -> dict[str, Call]:
    about, ids, undone = {"user": user, "item": "item-1"}, itertools.count(), itertools.count()
    items = [f"item-{n}" for n in range(10_000)]

    def get(path: str, **query: object) -> Call:
        return lambda: api.get(f"/v1/{path}", params=query)

    def late(timestamp: str) -> Call:
        event = {**about, "result": 0, "timestamp": timestamp}
        return lambda: api.post("/v1/events", json=event | {"id": f"late-{next(ids)}"})

    def undo() -> httpx.Response:
        return api.delete("/v1/events", params={"user": user, "id": f"late-{next(undone)}"})

    lately = datetime.now(UTC).isoformat()  # just before the events that are posted first
    return {
        "POST events": lambda: api.post("/v1/events", json={**about, "result": 1}),
        "POST events, seconds late": late(lately),
        "DELETE events, a recent one": undo,
        "POST events, before all others": late(FIRST_DAY),
        "DELETE events, that one": undo,
        "GET recall": get("recall", **about),
        "GET recall, seconds ago": get("recall", **about, at=lately),
        "GET recall, years ago": get("recall", **about, at=MID_HISTORY),
        "POST recall/batch, 10,000 items": lambda: api.post(
            "/v1/recall/batch", json={"user": user, "items": items}
        ),
        "GET next-review": get("next-review", **about),
        "GET preview": get("preview", **about),
        "GET curve, from seconds ago": get("curve", **about, **{"from": lately}),
        "GET curve, from the start": get("curve", **about),
        "GET events, 1,000": get("events", user=user),
        "GET memories, 1,000": get("memories", user=user),
        "GET users/{user}": get(f"users/{user}"),
        "PUT users/{user}, a policy": lambda: api.put(
            f"/v1/users/{user}", json={"policy": {"target_recall": 0.8 + next(ids) / 1000}}
        ),
    }


def shared_calls(api: Api) -> dict[str, Call]:
    entries = [{"item": f"item-{n}", "group": f"group-{n // 2}"} for n in range(10_000)]
    paths = ["/readyz", "/metrics", "/v1/models", "/v1/policy", "/v1/items/item-1"]
    paths += ["/v1/items", "/v1/users", "/v1/overview", "/v1/due"]
    return {f"GET {path}": lambda path=path: api.get(path) for path in paths} | {
        "POST /v1/tokens": lambda: api.post("/v1/tokens", json={"user": "100"}),
        "PUT /v1/items, 10,000": lambda: api.put("/v1/items", json={"items": entries}),
    }


def milliseconds(call: Call, repeats: int) -> float:
    taken = []
    for _ in range(repeats):
        began = time.perf_counter()
        call().raise_for_status()
        taken.append(1000 * (time.perf_counter() - began))
    return median(taken)


def slowest_beside(slow: Call, call: Call) -> float:
    with ThreadPoolExecutor(1) as pool:
        running, worst = pool.submit(slow), 0.0
        while not running.done():
            worst = max(worst, milliseconds(call, 1))
    return worst


def time_routes(recall: Command) -> None:
    add_users(recall)
    began = time.perf_counter()
    with recall.serving("--no-worker") as api:
        megabytes = psutil.Process(api.process.pid).memory_info().rss / 1e6
        print(f"Ready in {time.perf_counter() - began:.1f} s, {megabytes:.0f} MB")
        print(f"{'Median ms for a user with events:':36}", *(f"{size:>8,}" for size in SIZES))
        small, _, large = users = [calls_about(api, str(size)) for size in SIZES]
        for name in small:
            repeats = 21 if name in ("POST events", "GET recall", "GET next-review") else 3
            print(f"{name:36}", *(f"{milliseconds(calls[name], repeats):8.1f}" for calls in users))
        first = milliseconds(lambda: api.get("/v1/overview"), 1)
        print(f"{'GET /v1/overview, the first':36} {first:8.1f}")
        for name, call in shared_calls(api).items():
            print(f"{name:36} {milliseconds(call, 3):8.1f}")
        for name in ("GET recall", "POST events"):
            worst = slowest_beside(large["POST events, before all others"], small[name])
            print(f"{'Slowest ' + name + ' beside a replay':36} {worst:8.1f}")
        erasures = (milliseconds(lambda n=size: api.delete(f"/v1/users/{n}"), 1) for size in SIZES)
        print(f"{'DELETE users/{user}':36}", *(f"{ms:8.1f}" for ms in erasures))
