"""Made-up logs of any size, and throwaway databases to load them into."""

import os
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

import numpy as np
import polars as pl

from tests.support.postgres import Cluster, find_programs
from tests.support.running import Command

DATABASES = ("postgresql", "sqlite")


def write_log(path: Path, events: int, per_user: int = 1000, reviews_per_memory: int = 5) -> Path:
    """Sorted by user: a year of sittings each, on a pool of 20,000 items with 200 tags."""
    chance = np.random.default_rng(0)
    with path.open("wb") as file:
        for start in range(0, events, max(per_user, 100_000)):
            size = min(max(per_user, 100_000), events - start)
            user = (start + np.arange(size)) // per_user
            item = (
                7919 * user + chance.integers(per_user // reviews_per_memory, size=size)
            ) % 20_000
            gaps = np.where(
                chance.random(size) < 0.05, chance.exponential(6e8 / per_user, size), 20
            )
            right = chance.random(size) < 1 / (1 + np.exp(-1.2 - np.sin(item) - 0.7 * np.sin(user)))
            rows = pl.DataFrame(
                {"user": user, "item": item, "gap_ms": (1000 * gaps).astype(np.int64)}
            )
            time_ms = 1_600_000_000_000 + pl.col("gap_ms").cum_sum().over("user")
            rows.select(
                user=pl.format("user-{}", "user"),
                item=pl.format("item-{}", "item"),
                timestamp=time_ms.cast(pl.Datetime("ms")).dt.strftime("%Y-%m-%dT%H:%M:%S%.3fZ"),
                result=pl.Series(right.astype(np.int8)),
                duration_ms=pl.Series(chance.lognormal(8.3, 0.5, size).astype(np.int32)),
                tags=pl.format("tag-{}", pl.col("item") % 200),
            ).write_csv(file, include_header=start == 0)
    return path


@contextmanager
def empty_recall(database: str) -> Iterator[Command]:
    """PostgreSQL runs with its stock settings, so every commit is flushed."""
    with TemporaryDirectory(prefix="recall-benchmark-") as folder:
        cluster = Cluster(find_programs()) if database == "postgresql" else None
        try:
            yield Command(cluster.url if cluster else "", Path(folder))
        finally:
            if cluster:
                cluster.remove()


class Cost(NamedTuple):
    seconds: float
    cpu_seconds: float
    peak_megabytes: float


def cost_of(recall: Command, *arguments: object) -> Cost:
    """Of one whole command, start-up included. Its peak is never below this process's own."""
    began = time.perf_counter()
    process = recall.start(*arguments, stdout=subprocess.DEVNULL)
    _, process.returncode, usage = os.wait4(process.pid, 0)
    if process.returncode:
        sys.exit(f"recall {arguments[0]} failed")
    return Cost(
        time.perf_counter() - began, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1000
    )
