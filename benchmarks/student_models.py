"""Scores and fitting times of the student models on real logs.

python -m benchmarks.student_models LOGS --logs statics junyi --models irt,pfa,bkt
"""

import argparse
import time
from pathlib import Path

from app.cli.reading import read_trial
from app.evaluation.prequential import walk
from app.evaluation.trial import Trial
from app.files.options import ReadOptions
from app.progress import silent
from app.research.models.names import MODELS, chosen_models
from app.research.models.registry import fit_model


def trial_in(folder: Path) -> Trial:
    return read_trial(folder / "train.csv.gz", folder / "test.csv.gz", None, ReadOptions(), silent)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--logs", nargs="+", default=["assistments09", "statics", "junyi"])
    parser.add_argument("--models", nargs="+", default=list(MODELS))
    options = parser.parse_args()
    for name in options.logs:
        trial = trial_in(options.folder / name)
        training = trial.training_log()
        for model in chosen_models(options.models):
            began = time.process_time()
            fitted = fit_model(model, training)
            seconds = time.process_time() - began
            walked = walk(fitted.predict(trial.log), trial.log, trial.is_test)
            scores = walked.scores()["all"]["recall"]
            print(
                f"{name:14} {model:16} log loss {scores.log_loss:.4f}  AUC {scores.auc:.4f}"
                f"  fit {seconds:5.1f} s CPU",
                flush=True,
            )


if __name__ == "__main__":
    main()
