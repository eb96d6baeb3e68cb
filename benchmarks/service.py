"""Recall beside the service that a developer would otherwise write, on the same PostgreSQL.

    python -m benchmarks.service

Needs wrk, and the `fsrs` extra for the baseline. Each side runs alone, in one process.
"""

import argparse
import itertools
import json
import random
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from http.client import HTTPConnection
from itertools import product
from pathlib import Path
from statistics import median
from typing import Any, NamedTuple

import fsrs
import httpx
import polars as pl
import psutil
import psycopg

from benchmarks.workload import empty_recall
from tests.support.postgres import free_port
from tests.support.running import Api, Command, wait_until

ROUNDS, BATCH = 3, 10_000


LEARNERS, MEMORIES, COURSE_ITEMS = 1200, 300, 500
IN_A_SITTING = 200
"""A process keeps this many. To go round all the learners is to meet each afresh."""

_DAYS_OF_HISTORY = (0, 2, 9, 30)  # of each memory, from its first event


class Case(NamedTuple):
    targets: list[str]
    users: int = IN_A_SITTING
    baseline: list[str] | None = None  # if it needs other requests for the same work


_QUEUE, _PREVIEW, _POST = "/v1/queue?user=USER", "/v1/preview?user=USER&item=ITEM", "/v1/events"
_RECALL = "/v1/recall?user=USER&item=ITEM"
CASES = {
    "first queue": Case([_QUEUE], LEARNERS),
    "first recall": Case([_RECALL], LEARNERS),
    "recall": Case([_RECALL]),
    "next-review": Case(["/v1/next-review?user=USER&item=ITEM"]),
    "sitting": Case([_QUEUE, _PREVIEW, _POST]),
    "sitting with next": Case([_PREVIEW, f"{_POST}?next=20"], baseline=[_QUEUE, _PREVIEW, _POST]),
    "POST": Case([_POST]),
}


class Load(NamedTuple):
    per_second: float  # rounds of all the targets
    p99_ms: float


class Server:
    def __init__(self, port: int, key: str) -> None:
        self.port, self._key, self._next_user = port, key, 0

    def load(self, targets: list[str], users: int, connections: int, seconds: int) -> Load:
        command = [
            *("wrk", "--threads=1", f"--connections={connections}", f"--duration={seconds}"),
            *(
                f"--script={Path(__file__).with_name('requests.lua')}",
                f"http://127.0.0.1:{self.port}",
            ),
            *("--", self._key, *map(str, (self._next_user, users, MEMORIES)), *targets),
        ]
        output = subprocess.run(command, capture_output=True, text=True, check=True).stdout
        rate, p99_ms, failed, sent = map(float, output.partition("RESULT")[2].split())
        if failed:
            sys.exit(f"{failed:.0f} requests to {targets} failed")
        self._next_user += int(sent) + 2 * connections
        return Load(rate / len(targets), p99_ms)

    def card_ms(self, card: int) -> float:
        """For one learner's queue, preview and answer, on a connection that is open already."""
        user, item = "learner-0", f"item-{card}"
        body = json.dumps({"user": user, "item": item, "result": 1, "id": f"slow-{card}"})
        headers = {"Authorization": f"Bearer {self._key}", "Content-Type": "application/json"}
        with closing(HTTPConnection("127.0.0.1", self.port)) as connection:
            connection.connect()
            began = time.perf_counter()
            for target in (_QUEUE, _PREVIEW, _POST):
                path = target.replace("USER", user).replace("ITEM", item)
                sent = ("POST", path, body) if target == _POST else ("GET", path, None)
                connection.request(*sent, headers)
                if (answer := connection.getresponse()).status >= 300 or not answer.read():
                    sys.exit(f"{path} failed")
        return 1000 * (time.perf_counter() - began)


def fill_recall(recall: Command) -> None:
    def answers(day: int) -> pl.DataFrame:
        days_ago = 31 + (item := pl.col("n") % MEMORIES) // 3 - day
        return pl.select(n=pl.int_range(LEARNERS * MEMORIES)).select(
            user=pl.format("learner-{}", pl.col("n") // MEMORIES),
            item=pl.format("item-{}", item),
            timestamp=int(time.time()) - 86_400 * days_ago,
            result=(pl.col("n").hash(day) % 7 > 0).cast(pl.Int8),
            tags=pl.format("course|tag-{}", item % 5),
        )

    pl.concat(map(answers, _DAYS_OF_HISTORY)).write_csv(recall.folder / "log.csv")
    recall("import", "log.csv")


def enrol(api: Api) -> None:
    unseen = range(MEMORIES, COURSE_ITEMS)
    api.change("/v1/items", items=[{"item": f"item-{n}", "tags": ["course"]} for n in unseen])
    for n in range(LEARNERS):
        api.change(f"/v1/users/learner-{n}", enrolled_tags=["course"])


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
        keys = f"FROM generate_series(0, {LEARNERS - 1}) u, generate_series(0, {MEMORIES - 1}) i"
        names, state = "'learner-' || u, 'item-' || i", json.dumps(card.to_dict())
        database.execute(f"INSERT INTO card SELECT {names}, %s::json, now() {keys}", [state])
        database.execute(
            f"INSERT INTO answer (learner, item, result, at) SELECT {names}, 1, now() {keys}"
        )
        database.execute("VACUUM ANALYZE")
        database.execute("CHECKPOINT")


def two_at_a_time(send: Callable[[Any], object], batches: list[Any]) -> float:
    """Entries a second."""
    began = time.perf_counter()
    with ThreadPoolExecutor(2) as pool:
        list(pool.map(send, batches))
    return BATCH * len(batches) / (time.perf_counter() - began)


def batch_rate(api: Api, path: str, bodies: list[dict]) -> float:
    def send(body: bytes) -> None:
        api.post(
            path, content=body, headers={"Content-Type": "application/json"}
        ).raise_for_status()

    return two_at_a_time(send, [json.dumps(body).encode() for body in bodies])


def event_batches(chance: random.Random, count: int) -> list[list[dict]]:
    """Each is for 100 learners, and the next for 100 others."""
    return [
        [
            {"user": f"learner-{user}", "item": f"item-{chance.randrange(MEMORIES)}", "result": 1}
            | {"id": f"{chance.getrandbits(128):032x}"}
            for user in range(100 * (n % 2), 100 * (n % 2 + 1))
            for _ in range(BATCH // 100)
        ]
        for n in range(count)
    ]


def copy_rate(url: str, batches: list[list[dict]]) -> float:
    """A plain COPY of each batch, into a table that has the rows and indexes of Recall's."""
    numbers, now_us = itertools.count(time.time_ns()), time.time_ns() // 1000
    columns = "user_name, arrival, received_us, item_id, time_us, quiz_type, result, undone, id"

    def send(batch: list[dict]) -> None:
        with (
            pool.pop() as database,
            database.cursor().copy(f"COPY plain ({columns}) FROM STDIN") as copy,
        ):
            for e in batch:
                item_id = 1 + int(e["item"].removeprefix("item-"))
                copy.write_row(
                    (e["user"], next(numbers), now_us, item_id, now_us, "recall", 1, False, e["id"])
                )

    pool = [psycopg.connect(url) for _ in batches]
    return two_at_a_time(send, batches)


def batch_rates(api: Api, url: str) -> Iterator[str]:
    chance, rounds = random.Random(0), []
    with psycopg.connect(url, autocommit=True) as database:
        database.execute("CREATE TABLE plain (LIKE events INCLUDING ALL)")
        database.execute("INSERT INTO plain SELECT * FROM events")
        database.execute("CHECKPOINT")
    for _ in range(1 + ROUNDS):
        batches = event_batches(chance, 6)
        bodies = [{"events": batch} for batch in batches]
        rounds.append((batch_rate(api, "/v1/events/batch", bodies), copy_rate(url, batches)))
    ours, plain = map(median, zip(*rounds[1:], strict=True))
    yield f"events in: {ours:,.0f} a second; COPY {plain:,.0f}, {ours / plain:.2f}x"

    times = [f"2099-01-{day:02}T{hour:02}:00:00Z" for day in range(1, 26) for hour in range(4)]
    items = [f"item-{item}" for item in range(100)]
    bodies = [{"user": f"learner-{n}", "items": items, "times": times} for n in range(40)]
    yield f"predictions, 100 items at 100 times: {batch_rate(api, '/v1/recall/batch', bodies):,.0f}"
    items = [f"card-{n}" for n in range(BATCH)]
    api.record_all([{"user": "collector", "item": item, "result": 1} for item in items])
    bodies = [{"user": "collector", "items": items}] * 15
    yield f"predictions, 10,000 items: {batch_rate(api, '/v1/recall/batch', bodies):,.0f}"


def compare(ours: Server, theirs: Server, case: Case, connections: int, seconds: int) -> str:
    """The two sides take turns, after a round that warms them up."""
    sides = (ours, case.targets), (theirs, case.baseline or case.targets)
    rounds = [
        [server.load(targets, case.users, connections, seconds) for server, targets in sides]
        for _ in range(1 + ROUNDS)
    ]
    a, b = (Load(*map(median, zip(*side, strict=True))) for side in zip(*rounds[1:], strict=True))
    return (
        f"{a.per_second:6,.0f} a second, p99 {a.p99_ms:5.1f} ms;"
        f" baseline {b.per_second:5,.0f}, p99 {b.p99_ms:5.1f} ms;"
        f" {a.per_second / b.per_second:.1f}x"
    )


def slow_sitting(ours: Server, theirs: Server, cards: int = 12, pause_seconds: float = 3) -> str:
    times = []
    for card in range(cards):
        for server in (ours, theirs):
            time.sleep(pause_seconds / 2)
            times.append(server.card_ms(card))
    a, b = median(times[2::2]), median(times[3::2])
    return f"A card every {pause_seconds} s: {a:.1f} ms; baseline {b:.1f} ms; {b / a:.1f}x"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=int, default=2, help=f"for each of {ROUNDS} rounds")
    parser.add_argument("--connections", type=int, nargs="+", default=[16, 1])
    options = parser.parse_args()
    with empty_recall("postgresql") as recall:
        fill_recall(recall)
        key = recall("keys", "create").strip()
        with baseline(recall) as port, recall.serving("--no-worker") as api:
            enrol(api)
            fill_baseline(recall)
            ours, theirs = Server(api.port, key), Server(port, key)
            for (name, case), connections in product(CASES.items(), options.connections):
                found = compare(ours, theirs, case, connections, options.seconds)
                print(f"{name:18} {connections:2} connections {found}", flush=True)
            print(slow_sitting(ours, theirs))
            print(f"Memory: {psutil.Process(api.process.pid).memory_info().rss / 1e6:.0f} MB")
            for line in batch_rates(api, recall.environment["DATABASE_URL"]):
                print(f"Batches, {line}", flush=True)


if __name__ == "__main__":
    main()
