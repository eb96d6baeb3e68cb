"""How long a class's view takes over HTTP, and how fast exports run.

python -m benchmarks.progress
"""

import argparse
import statistics
import time
from pathlib import Path

import polars as pl

from benchmarks.workload import DATABASES, cost_of, empty_recall
from tests.support.running import Command

_TAGS = 20
_EXPORTS = {"events": (), "--since": ("--since", "2020-01-01"), "--memories": ("--memories",)}


def write_class(folder: Path, pupils: int, items: int) -> None:
    """Every pupil has answered every item once, over the last hundred days."""
    n = pl.int_range(pupils * items)
    user, item = pl.format("pupil-{}", n // items), n % items
    log = pl.select(
        user=user,
        item=pl.format("item-{}", item),
        timestamp=int(time.time()) - 100 * 86_400 * (items - item) // items,
        result=(n.hash(0) % 10 < 4 + n // items % 6).cast(pl.Int8),
        tags=pl.format("course|unit-{}", item % _TAGS),
    )
    log.write_csv(folder / "log.csv")
    log.select(pl.col("user").unique(), cohorts=pl.lit("class")).write_csv(folder / "users.csv")


def time_the_view(recall: Command) -> str:
    seconds = []
    with recall.serving("--no-worker") as api:
        for _ in range(5):
            began = time.perf_counter()
            api.get("/v1/cohorts/class").raise_for_status()
            seconds.append(time.perf_counter() - began)
    return f"first {seconds[0]:.2f} s, median {statistics.median(seconds):.2f} s"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--database", choices=DATABASES, action="append")
    parser.add_argument("--pupils", type=int, default=300)
    parser.add_argument("--items", type=int, default=2000)
    options = parser.parse_args()
    rows = options.pupils * options.items
    for database in options.database or DATABASES:
        with empty_recall(database) as recall:
            cost_of(recall, "export", "empty.csv", "--memories")  # compiles, if need be
            start_up = cost_of(recall, "export", "empty.csv", "--memories")
            write_class(recall.folder, options.pupils, options.items)
            recall("import", "log.csv", "--users", "users.csv")
            print(f"{database}: start-up {start_up.seconds:.1f} s, counted below", flush=True)
            print(f"  the class's view: {time_the_view(recall)}", flush=True)
            for name, flags in _EXPORTS.items():
                for file in ("out.csv", "out.parquet"):
                    cost = cost_of(recall, "export", file, *flags)
                    print(
                        f"  {name} to {file}: {rows / cost.seconds:,.0f} rows a second,"
                        f" {cost.cpu_seconds:.1f} s of CPU, {cost.peak_megabytes:.0f} MB",
                        flush=True,
                    )


if __name__ == "__main__":
    main()
