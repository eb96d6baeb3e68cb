"""Scores for predicted recall against results."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from app.evaluation.calibration import Floats, calibration_error
from app.model.log import PASS_MARK

_CLIP = 1e-4


class Scores(NamedTuple):
    """Log loss, Brier and calibration use partial credit; for the rest, over 0.5 is right."""

    reviews: int
    log_loss: float
    auc: float | None  # None where a score needs both right and wrong answers
    brier: float
    calibration_error: float
    accuracy: float
    sensitivity: float | None
    specificity: float | None


SCORE_TITLES = {
    "log_loss": "Log loss",
    "auc": "AUC",
    "brier": "Brier",
    "calibration_error": "Calibration error",
    "accuracy": "Accuracy",
    "sensitivity": "Sensitivity",
    "specificity": "Specificity",
}


def review_losses(recall: Floats, result: Floats) -> NDArray[np.float64]:
    clipped = np.clip(recall, _CLIP, 1 - _CLIP)
    return np.asarray(-result * np.log(clipped) - (1 - result) * np.log1p(-clipped), np.float64)


def score(recall: Floats, result: Floats) -> Scores:
    from sklearn.metrics import roc_auc_score  # late, since an API process needs only the losses

    right, called_right = result >= PASS_MARK, recall > 0.5
    return Scores(
        reviews=len(result),
        log_loss=float(review_losses(recall, result).mean()),
        auc=float(roc_auc_score(right, recall)) if right.any() and not right.all() else None,
        brier=float(np.mean((recall - result) ** 2)),
        calibration_error=calibration_error(recall, result),
        accuracy=float(np.mean(right == called_right)),
        sensitivity=float(called_right[right].mean()) if right.any() else None,
        specificity=None if right.all() else float((~called_right[~right]).mean()),
    )


def mean_by_learners(values: Floats, learner: NDArray[np.integer]) -> tuple[float, float | None]:
    """The mean, and a standard error that allows for one learner's answers being alike."""
    mean, (learners, group) = values.mean(), np.unique(learner, return_inverse=True)
    if (count := len(learners)) < 2:
        return float(mean), None
    squares = np.sum(np.bincount(group, values - mean) ** 2) * count / (count - 1)
    return float(mean), float(np.sqrt(squares) / len(values))
