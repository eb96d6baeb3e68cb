"""A plain verdict on predictions, for answers that the model had not seen."""

from dataclasses import dataclass
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from app.evaluation.calibration import Floats, calibration_bins, calibration_error
from app.evaluation.scores import mean_by_learners, review_losses

FEWEST_REVIEWS = 200  # with fewer, chance alone gives a calibration error of over 5 points
_FEWEST_UNITS = 10
_LARGEST_BIAS, _LARGEST_ERROR = 0.05, 0.1

Verdict = Literal["too_few", "good", "miscalibrated", "no_better", "worse"]


@dataclass
class CalibrationBin:
    """`low` and `high` are a 95% interval for `observed`."""

    reviews: int
    predicted: float
    observed: float
    low: float
    high: float


@dataclass
class Accuracy:
    """The constant is these reviews' own pass rate, which no other constant can beat."""

    verdict: Verdict
    reviews: int
    learners: int
    log_loss: float
    constant_log_loss: float
    predicted: float
    observed: float
    calibration_error: float
    bins: list[CalibrationBin]


def accuracy(
    recall: Floats, result: Floats, learner: NDArray[np.integer], day: NDArray[np.int64]
) -> Accuracy | None:
    """None if there are no reviews."""
    if not len(result):
        return None
    result = result.astype(np.float64)
    loss = review_losses(recall, result)
    constant_loss = review_losses(np.full(len(result), result.mean()), result)
    error, bins = calibration_error(recall, result), calibration_bins(recall, result)
    return Accuracy(
        _verdict(constant_loss - loss, recall - result, error, _units(learner, day)),
        len(result),
        len(np.unique(learner)),
        float(loss.mean()),
        float(constant_loss.mean()),
        float(recall.mean()),
        float(result.mean()),
        error,
        list(map(CalibrationBin, *(column.tolist() for column in bins[1:]))),
    )


def _units(learner: NDArray[np.integer], day: NDArray[np.int64]) -> NDArray[np.integer]:
    """One learner's answers are alike, so errors count learners; if they are few, their days."""
    for units in (learner, learner * (np.ptp(day) + 1) + day):
        if len(np.unique(units)) >= _FEWEST_UNITS:
            return units
    return np.arange(len(day))


def _verdict(gain: Floats, excess: Floats, error: float, units: NDArray[np.integer]) -> Verdict:
    def is_clearly(values: Floats, beyond: float = 0) -> bool:
        mean, standard_error = mean_by_learners(values, units)
        return mean > max(2 * (standard_error or 0), beyond)

    if len(gain) < FEWEST_REVIEWS:
        return "too_few"
    if not is_clearly(gain):
        return "worse" if is_clearly(-gain) else "no_better"
    is_biased = is_clearly(excess, _LARGEST_BIAS) or is_clearly(-excess, _LARGEST_BIAS)
    return "miscalibrated" if is_biased or error > _LARGEST_ERROR else "good"
