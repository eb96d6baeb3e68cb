"""How long the planning routes take over HTTP for one user with many memories.

python -m benchmarks.planning
"""

import argparse
import statistics
import time
from datetime import UTC, datetime, timedelta
from pathlib import Path

import numpy as np
import polars as pl

from benchmarks.workload import DATABASES, empty_recall
from tests.support.running import Api

USER = "big"
_DAYS_OF_HISTORY = (700, 690, 660, 580, 400)  # before now, for the oldest item
_UNITS = 20


def write_history(path: Path, memories: int) -> Path:
    """Items begun over a year, each reviewed at growing gaps. All are in the tag `course`."""
    chance, item = np.random.default_rng(0), np.tile(np.arange(memories), len(_DAYS_OF_HISTORY))
    days_ago = np.repeat(_DAYS_OF_HISTORY, memories) - 399 * item / memories
    pl.DataFrame({"n": item, "ms": (1000 * (time.time() - 86_400 * days_ago)).astype(int)}).select(
        user=pl.lit(USER),
        item=pl.format("item-{}", "n"),
        timestamp=pl.col("ms").cast(pl.Datetime("ms")).dt.strftime("%Y-%m-%dT%H:%M:%S%.3fZ"),
        result=pl.Series((chance.random(len(item)) < 0.92).astype(np.int8)),
        duration_ms=pl.Series(chance.lognormal(8.8, 0.5, len(item)).astype(np.int32)),
        tags=pl.format("course|unit-{}", pl.col("n") % _UNITS),
    ).sort("timestamp").write_csv(path)
    return path


def questions() -> dict[str, tuple[str, dict[str, object]]]:
    month, years = ((datetime.now(UTC) + timedelta(days=n)).isoformat() for n in (30, 3650))
    return {
        "queue": ("queue", {}),
        "queue, all overdue": ("queue", {"at": years}),
        "queue, one unit": ("queue", {"tag": "unit-1"}),
        "forecast": ("forecast", {}),
        "readiness, one unit": ("readiness", {"tag": "unit-1", "at": month, "plan": False}),
        "readiness, all": ("readiness", {"tag": "course", "at": month, "plan": False}),
        "forecast, planned": ("forecast", {"plan": True}),
        "readiness, one unit, planned": ("readiness", {"tag": "unit-1", "at": month}),
        "readiness, all, planned": ("readiness", {"tag": "course", "at": month}),
    }


def milliseconds(api: Api, route: str, query: dict[str, object], repeats: int) -> list[float]:
    """Each call follows an answer, as it would in a sitting."""
    times = []
    for n in range(repeats + 1):
        api.record(user=USER, item=f"item-{n}", result=1)
        began = time.perf_counter()
        api.read(f"/v1/{route}", user=USER, **query)
        times.append(1000 * (time.perf_counter() - began))
    return times[1:]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--memories", type=int, default=20_000)
    parser.add_argument("--databases", nargs="+", choices=DATABASES, default=DATABASES)
    parser.add_argument("--repeats", type=int, default=15)
    parser.add_argument("--no-fit", action="store_true", help="Serve the shipped model.")
    options = parser.parse_args()
    for database in options.databases:
        with empty_recall(database) as recall:
            recall("import", write_history(recall.folder / "log.csv", options.memories))
            if not options.no_fit:
                recall("fit")
            with recall.serving("--no-worker") as api:
                due = api.read("/v1/queue", user=USER)["due_count"]
                print(f"{database}: {options.memories:,} memories, {due:,} due")
                for name, (route, query) in questions().items():
                    times = milliseconds(api, route, query, options.repeats)
                    median, worst = statistics.median(times), max(times)
                    print(f"  {name:30} median {median:5.0f} ms, worst {worst:5.0f} ms", flush=True)


if __name__ == "__main__":
    main()
