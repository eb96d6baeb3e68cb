"""Do the summaries recover the truth, and agree between fits? python benchmarks/summaries.py LOG

LOG is a CSV file whose learners share their items, such as the cloze training file.
"""

import argparse
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from real_logs import read_log
from scipy.stats import spearmanr
from simulated_class import Floats, simulate

from app.model.fit.fitter import fit
from app.model.log import Log
from app.model.model import Model
from app.model.predict import days_until, scheduled_curves
from app.model.replay import replay
from app.model.summaries import Estimate, ability, difficulty, retention, skill_mastery

SEEDS = range(5)


def summarise(model: Model, log: Log, tags: Sequence[str]) -> dict[str, list[Estimate]]:
    learners, end_us = replay(model, log).learners, int(log.events.time_us.max())
    return {
        "ability": [ability(model, learner) for learner in learners],
        "retention": [retention(model, learner) for learner in learners],
        "mastery": [
            tag for own in learners for tag in skill_mastery(model, own, tags, frozenset(), end_us)
        ],
        "difficulty": difficulty(model, log.catalog),
    }


def strengths(model: Model, log: Log) -> Floats:
    return days_until(model, scheduled_curves(replay(model, log).memories), 0.9, model.quiz_type)


def recovery(learners: int, answers_each: int) -> None:
    rows: dict[str, list[tuple[float, float, float]]] = {}
    for seed in SEEDS:
        simulated = simulate(learners, answers_each, seed=seed)
        summaries = summarise(fit(simulated.log), simulated.log, simulated.tags)
        for name, estimates in summaries.items():
            truth, (value, low, high) = getattr(simulated, name).ravel(), np.array(estimates).T
            covered = np.mean((low <= truth) & (truth <= high))
            scores = spearmanr(value, truth).statistic, covered, np.mean(high - low)
            rows.setdefault(name, []).append(scores)
    for name, scores_by_seed in rows.items():
        correlation, covered, width = np.mean(scores_by_seed, axis=0)
        print(
            f"{learners:4} learners x {answers_each:4} answers  {name:10}"
            f"  rank correlation {correlation:.2f}  coverage {covered:.0%}  width {width:.2f}"
        )


def agreement(log: Log) -> None:
    """Two models, each fitted on half of the learners, then asked about everyone."""
    tags = sorted({tag for tags in log.catalog.tags for tag in tags})
    models = [fit(log.take(log.events.learner % 2 == half)) for half in (0, 1)]
    first, second = (summarise(model, log, tags) for model in models)
    pairs = {name: [np.array(half[name])[:, 0] for half in (first, second)] for name in first}
    pairs["strength"] = [strengths(model, log) for model in models]
    for name, pair in pairs.items():
        print(f"split halves  {name:10}  rank correlation {spearmanr(*pair).statistic:.3f}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("log", type=Path, nargs="?")
    path = parser.parse_args().log
    for size in ((300, 30), (200, 150), (100, 600)):
        recovery(*size)
    if path:
        agreement(read_log(path)[0])
