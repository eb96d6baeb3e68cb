"""Other users' waits while one user sends costly requests without a break.

python -m benchmarks.flood
"""

import argparse
import itertools
import time
from collections import Counter
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from contextlib import suppress
from datetime import UTC, datetime, timedelta

import httpx
import numpy as np
import polars as pl

from benchmarks.workload import DATABASES, empty_recall, write_log
from tests.support.running import Api

OTHER_USERS = 20


def floods() -> dict[str, tuple[int, str, dict[str, object]]]:
    """How many at once, of which request."""
    far = (datetime.now(UTC) + timedelta(days=4900)).isoformat()
    return {
        "16 readiness": (16, "/v1/readiness", {"user": "daily", "item": "item-1", "at": far}),
        "100 curve": (100, "/v1/curve", {"user": "large", "item": "item-1", "points": 2000}),
        "16 queue": (16, "/v1/queue", {"user": "large", "limit": 10_000}),
    }


def waits_ms(api: Api, seconds: float) -> dict[str, list[float]]:
    calls = {
        "readyz": lambda _: api.get("/readyz"),
        "queue": lambda user: api.get("/v1/queue", params={"user": user}),
        "event": lambda user: api.post("/v1/events", json=answer(user)),
        "batch": lambda user: api.post("/v1/events/batch", json={"events": [answer(user)] * 5}),
    }
    waits: dict[str, list[float]] = {name: [] for name in calls}
    end = time.perf_counter() + seconds
    for n in itertools.takewhile(lambda _: time.perf_counter() < end, itertools.count()):
        for name, call in calls.items():
            began = time.perf_counter()
            call(f"user-{n % OTHER_USERS}").raise_for_status()
            waits[name].append(1000 * (time.perf_counter() - began))
            time.sleep(0.01)  # as separate people would: long work starts up again in between
    return waits


def answer(user: str) -> dict[str, object]:
    return {"user": user, "item": "item-1", "result": 1}


def flood(port: int, count: int, path: str, query: dict, seconds: float) -> dict[int, int]:
    """Returns how many answers had each status. Requests that are left over are given up."""
    statuses, end = Counter(), time.perf_counter() + seconds

    def send() -> None:
        with Api(port) as client, suppress(httpx.TimeoutException):
            while (left := end - time.perf_counter()) > 0:
                statuses[client.get(path, params=query, timeout=left).status_code] += 1

    with ThreadPoolExecutor(count) as pool:
        for sender in [pool.submit(send) for _ in range(count)]:
            sender.result()
    return dict(statuses)


def under_flood(api: Api, sent: tuple, seconds: float) -> tuple[dict, dict]:
    with ProcessPoolExecutor(1) as pool:  # or its threads would slow the clock's
        flooding = pool.submit(flood, api.port, *sent, seconds + 1)
        time.sleep(1)
        return waits_ms(api, seconds), flooding.result()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--databases", nargs="+", choices=DATABASES, default=DATABASES)
    parser.add_argument("--large-user-events", type=int, default=100_000)
    parser.add_argument("--seconds", type=float, default=20)
    options = parser.parse_args()
    for database in options.databases:
        with empty_recall(database) as recall:
            recall("import", write_log(recall.folder / "log.csv", 500 * OTHER_USERS, 500))
            log = write_log(recall.folder / "log.csv", *[options.large_user_events] * 2, 25)
            pl.read_csv(log).drop("user").write_csv(log)
            recall("import", log, "--user", "large")
            with recall.serving("--no-worker") as api:
                api.change("/v1/users/daily", policy={"max_interval_days": 1})
                api.record(**answer("daily"))
                waits_ms(api, 2)
                idle = {n: np.percentile(w, 99) for n, w in waits_ms(api, options.seconds).items()}
                print(f"{database}, p99 ms", *(f"{n} {ms:.1f}" for n, ms in idle.items()), sep="  ")
                for name, sent in floods().items():
                    waits, statuses = under_flood(api, sent, options.seconds)
                    p99 = {n: np.percentile(each, 99) for n, each in waits.items()}
                    cells = (f"{n} {ms:.1f} ({ms / idle[n]:.1f}x)" for n, ms in p99.items())
                    print(f"{name:12}", *cells, f"answered {statuses}", sep="  ", flush=True)


if __name__ == "__main__":
    main()
