"""Fit and replay speed beside FSRS: python benchmarks/fit_speed.py LOG_FOLDER [--events N ...]

Needs `pip install fsrs fsrs-rs-python`. The folder's two files, which must be graded flashcards,
are copied to the wanted size; each copy has learners and items of its own. A whole path starts from
the log in memory and ends with fitted parameters and every memory's state. Each run has its own
process, and compiles or warms up before the clock starts.
"""

import argparse
import resource
import sys
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from datetime import UTC, datetime
from multiprocessing import get_context
from pathlib import Path

import numpy as np
from real_logs import read_log

from app.model.fit.fitter import fit
from app.model.log import MICROSECONDS_PER_DAY, Catalog, Events, Log
from app.model.model import default_model
from app.model.replay import replay

GOOD = 3


def copied(log: Log, size: int) -> Log:
    copies, items = -(-size // len(log)), len(log.catalog.ids)
    events = Events._make(np.resize(column, size) for column in log.events)
    for copy in range(1, copies):
        events.learner[copy * len(log) : (copy + 1) * len(log)] += copy * log.learner_count
        events.item[copy * len(log) : (copy + 1) * len(log)] += copy * items
    catalog = Catalog(np.arange(copies * items), list(log.catalog.tags) * copies)
    return Log(events, catalog, log.quiz_types, int(events.learner[-1]) + 1)


def recall_fit(log: Log) -> None:
    fit(log)


def recall_whole_path(log: Log) -> None:
    replay(fit(log), log)


def recall_replay(log: Log) -> None:
    replay(default_model(), log)


def fsrs_rs_whole_path(log: Log) -> None:
    from fsrs_rs_python import DEFAULT_PARAMETERS, FSRS, FSRSItem, FSRSReview

    histories: list[list[FSRSReview]] = [[] for _ in log.memories.item]
    last_day, examples = [0] * len(histories), []
    days = log.events.time_us // MICROSECONDS_PER_DAY
    columns = log.memories.of_event.tolist(), days.tolist(), log.events.grade.tolist()
    for memory, day, grade in zip(*columns, strict=True):
        history = histories[memory]
        gap = day - last_day[memory] if history else 0
        history.append(FSRSReview(grade or GOOD, gap))
        last_day[memory] = day
        if gap:
            examples.append(FSRSItem(history))
    parameters = FSRS(DEFAULT_PARAMETERS).compute_parameters(examples)
    FSRS(parameters).memory_state_batch([FSRSItem(history) for history in histories])


def py_fsrs_replay(log: Log) -> None:
    from fsrs import Card, Rating, Scheduler

    scheduler = Scheduler(enable_fuzzing=False)
    cards = [Card(card_id=memory) for memory in range(len(log.memories.item))]
    columns = log.memories.of_event.tolist(), log.events.time_us.tolist(), log.events.grade.tolist()
    for memory, time_us, grade in zip(*columns, strict=True):
        at = datetime.fromtimestamp(time_us / 1e6, UTC)
        cards[memory], _ = scheduler.review_card(cards[memory], Rating(grade or GOOD), at)


def measure(run: Callable[[Log], None], folder: Path, size: int) -> tuple[float, float]:
    """Seconds, and the process's peak memory in GB."""
    source, _ = read_log(folder / "train.csv.gz", folder / "test.csv.gz")
    run(copied(source, 30_000))
    seconds = []
    for _ in range(3 if size <= 100_000 else 1):
        log = copied(source, size)
        began = time.perf_counter()
        run(log)
        seconds.append(time.perf_counter() - began)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    return min(seconds), peak / (1e9 if sys.platform == "darwin" else 1e9 / 1024)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="holds train.csv.gz and test.csv.gz")
    parser.add_argument("--events", type=int, nargs="+", default=[10**5, 10**6, 10**7])
    arguments = parser.parse_args()
    for size in arguments.events:
        runs = [recall_fit, recall_whole_path, fsrs_rs_whole_path, recall_replay]
        for run in runs + [py_fsrs_replay] * (size <= 10**6):
            with ProcessPoolExecutor(1, get_context("spawn")) as process:
                seconds, peak = process.submit(measure, run, arguments.folder, size).result()
            rate = f"{size / seconds:12,.0f} events/s"
            print(
                f"{size:10,} {run.__name__:19} {seconds:7.2f} s {rate} {peak:5.2f} GB", flush=True
            )
