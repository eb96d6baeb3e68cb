"""The defaults against experiments with assigned gaps: python benchmarks/spacing.py FILE

FILE is a CSV of study, gaps_days (joined by semicolons), test_after_days and recall. In such
experiments people learn unknown items until they get them right, and after each gap are tested and
learn them again. Each row is replayed so for a new learner, over every way that the tests could go.
"""

import argparse
import csv
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from app.model.log import MICROSECONDS_PER_DAY, Catalog, Events, Log
from app.model.model import Model, default_model
from app.model.replay import predict_log

TRIAL_DAYS = 3 / 1440
SAME_DAY = 15 / 1440  # what a gap of 0 stands for


def replayed_recall(model: Model, gaps_days: Sequence[float], passes_to_learn: int) -> float:
    """The last gap is the one before the final test."""
    paths, tests = 2 ** (len(gaps_days) - 1), []
    rows: list[tuple[int, float, int]] = []
    for path in range(paths):
        day, sitting = 0.0, [0] + [1] * passes_to_learn
        for number, gap in enumerate([*gaps_days, 0]):
            rows += [(path, day + n * TRIAL_DAYS, result) for n, result in enumerate(sitting)]
            tests += [len(rows) - len(sitting)] if number else []
            day += (len(sitting) - 1) * TRIAL_DAYS + (gap or SAME_DAY)
            sitting = [1] if path >> number & 1 else [0, 1]
    learner, days, result = np.array(rows).T
    times_us = days * MICROSECONDS_PER_DAY
    events = Events.of(item=np.zeros(len(rows)), learner=learner, time_us=times_us, result=result)
    log = Log(events, Catalog(np.zeros(1, np.int64), [()]), ["recall"], paths)
    recall = predict_log(model, log)[0][tests].reshape(paths, -1)
    chances = np.where(result[tests].reshape(paths, -1), recall, 1 - recall)
    return float(chances[:, :-1].prod(axis=1) @ recall[:, -1])


def errors(model: Model, file: Path, passes_to_learn: int) -> dict[str, list[float]]:
    """Predicted less observed recall, by study."""
    by_study = defaultdict(list)
    for row in csv.DictReader(file.read_text().splitlines()):
        gaps = [float(gap) for gap in (*row["gaps_days"].split(";"), row["test_after_days"]) if gap]
        predicted = replayed_recall(model, gaps, passes_to_learn)
        by_study[row["study"]].append(predicted - float(row["recall"]))
    return by_study


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("file", type=Path)
    file = parser.parse_args().file
    for passes in (1, 2):
        by_study = errors(default_model(), file, passes)
        print(f"learnt with a miss and {passes} right")
        by_study["all"] = [error for study in by_study.values() for error in study]
        for study, error in by_study.items():
            points = 100 * np.array(error)
            print(
                f"  {study:20} mean error {np.abs(points).mean():4.1f}  bias {points.mean():+5.1f}"
            )
