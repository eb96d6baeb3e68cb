"""Scores on the test files: python benchmarks/accuracy.py LOGS [--unseen]

The shipped defaults were fitted on these logs' training files. `--unseen` fits the defaults afresh
for each log, without it, which shows what to expect on a log from elsewhere.
"""

import argparse
from pathlib import Path

from fit_defaults import fit_together
from real_logs import log_folders, read_log, training_logs

from app.evaluation.prequential import Served, walk
from app.model.fit.fitter import fit
from app.model.model import Model, default_model


def report(folder: Path, defaults: Model) -> None:
    log, file = read_log(folder / "train.csv.gz", folder / "test.csv.gz")
    models = defaults, fit(log.take(file == 0), prior=defaults)
    unfitted, fitted = (walk(Served(model).predict(log), log, file == 1) for model in models)
    scores = fitted.scores()
    own = scores["all"]["recall"]
    print(
        f"{folder.name:14} defaults {unfitted.scores()['all']['recall'].log_loss:.4f}"
        f"  fitted {own.log_loss:.4f}  AUC {own.auc:.3f}"
        f"  calibration error {own.calibration_error:.3f}"
    )
    for name, spaced in scores.get("spaced", {}).items():
        print(f"  spaced, {name}: {spaced.log_loss:.4f}")
    for days, reviews, *values in fitted.early():
        print(f"  {days} days before, {reviews} reviews:", *(f"{value:.4f}" for value in values))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("logs", type=Path, help="a folder of */train.csv.gz and */test.csv.gz")
    parser.add_argument("--unseen", action="store_true")
    arguments = parser.parse_args()
    logs = training_logs(arguments.logs) if arguments.unseen else {}
    for folder in log_folders(arguments.logs):
        others = [log for name, log in logs.items() if name != folder.name]
        report(folder, fit_together(others) if arguments.unseen else default_model())
