import numpy as np
import pytest

from app.evaluation.accuracy import accuracy


@pytest.mark.parametrize("learners", [1, 40])
@pytest.mark.parametrize(
    ("reviews", "predict", "verdict"),
    [
        (4000, lambda truth: truth, "good"),
        (199, lambda truth: truth, "too_few"),
        (4000, lambda truth: truth + 0.08, "miscalibrated"),
        (4000, lambda truth: truth - 0.08, "miscalibrated"),
        (4000, lambda truth: 0.5 + 0.2 * (truth - 0.5), "miscalibrated"),
        (4000, lambda truth: np.full(len(truth), 0.5), "no_better"),
        (4000, lambda truth: 1 - truth, "worse"),
    ],
)
def test_the_verdict_on_known_predictors(reviews, predict, verdict, learners):
    chance = np.random.default_rng(0)
    truth, rows = chance.uniform(0.1, 0.9, reviews), np.arange(reviews)
    result = (chance.random(reviews) < truth).astype(float)
    found = accuracy(predict(truth), result, rows % learners, rows // 100)
    assert (found.verdict, found.reviews, found.learners) == (verdict, reviews, learners)
    assert found.constant_log_loss == pytest.approx(np.log(2), abs=0.01)
