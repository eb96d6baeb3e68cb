"""Would embeddings improve the served model on items that a learner has not seen?

Uses training files only. Both models are fitted on three fifths of the learners, a blend of their
log-odds on a fifth, and the last fifth is scored. `irt` in the blend shows what any second opinion
adds, so the rest is due to embeddings.

python -m benchmarks.embedding_gain LOGS --logs statics junyi
"""

import argparse
from pathlib import Path

import numpy as np
from scipy.sparse import csr_array, triu
from scipy.special import logit
from sklearn.linear_model import LogisticRegression

from app.evaluation.scores import mean_by_learners, review_losses
from app.evaluation.split import learner_ranks
from app.evaluation.trial import without_unused_items
from app.model.log import Log
from app.research.models.registry import fit_model
from benchmarks.student_models import trial_in

BLENDS = (["recall"], ["recall", "irt"], ["recall", "irt", "bemb"])


def without_twins(log: Log) -> Log:
    """Drop learners who miss nearly the same items as an earlier one: one person under two ids.

    Embeddings can memorise the first and be scored on the second.
    """
    missed = log.events.result < 0.5
    misses = csr_array((missed[missed], (log.events.learner[missed], log.events.item[missed])))
    learners = np.flatnonzero(misses.sum(axis=1) >= 15)
    misses = misses[learners].astype(int)
    both, counts = triu(misses @ misses.T, 1).tocoo(), misses.sum(axis=1)
    twins = learners[both.col[both.data >= 0.8 * np.maximum(counts[both.row], counts[both.col])]]
    print(f"left out as twins: {len(set(twins))} of {log.learner_count} learners")
    return log.take(~np.isin(log.events.learner, twins))


def measure(name: str, log: Log) -> None:
    rank, right = learner_ranks(log), log.events.result > 0.5
    training = without_unused_items(log.take(rank < 0.6))
    forecasts = {model: fit_model(model, training).predict(log) for model in BLENDS[-1]}
    unseen = ~np.isnan(forecasts["recall"].recall) & np.isnan(forecasts["recall"].recall_ahead)
    blending, scored = unseen & (rank >= 0.6) & (rank < 0.8), unseen & (rank >= 0.8)
    last = review_losses(forecasts["recall"].recall[scored], log.events.result[scored])
    print(f"{name}: {scored.sum():,} first sights, served log loss {last.mean():.4f}")
    for models in BLENDS:
        log_odds = np.column_stack([logit(forecasts[model].recall) for model in models])
        blend = LogisticRegression().fit(log_odds[blending], right[blending])
        recall = blend.predict_proba(log_odds[scored])[:, 1]
        losses = review_losses(recall, log.events.result[scored])
        change, error = mean_by_learners(losses - last, log.events.learner[scored])
        print(
            f"  {' + '.join(models):20} {losses.mean():.4f}  {change:+.4f} ± {error:.4f}",
            flush=True,
        )
        last = losses


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--logs", nargs="+", default=["assistments09", "statics", "junyi", "riiid"])
    parser.add_argument("--keep-twins", action="store_true")
    options = parser.parse_args()
    for name in options.logs:
        log = trial_in(options.folder / name).training_log()
        measure(name, log if options.keep_twins else without_twins(log))


if __name__ == "__main__":
    main()
