"""Recall beside the service that a developer would otherwise write, on the same PostgreSQL.

    python -m benchmarks.service BASELINE/service.py

Needs wrk, and the `fsrs` extra for the baseline. Each side runs alone, in one process.
"""

import argparse
import json
import random
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path
from statistics import median
from typing import NamedTuple

import fsrs
import httpx
import polars as pl
import psycopg

from benchmarks.workload import empty_recall
from tests.support.postgres import free_port
from tests.support.running import Api, Command, wait_until

USERS, ITEMS = 10_000, 100
ROUTES = [("GET", "/v1/recall"), ("GET", "/v1/next-review"), ("POST", "/v1/events")]
ROUNDS = 3


class Load(NamedTuple):
    per_second: float
    p99_ms: float


def load(port: int, route: tuple[str, str], key: str, connections: int, seconds: int) -> Load:
    command = [
        *("wrk", "--threads=1", f"--connections={connections}", f"--duration={seconds}"),
        *(f"--script={Path(__file__).with_name('requests.lua')}", f"http://127.0.0.1:{port}"),
        *("--", *route, key, str(USERS), str(ITEMS)),
    ]
    output = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    rate, p99_ms, failed = map(float, output.partition("RESULT")[2].split())
    if failed:
        sys.exit(f"{failed:.0f} requests to {route} failed")
    return Load(rate, p99_ms)


def fill_recall(recall: Command) -> None:
    number = pl.int_range(USERS * ITEMS)
    pl.select(
        user=pl.format("user-{}", number // ITEMS),
        item=pl.format("item-{}", number % ITEMS),
        timestamp=int(time.time()) - 10 * 86_400 + 60 * (number % ITEMS),
        result=(number.hash() % 7 > 0).cast(pl.Int8),
        tags=pl.format("tag-{}", number % 5),
    ).write_csv(recall.folder / "log.csv")
    recall("import", "log.csv")


@contextmanager
def baseline(source: Path, recall: Command) -> Iterator[int]:
    port, url = free_port(), recall.environment["DATABASE_URL"]
    environment = recall.environment | {"DATABASE_URL": url.replace("://", "+psycopg://")}
    command = [sys.executable, "-m", "uvicorn", f"{source.stem}:app", f"--app-dir={source.parent}"]
    quiet = [f"--port={port}", "--no-access-log", "--log-level=warning"]
    with subprocess.Popen([*command, *quiet], env=environment) as server, Api(port) as api:

        def is_up() -> bool:
            try:
                return api.get("/empty").is_success
            except httpx.TransportError:
                return False

        try:
            wait_until(is_up)
            yield port
        finally:
            server.terminate()


def fill_baseline(recall: Command) -> None:
    card, _ = fsrs.Scheduler().review_card(fsrs.Card(card_id=1), fsrs.Rating.Good)
    keys = f"FROM generate_series(0, {USERS - 1}) u, generate_series(0, {ITEMS - 1}) i"
    names = "'user-' || u, 'item-' || i"
    with psycopg.connect(recall.environment["DATABASE_URL"], autocommit=True) as database:
        as_json = json.dumps(card.to_dict())
        database.execute(f"INSERT INTO memory SELECT {names}, %s::json, now() {keys}", [as_json])
        database.execute(
            f'INSERT INTO review ("user", item, timestamp, result) SELECT {names}, now(), 1 {keys}'
        )
        database.execute("VACUUM ANALYZE")
        database.execute("CHECKPOINT")


def batch_rate(api: Api, path: str, make: Callable[[], dict], size: int, count: int) -> float:
    """Entries a second, from two connections, with the bodies made beforehand."""
    bodies = [json.dumps(make()).encode() for _ in range(count)]

    def send(body: bytes) -> None:
        api.post(
            path, content=body, headers={"Content-Type": "application/json"}
        ).raise_for_status()

    began = time.perf_counter()
    with ThreadPoolExecutor(2) as pool:
        list(pool.map(send, bodies))
    return size * count / (time.perf_counter() - began)


def batch_rates(api: Api) -> dict[str, float]:
    chance = random.Random(0)

    def events() -> dict:
        users = chance.sample(range(USERS), 100)
        return {
            "events": [
                {"user": f"user-{user}", "item": f"item-{chance.randrange(ITEMS)}", "result": 1}
                for user in users
                for _ in range(100)
            ]
        }

    def questions() -> dict:
        times = [f"2099-01-{day:02}T{hour:02}:00:00Z" for day in range(1, 26) for hour in range(4)]
        items = [f"item-{item}" for item in range(ITEMS)]
        return {"user": f"user-{chance.randrange(USERS)}", "items": items, "times": times}

    def many_items() -> dict:
        return {"user": "collector", "items": [f"card-{n}" for n in range(10_000)]}

    path = "/v1/recall/batch"
    api.record_all([{"user": "collector", "item": i, "result": 1} for i in many_items()["items"]])
    return {
        "events in": batch_rate(api, "/v1/events/batch", events, 10_000, 20),
        "predictions out, 100 items at 100 times": batch_rate(api, path, questions, 10_000, 60),
        "predictions out, 10,000 items": batch_rate(api, path, many_items, 10_000, 20),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("baseline", type=Path)
    parser.add_argument("--seconds", type=int, default=3, help=f"for each of {ROUNDS} rounds")
    options = parser.parse_args()
    results: dict[tuple[str, str, int], list[Load]] = {}

    def measure(side: str, port: int, routes: list[tuple[str, str]]) -> None:
        for route in routes:
            load(port, route, key, 16, 1)  # warms the caches
        for connections in (16, 1):
            for route in routes:
                found = load(port, route, key, connections, options.seconds)
                results.setdefault((side, route[1], connections), []).append(found)

    with empty_recall("postgresql") as recall:
        fill_recall(recall)
        key = recall("keys", "create").strip()
        with baseline(options.baseline.resolve(), recall) as port:
            fill_baseline(recall)
            with recall.serving("--no-worker") as api:
                for _ in range(ROUNDS):
                    measure("baseline", port, [*ROUTES, ("GET", "/empty")])
                    measure("recall", api.port, ROUTES)
                batches = batch_rates(api)

    typical = {
        case: Load(*map(median, zip(*loads, strict=True))) for case, loads in results.items()
    }
    for connections in (16, 1):
        empty = typical["baseline", "/empty", connections].per_second
        print(f"\n{connections} connections; an empty FastAPI route: {empty:,.0f} a second")
        for method, path in ROUTES:
            ours, theirs = (typical[side, path, connections] for side in ("recall", "baseline"))
            print(
                f"{method:4} {path:16} {ours.per_second:6,.0f} against {theirs.per_second:5,.0f}"
                f" = {ours.per_second / theirs.per_second:.1f}x, {ours.per_second / empty:.0%} of"
                f" empty; p99 {ours.p99_ms:.1f} against {theirs.p99_ms:.1f} ms"
            )
    for name, rate in batches.items():
        print(f"Batches, {name}: {rate:,.0f} a second")


if __name__ == "__main__":
    main()
