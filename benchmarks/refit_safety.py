"""What odd traffic does to everyone else's intervals: python -m benchmarks.refit_safety [LOGS]

Each figure is new over old, as the fit leaves it and before any check. With a folder of real logs,
its flashcard logs also stand in for the learners who were there first.
"""

import argparse
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from app.evaluation.shift import interval_days, reference_days
from app.model.fit.fitter import fit
from app.model.histories import reviews_of
from app.model.log import MICROSECONDS_PER_DAY, Catalog, Events, Log
from app.model.model import Model, default_model
from benchmarks.real_logs import read_log

SECOND = 1 / 86_400
TARGET = 0.9


def flashcard_class(learners: int = 12, cards: int = 60, days: int = 200, pace: float = 1) -> Log:
    """Gaps grow 2.5 times at each pass. Forgetting is a power law, `pace` times as fast."""
    random = np.random.default_rng(0)
    learner, card = (index.ravel() for index in np.indices((learners, cards)))
    ease = random.normal(0, 0.4, learners)[learner] + random.normal(0, 0.5, cards)[card]
    day, recall = random.uniform(0, days / 2, len(card)), np.full(len(card), 0.7)
    gap, stability, rows = np.full(len(card), 0.6), 0.8 * np.exp(ease) / pace, []
    while (due := day < days).any():
        passed = random.random(len(card)) < recall
        rows.append((learner[due], card[due], day[due], passed[due]))
        rows.append((learner[due & ~passed], card[due & ~passed], day[due & ~passed] + 0.01, 1.0))
        gap, stability = gap * np.where(passed, 2.5, 0.5), stability * np.where(passed, 2.2, 0.7)
        waited = np.maximum(gap, 1) * random.lognormal(0, 0.3, len(card))
        day, recall = day + waited, (1 + waited / (4 * stability)) ** -0.5
    columns = zip(*(np.broadcast_arrays(*row) for row in rows), strict=True)
    return reviews_of(*map(np.concatenate, columns), quiz_type="recall")


def answers(
    learners: int, each: int, items: int, right: float, quiz_type: str, days: float = 0
) -> Log:
    """Everyone goes round the same items, five seconds apart or spread over `days`."""
    random = np.random.default_rng(1)
    learner, turn = (index.ravel() for index in np.indices((learners, each)))
    day = np.floor(turn / each * days) + turn * 5 * SECOND
    results = random.random(len(turn)) < right
    return reviews_of(learner, turn % items, day, results, quiz_type=quiz_type)


def joined(first: Log, second: Log, same_items: bool = False) -> Log:
    """The second log's learners are other people, who come when the first log ends."""
    items, quiz_types = (
        len(first.catalog.ids),
        list(dict.fromkeys([*first.quiz_types, *second.quiz_types])),
    )
    later = second.events._replace(
        learner=second.events.learner + first.learner_count,
        item=second.events.item % items if same_items else second.events.item + items,
        time_us=second.events.time_us + first.events.time_us.max() + MICROSECONDS_PER_DAY,
        quiz=np.array([quiz_types.index(name) for name in second.quiz_types])[second.events.quiz],
    )
    tags = [*first.catalog.tags, *second.catalog.tags]
    return Log(
        Events._make(map(np.concatenate, zip(first.events, later, strict=True))),
        Catalog(np.arange(len(tags)), tags),
        quiz_types,
        first.learner_count + second.learner_count,
    )


def first_traffic() -> dict[str, Log]:
    """What an empty install may get first."""
    placement = answers(30, 40, 40, 0.5, "recall")
    passes = reviews_of(0, np.arange(13) % 3, 1.6 ** np.arange(13), 1, quiz_type="recall")
    return {
        "placement test": placement,
        "placement test, of its own type": answers(30, 40, 40, 0.5, "question"),
        "placement test and 13 passes": joined(placement, passes),
        "placement test for 1,000": answers(1000, 40, 40, 0.5, "recall"),
        "smoke test, 1 user on 1,200 items": answers(1, 1200, 1200, 1, "recall"),
        "smoke test, 1 user on 20 items": answers(1, 1200, 20, 1, "recall"),
        "smoke test, 30 users on 10 items": answers(30, 40, 10, 1, "recall"),
        "smoke test, 30 users on 40 items": answers(30, 40, 40, 1, "recall"),
    }


def later_traffic(regulars: Log) -> Iterator[tuple[str, Log]]:
    """The regulars' log, and then someone else's traffic."""
    own, players = regulars.quiz_types[0], 2 * regulars.learner_count
    each = len(regulars) // regulars.learner_count
    for name, log, same_items in (
        ("10,000 misses, made-up type", answers(1, 10_000, 500, 0, "made-up"), False),
        ("the same, on their items", answers(1, 10_000, 500, 0, "made-up"), True),
        ("the same, of their type, over 100 days", answers(1, 10_000, 500, 0, own, 100), True),
        ("an easy game", answers(players, each, each // 5, 0.97, "game", 30), False),
        ("an easy game on their items", answers(players, each, each // 5, 0.97, "game", 30), True),
    ):
        yield name, joined(regulars, log, same_items)


def fifth_interval_ratio(model: Model) -> float:
    """Of a new card that is always passed on time."""
    new, old = (reference_days(m, model.quiz_type, TARGET)[0, 4] for m in (model, default_model()))
    return float(new / old)


def median_interval(model: Model, regulars: Log) -> float:
    return float(np.nanmedian(interval_days(model, regulars, TARGET)))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("logs", type=Path, nargs="?", help="a folder of */train.csv.gz")
    logs = parser.parse_args().logs
    for name, log in first_traffic().items():
        print(f"{name:55} fifth interval x{fifth_interval_ratio(fit(log)):.2f}")
    classes = {"simulated": flashcard_class()}
    for name in ("anki", "supermemo") if logs else ():
        classes[name] = read_log(logs / name / "train.csv.gz")[0]
    for whose, regulars in classes.items():
        before = median_interval(fit(regulars), regulars)
        for name, log in later_traffic(regulars):
            ratio = median_interval(fit(log), regulars) / before
            print(f"{whose + ': ' + name:55} median interval x{ratio:.2f}", flush=True)
