"""Scores for predicted recall against results."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from sklearn.metrics import roc_auc_score

Floats = NDArray[np.floating]

_CLIP = 1e-4
_CALIBRATION_BINS = 10
_Z_95 = 1.96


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


class Bins(NamedTuple):
    """Reviews in groups, with a 95% Wilson interval for each group's observed recall."""

    keys: NDArray[np.int64]
    reviews: NDArray[np.int64]
    predicted: Floats
    observed: Floats
    low: Floats
    high: Floats


def review_losses(recall: Floats, result: Floats) -> NDArray[np.float64]:
    clipped = np.clip(recall, _CLIP, 1 - _CLIP)
    return np.asarray(-result * np.log(clipped) - (1 - result) * np.log1p(-clipped), np.float64)


def grouped(keys: NDArray[np.integer], recall: Floats, result: Floats) -> Bins:
    distinct, group, count = np.unique(keys, return_inverse=True, return_counts=True)
    predicted, observed = np.bincount(group, recall) / count, np.bincount(group, result) / count
    pull = _Z_95**2 / count
    centre = (observed + pull / 2) / (1 + pull)
    spread = np.sqrt(pull * observed * (1 - observed) + pull**2 / 4) / (1 + pull)
    bounds = centre - spread, centre + spread
    return Bins(distinct.astype(np.int64), count, predicted, observed, *bounds)


def calibration_bins(recall: Floats, result: Floats, count: int = _CALIBRATION_BINS) -> Bins:
    return grouped(np.minimum((recall * count).astype(np.int64), count - 1), recall, result)


def calibration_error(recall: Floats, result: Floats) -> float:
    """The mean gap between predicted and observed recall, over ten equal-width bins by size."""
    bins = calibration_bins(recall, result)
    return float(np.average(np.abs(bins.predicted - bins.observed), weights=bins.reviews))


def score(recall: Floats, result: Floats) -> Scores:
    right, called_right = result > 0.5, recall > 0.5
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
