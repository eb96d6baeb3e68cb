"""Recall beside the service that a developer would otherwise write, on the same PostgreSQL.

    python -m benchmarks.service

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
from itertools import product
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

ROUNDS = 3


class Population(NamedTuple):
    prefix: str
    users: int
    items: int  # that each has a memory of


# Many users for the routes about one memory, and fewer with long histories for planning.
USERS, LEARNERS = Population("user-", 10_000, 100), Population("learner-", 200, 300)
COURSE_ITEMS = 500
_DAYS_OF_HISTORY = (0, 2, 9, 30)  # of each learner's memory, from its first event


class Case(NamedTuple):
    population: Population
    targets: list[str]
    in_baseline: bool = True


_QUEUE, _PREVIEW, _POST = "/v1/queue?user=USER", "/v1/preview?user=USER&item=ITEM", "/v1/events"
CASES = {
    "GET recall": Case(USERS, ["/v1/recall?user=USER&item=ITEM"]),
    "GET next-review": Case(USERS, ["/v1/next-review?user=USER&item=ITEM"]),
    "POST events": Case(USERS, [_POST]),
    "GET queue": Case(LEARNERS, [_QUEUE]),
    "GET preview": Case(LEARNERS, [_PREVIEW]),
    "GET forecast": Case(LEARNERS, ["/v1/forecast?user=USER"], False),
    "GET readiness": Case(LEARNERS, ["/v1/readiness?user=USER&tag=course&plan=false"], False),
    "GET memories": Case(LEARNERS, ["/v1/memories?user=USER"], False),
    # Too many users to keep, so that nearly every request reads its user afresh.
    "GET queue, first of a sitting": Case(USERS, [_QUEUE]),
    # Last, since it answers what was due.
    "queue, preview and POST": Case(LEARNERS, [_QUEUE, _PREVIEW, _POST]),
}


class Load(NamedTuple):
    per_second: float
    p99_ms: float


def load(port: int, case: Case, key: str, connections: int, seconds: int) -> Load:
    command = [
        *("wrk", "--threads=1", f"--connections={connections}", f"--duration={seconds}"),
        *(f"--script={Path(__file__).with_name('requests.lua')}", f"http://127.0.0.1:{port}"),
        *("--", key, *map(str, case.population), *case.targets),
    ]
    output = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    rate, p99_ms, failed = map(float, output.partition("RESULT")[2].split())
    if failed:
        sys.exit(f"{failed:.0f} requests to {case.targets} failed")
    return Load(rate, p99_ms)


def fill_recall(recall: Command) -> None:
    def answers(population: Population, seconds_ago: pl.Expr, seed: int) -> pl.DataFrame:
        number = pl.int_range(population.users * population.items)
        return pl.select(n=number).select(
            user=pl.format(population.prefix + "{}", pl.col("n") // population.items),
            item=pl.format("item-{}", item := pl.col("n") % population.items),
            timestamp=int(time.time()) - seconds_ago,
            result=(pl.col("n").hash(seed) % 7 > 0).cast(pl.Int8),
            tags=pl.format("course|tag-{}", item % 5),
        )

    begun_days_ago = 31 + pl.col("n") % LEARNERS.items // 3
    log = [answers(LEARNERS, 86_400 * (begun_days_ago - day), day) for day in _DAYS_OF_HISTORY]
    log.append(answers(USERS, 10 * 86_400 - 60 * (pl.col("n") % USERS.items), 0))
    pl.concat(log).write_csv(recall.folder / "log.csv")
    recall("import", "log.csv")


def enrol(api: Api) -> None:
    unseen = range(LEARNERS.items, COURSE_ITEMS)
    api.change("/v1/items", items=[{"item": f"item-{n}", "tags": ["course"]} for n in unseen])
    for n in range(LEARNERS.users):
        api.change(f"/v1/users/{LEARNERS.prefix}{n}", enrolled_tags=["course"])


@contextmanager
def baseline(recall: Command) -> Iterator[int]:
    port, url = free_port(), recall.environment["DATABASE_URL"]
    environment = recall.environment | {"DATABASE_URL": url.replace("://", "+psycopg://")}
    command = [sys.executable, "-m", "uvicorn", "benchmarks.baseline:app"]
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
    with psycopg.connect(recall.environment["DATABASE_URL"], autocommit=True) as database:
        for prefix, users, items in (USERS, LEARNERS):
            keys = f"FROM generate_series(0, {users - 1}) u, generate_series(0, {items - 1}) i"
            names, state = f"'{prefix}' || u, 'item-' || i", json.dumps(card.to_dict())
            database.execute(f"INSERT INTO card SELECT {names}, %s::json, now() {keys}", [state])
            database.execute(
                f"INSERT INTO answer (learner, item, result, at) SELECT {names}, 1, now() {keys}"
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
        users = chance.sample(range(USERS.users), 100)
        return {
            "events": [
                {
                    "user": f"user-{user}",
                    "item": f"item-{chance.randrange(USERS.items)}",
                    "result": 1,
                }
                for user in users
                for _ in range(100)
            ]
        }

    def questions() -> dict:
        times = [f"2099-01-{day:02}T{hour:02}:00:00Z" for day in range(1, 26) for hour in range(4)]
        items = [f"item-{item}" for item in range(USERS.items)]
        return {"user": f"user-{chance.randrange(USERS.users)}", "items": items, "times": times}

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
    parser.add_argument("--seconds", type=int, default=2, help=f"for each of {ROUNDS} rounds")
    parser.add_argument("--connections", type=int, nargs="+", default=[16, 1])
    options = parser.parse_args()

    def compare(case: Case, connections: int) -> tuple[Load, Load | None]:
        """The two sides take turns, after a round that warms their caches."""
        ports = [api.port, port] if case.in_baseline else [api.port]
        rounds = [
            [load(each, case, key, connections, options.seconds) for each in ports]
            for _ in range(1 + ROUNDS)
        ]
        ours, *theirs = (
            Load(*map(median, zip(*side, strict=True))) for side in zip(*rounds[1:], strict=True)
        )
        return ours, theirs[0] if theirs else None

    with empty_recall("postgresql") as recall:
        fill_recall(recall)
        key = recall("keys", "create").strip()
        with baseline(recall) as port, recall.serving("--no-worker") as api:
            enrol(api)
            fill_baseline(recall)
            empty = load(port, Case(USERS, ["/empty"]), key, 16, options.seconds).per_second
            print(f"An empty FastAPI route: {empty:,.0f} a second")
            recall_rate: dict[int, float] = {}
            for (name, case), connections in product(CASES.items(), options.connections):
                ours, theirs = compare(case, connections)
                usual = recall_rate.setdefault(connections, (theirs or ours).per_second)
                line = f"{name:30} {connections:2} connections {ours.per_second:6,.0f} a second,"
                line += (
                    f" p99 {ours.p99_ms:5.1f} ms, {ours.per_second / usual:4.1f}x its GET recall"
                )
                if theirs:
                    line += f"; baseline {theirs.per_second:5,.0f}, p99 {theirs.p99_ms:5.1f} ms,"
                    line += f" {ours.per_second / theirs.per_second:.1f}x"
                print(line, flush=True)
            for name, rate in batch_rates(api).items():
                print(f"Batches, {name}: {rate:,.0f} a second")


if __name__ == "__main__":
    main()
