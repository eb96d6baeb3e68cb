"""Scores on the test files: python benchmarks/accuracy.py LOGS [--unseen]

The shipped defaults were fitted on these logs' training files. `--unseen` fits the defaults afresh
for each log, without it, which shows what to expect on a log from elsewhere.
"""

import argparse
from pathlib import Path

import numpy as np
from fit_defaults import fit_together
from real_logs import log_folders, read_log, training_logs

from app.evaluation.scores import score
from app.model.fit.fitter import fit
from app.model.log import Kind
from app.model.model import Model, default_model
from app.model.replay import predict_log


def report(folder: Path, defaults: Model) -> None:
    log, file = read_log(folder / "train.csv.gz", folder / "test.csv.gz")
    tested = (file == 1) & (log.events.kind == Kind.REVIEW)
    result = log.events.result[tested].astype(np.float64)
    models = defaults, fit(log.take(file == 0), prior=defaults)
    unfitted, fitted = (score(predict_log(model, log)[0][tested], result) for model in models)
    print(
        f"{folder.name:14} defaults {unfitted.log_loss:.4f}  fitted {fitted.log_loss:.4f}"
        f"  AUC {fitted.auc:.3f}  calibration error {fitted.calibration_error:.4f}",
        flush=True,
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("logs", type=Path, help="a folder of */train.csv.gz and */test.csv.gz")
    parser.add_argument("--unseen", action="store_true")
    arguments = parser.parse_args()
    logs = training_logs(arguments.logs) if arguments.unseen else {}
    for folder in log_folders(arguments.logs):
        others = [log for name, log in logs.items() if name != folder.name]
        report(folder, fit_together(others) if arguments.unseen else default_model())
