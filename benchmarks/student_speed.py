"""Times BKT on statics, BEMB on junyi, and BEMB at the size of its tutorial.

The peers' times come from the scripts in benchmarks/peers.

python -m benchmarks.student_speed LOGS
"""

import argparse
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
from scipy.special import expit

from app.evaluation.scores import score
from app.evaluation.trial import Trial
from app.model.log import Catalog, Log
from app.research.mastery.students import answers_log
from app.research.models.bemb import Bemb, Form, Settings, fit_bemb
from app.research.models.bemb_search import choose_settings
from app.research.models.bkt_em import fit_bkt
from app.research.models.interface import positions
from benchmarks.student_models import trial_in

USERS, ITEMS, ANSWERS, ATTRIBUTES = 261_756, 3_604, 8_621_720, 124


@contextmanager
def timed(label: str) -> Iterator[None]:
    began, cpu = time.perf_counter(), time.process_time()
    yield
    seconds, cpu_seconds = time.perf_counter() - began, time.process_time() - cpu
    print(f"{label}: {seconds:.2f} s ({cpu_seconds:.2f} s CPU)", flush=True)


def report(label: str, recall: np.ndarray, log: Log, rows: np.ndarray) -> None:
    scores = score(recall[rows], log.events.result[rows])
    print(f"  {label}: log loss {scores.log_loss:.4f}, AUC {scores.auc:.4f}", flush=True)


def frozen_recall(model: Bemb, log: Log) -> np.ndarray:
    """As the bemb package predicts: from posterior means, learning nothing from test answers."""
    place = positions(model.item_ids, log.catalog.ids)[log.events.item]
    items = np.vstack([model.items.mean, model.items.mean.mean(axis=0)])[place]
    return expit(items[:, 0] + np.vecdot(items[:, 1:], model.users.mean[log.events.learner]))


def time_bkt(trial: Trial) -> None:
    training = trial.training_log()
    fit_bkt(training)  # so that compiling is not timed
    with timed("BKT on statics"):
        model = fit_bkt(training)
    report("test", model.predict(trial.log).recall, trial.log, trial.is_test)


def time_bemb(trial: Trial) -> None:
    training, form = trial.training_log(), Form.EMBEDDINGS
    fit_bemb(training, form, Settings(), rounds=1).predict(training)
    with timed("BEMB on junyi, 10 dimensions"):
        model = fit_bemb(training, form, Settings())
    report("frozen", frozen_recall(model, trial.log), trial.log, trial.is_test)
    with timed("BEMB on junyi, choosing its settings"):
        model = fit_bemb(training, form, choose_settings(training, form))
    report(f"frozen, {model.settings}", frozen_recall(model, trial.log), trial.log, trial.is_test)
    report("following", model.predict(trial.log).recall, trial.log, trial.is_test)


def time_tutorial() -> None:
    """Ten true dimensions, three of 124 attributes to an item, and a random fifth held out."""
    random = np.random.default_rng(0)
    learner = np.sort(random.integers(USERS, size=ANSWERS))
    item = random.integers(ITEMS, size=ANSWERS)
    theta, alpha = random.normal(size=(USERS, 10)), random.normal(0, 0.4, (ITEMS, 10))
    truth = expit(random.normal(1.5, 1, ITEMS)[item] + np.vecdot(theta[learner], alpha[item]))
    tags = [tuple(map(str, random.choice(ATTRIBUTES, 3, replace=False))) for _ in range(ITEMS)]
    log = answers_log(
        learner, item, random.random(ANSWERS) < truth, Catalog(np.arange(ITEMS), tags)
    )
    held = random.random(ANSWERS) < 0.2
    training = log.take(~held)
    report("tutorial size, true chances", truth, log, held)
    for form in Form:
        with timed(f"BEMB at the tutorial's size, {form.name.lower()}"):
            model = fit_bemb(training, form, Settings())
        if form is Form.EMBEDDINGS:
            report("frozen", frozen_recall(model, log), log, held)
    with timed("choosing its settings"):
        print(choose_settings(training, Form.EMBEDDINGS))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--no-tutorial", action="store_true")
    options = parser.parse_args()
    time_bkt(trial_in(options.folder / "statics"))
    time_bemb(trial_in(options.folder / "junyi"))
    if not options.no_tutorial:
        time_tutorial()


if __name__ == "__main__":
    main()
